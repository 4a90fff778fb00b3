// Puts each agent that DSH creates or resumes under a plan. An agent that it refuses never runs.
import { parse } from 'node:path'
import { settingOfChild } from './authoring/holdings.mjs'
import { checkResumable, originOf } from './child-id.mjs'
import { real } from './paths.mjs'
import { Plans } from './plans.mjs'
import { Refusal } from './refusal.mjs'
import { childBehind } from './roles/branches.mjs'
import { Launch, trackChoices } from './selection.mjs'
import { EntryAgent, HostChild, MainAgent } from './subjects.mjs'

/** @import { Agent, Call, Context } from './dsh.js' */
/** @import { Decision } from './plan.js' */
/** @import { Subject } from './subjects.mjs' */

export class Governor {
  /** @type {WeakMap<Agent, Subject>} */
  #subjects = new WeakMap()
  /** @type {((subject: Subject) => void)[]} */
  #listeners = []
  /** @type {((subject: Subject) => void)[]} */
  #changeListeners = []
  /** @type {Map<string, string>} Why a child stopped early, by its id, until its parent is told. */
  stopReasons = new Map()
  /** @type {WeakMap<Call, Decision>} What the judge said before anyone was asked. */
  decisions = new WeakMap()

  /**
   * @param {Context} ctx
   * @param {import('./judge.mjs').Judge} judge
   */
  constructor(ctx, judge) {
    this.ctx = ctx
    this.home = real(String(ctx.get('dshHomePath')?.()))
    this.judge = judge
    judge.home = this.home
    ctx.effect(() => () => this.judge.stop())
    this.plans = new Plans(judge)
    this.launch = new Launch(ctx)
    this.choiceOf = trackChoices(ctx)
    ctx.on('agent/created', async ({ agent, source }) => {
      const subject = await this.#admit(agent, source === 'resume')
      for (const listener of this.#listeners) listener(subject)
      this.#subjects.set(agent, subject)
    })
  }

  /**
   * Run `listener` before each agent's first request. It may throw to refuse the agent.
   * @param {(subject: Subject) => void} listener
   */
  onAgent(listener) {
    this.#listeners.push(listener)
  }

  /**
   * Run `listener` whenever a session's model-made entries change.
   * @param {(subject: Subject) => void} listener
   */
  onChange(listener) {
    this.#changeListeners.push(listener)
  }

  /** @param {Subject} subject */
  announceChange(subject) {
    for (const listener of this.#changeListeners) listener(subject)
  }

  /** @param {Agent | undefined} agent */
  subjectOf(agent) {
    const subject = agent && this.#subjects.get(agent)
    if (!subject) throw new Refusal('only an agent that runs under the plan may do this')
    return subject
  }

  /** Sessions may start in any folder, so stop DSH now only if none of them could run. */
  async checkStart() {
    try {
      await this.#settingIn(process.cwd())
    } catch (failure) {
      const folders = [parse(process.cwd()).root, ...(await this.judge.ask('folders'))]
      await Promise.any(folders.map((folder) => this.#settingIn(folder))).catch(() => {
        throw failure
      })
    }
  }

  /**
   * @param {Agent} agent
   * @param {boolean} resumed
   * @returns {Promise<Subject>}
   */
  async #admit(agent, resumed) {
    const { cwd = process.cwd(), origin, parentSession = '' } = agent.session.header
    const parent = origin === 'subagent' && this.ctx.get('agents')?.get(parentSession)
    const setting = parent ? this.subjectOf(parent).setting : await this.#settingIn(cwd)
    const isRoot = origin !== 'subagent'
    if (isRoot && this.launch.agent) {
      return new EntryAgent(this, agent, setting, this.launch.agent, null)
    }
    const childId = isRoot ? await childBehind(this.ctx, agent.session) : agent.id
    if (!childId) return new MainAgent(this, agent, setting)
    const from = originOf(childId)
    if (!from) return new HostChild(this, agent, setting)
    const own = settingOfChild(this.home, setting, from)
    if (isRoot) checkResumable(own.plan, { ...from, mode: 'continuable' })
    else if (resumed) checkResumable(own.plan, from)
    return new EntryAgent(this, agent, own, from.id, isRoot ? null : from.mode)
  }

  /** @param {string} folder */
  async #settingIn(folder) {
    const setting = await this.plans.settingIn(folder)
    this.launch.check(setting.plan)
    return setting
  }
}
