// An agent under a plan: the main agent, an entry's agent, or a child that DSH starts itself.
import { statSync } from 'node:fs'
import { Holdings } from './authoring/holdings.mjs'
import { selectedBy } from './selection.mjs'
import { servedChild } from './served.mjs'
import {
  childOf,
  HOST_CHILDREN,
  MAIN,
  MODEL_MADE,
  REPLY_TOOL,
  SessionView,
} from './view.mjs'

/** @import { Agent, Call } from './dsh.js' */
/** @import { Child, Mode, Plan, Variables, Verdict } from './plan.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Choice } from './selection.mjs' */
/**
 * @typedef {object} Setting What a session shares with its children.
 * @property {string} workspace The real path of its starting folder.
 * @property {string} root The project root.
 * @property {{sha256: string, source: string | null}} copy
 * @property {string} [scope] The folder that the plan was installed for.
 * @property {boolean} [audit]
 * @property {Plan} plan
 */
/** @typedef {MainAgent | EntryAgent | HostChild} Subject */

const PATHS_AT_ONCE = 10_000 // So that other agents' calls get their turn.
/** @type {Choice} */
const SWITCHED_OFF = { enabled: false }

class Governed {
  /** @type {{choice: Choice, view: SessionView} | undefined} */
  #cache
  /** @type {Set<string>} What the host has for this agent, hidden or not. */
  hostTools = new Set()
  /** @type {Variables} As of the latest request. */
  variables = {}
  /** @type {Child | undefined} Its persona, model and limits. */
  child
  /** @type {Holdings | undefined} The model-made entries of a main agent's session. */
  authored

  /**
   * @param {Governor} governor
   * @param {Agent} agent
   * @param {Setting} setting
   */
  constructor(governor, agent, setting) {
    const { origin, parentSession } = agent.session.header
    this.governor = governor
    this.agent = agent
    this.setting = setting
    this.parentId = origin === 'subagent' ? parentSession : undefined
  }

  get plan() {
    return this.authored?.plan ?? this.setting.plan
  }

  /** Where its relative paths start. Like DSH, it falls back when that folder is gone. */
  get cwd() {
    const current = this.governor.ctx.workingDirectory.get(this.agent.session)
    const exists = statSync(current, { throwIfNoEntry: false })?.isDirectory()
    return exists ? current : this.setting.workspace
  }

  /** What the plan's rules call it. */
  get name() {
    return HOST_CHILDREN
  }

  /** Who it is to the judge. */
  get caller() {
    const { workspace, root, copy, scope, audit } = this.setting
    const setting = { workspace, root, copy, scope, audit }
    const isRoot = !this.parentId && this.name !== MAIN
    return { setting, agent: this.name, session: this.agent.id, isRoot }
  }

  /**
   * Those of the paths that it may not read.
   * @param {string[]} found
   * @param {string} cwd
   * @param {Call} [call] The one that found them. What a person allowed it is open.
   */
  async closedAmong(found, cwd, call) {
    const { caller, governor } = this
    const approved = (call && governor.decisions.get(call)?.rules) ?? []
    const [rest, closed] = [[...new Set(found)], /** @type {Set<string>} */ (new Set())]
    while (rest.length) {
      const paths = rest.splice(-PATHS_AT_ONCE)
      const positions = await governor.judge.ask('closed', { caller, paths, cwd, approved })
      for (const position of positions) closed.add(paths[position])
    }
    return closed
  }

  /** @param {string} path An absolute one. */
  async isClosed(path) {
    return (await this.closedAmong([path], path)).size > 0
  }

  choice() {
    return SWITCHED_OFF
  }

  get view() {
    const choice = this.choice()
    const cache = this.#cache
    const { plan, hostTools } = this
    if (
      cache?.choice === choice &&
      cache.view.plan === plan &&
      cache.view.hostTools === hostTools
    ) {
      return cache.view
    }
    this.#cache = { choice, view: this.viewUnder(choice) }
    return this.#cache.view
  }

  /**
   * A choice may be older than the plan: a lock overrules it, and ids that are gone drop out.
   * @param {Choice} choice
   */
  viewUnder(choice) {
    const { plan, hostTools } = this
    if (plan.session.locked) return new SessionView(plan, null, null, hostTools)
    if (choice === SWITCHED_OFF) return new SessionView(plan, [], false, hostTools)
    const { enabled = plan.session.enabled, ...rest } = { ...this.governor.launch.choice, ...choice }
    const ids = [...selectedBy(this.setting.plan, rest), ...(this.authored?.selected ?? [])]
    return new SessionView(plan, ids, enabled, hostTools)
  }
}

export class MainAgent extends Governed {
  /** @type {Holdings} */
  authored = new Holdings(this)

  get name() {
    return MAIN
  }

  choice() {
    return this.governor.choiceOf(this.agent.session)
  }

  /** @param {string} tool */
  verdict(tool) {
    return this.view.verdict(tool)
  }

  prompt() {
    return this.view.prompt(MAIN, null, this.variables)
  }
}

export class EntryAgent extends Governed {
  /**
   * @param {Governor} governor
   * @param {Agent} agent
   * @param {Setting} setting
   * @param {string} id
   * @param {Mode | null} mode None for a root that runs as the entry.
   */
  constructor(governor, agent, setting, id, mode) {
    super(governor, agent, setting)
    this.id = id
    this.mode = mode ?? 'one-shot' // A root has nobody to reply to either.
    this.child = servedChild(governor.ctx, childOf(setting.plan, id))
  }

  get name() {
    return this.plan.entries[this.id].authored ? MODEL_MADE : this.id
  }

  /**
   * @param {string} tool
   * @returns {Verdict}
   */
  verdict(tool) {
    const replies = tool === REPLY_TOOL && this.child.replies && this.mode === 'continuable'
    if (!replies && !this.child.tools.includes(tool)) return 'deny'
    return this.parentId ? 'allow' : this.view.verdict(tool)
  }

  prompt() {
    return this.view.prompt(this.id, this.mode, this.variables)
  }
}

export class HostChild extends Governed {
  /**
   * @param {string} tool
   * @returns {Verdict}
   */
  verdict(tool) {
    const { hostChildren, session } = this.plan
    const replies = tool === REPLY_TOOL && session.childReplyToParent
    return replies || tool === 'structured_output' || hostChildren.tools.includes(tool)
      ? 'allow'
      : 'deny'
  }

  prompt() {
    return this.view.hostChildPrompt(this.variables)
  }
}

/** @param {Subject} subject */
export const roleOf = (subject) =>
  subject instanceof EntryAgent ? subject.plan.entries[subject.id].role : undefined
