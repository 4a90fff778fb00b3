// What people chose: in the environment that DSH started with, and with `/ob` in each session.
import { withoutRevision } from './authoring/holdings.mjs'
import { Refusal } from './refusal.mjs'
import { childOf, entryOf, expand, LOCKED, MAIN } from './view.mjs'

/** @import { Context, Session, SessionEvent } from './dsh.js' */
/** @import { Plan } from './plan.js' */
/**
 * @typedef {object} Choice What is absent was left as it was.
 * @property {boolean} [enabled]
 * @property {string[]} [names] The whole selection.
 * @property {[name: string, selected: boolean][]} [edits] What was added and removed since.
 */
/** @typedef {{choice: Choice, running: Record<string, Choice>}} Fold */

const KEY = 'obagentChoice'
const NOTHING = '-'

/** @param {string} list Names between commas or spaces. */
function namesIn(list) {
  const names = list.split(/[\s,，]+/).filter(Boolean)
  return names.length ? names.filter((name) => name !== NOTHING) : undefined
}

/**
 * Read what follows `/ob`. Sessions' logs hold these words, so their meaning must stay.
 * @param {string} input
 * @returns {Choice | undefined} Nothing, unless it changes the switch or the selection.
 */
export function parseChoice(input) {
  const [verb, ...rest] = input.trim().split(/\s+/)
  if (verb === 'on' || verb === 'off') return rest.length ? undefined : { enabled: verb === 'on' }
  const names = namesIn(rest.join(' '))
  if (verb === 'select') return names && { enabled: true, names }
  if (!names?.length || (verb !== 'add' && verb !== 'remove')) return undefined
  return { edits: names.map((name) => [name, verb === 'add']) }
}

/**
 * @param {Choice} choice
 * @param {Choice} change
 * @returns {Choice}
 */
export function changed(choice, change) {
  const edits = change.edits ?? []
  const isKept = (/** @type {string} */ name) => edits.every(([other]) => other !== name)
  const kept = (!change.names && choice.edits?.filter(([name]) => isKept(name))) || []
  return { ...choice, ...change, edits: [...kept, ...edits] }
}

/**
 * The plan's entries that a choice selects. A name never selects what a model made: the session's
 * holdings do. Once that entry is adopted, `id@revision` means the plan's.
 * @param {Plan} plan
 * @param {Choice} choice
 */
export function selectedBy(plan, { names, edits = [] }) {
  const idsOf = (/** @type {string[]} */ some) => expand(plan, some.map(withoutRevision))
  const all = Object.keys(plan.entries)
  const ids = new Set(names ? idsOf(names) : all.filter((id) => plan.entries[id].selected))
  for (const [name, selected] of edits) {
    for (const id of idsOf([name])) ids[selected ? 'add' : 'delete'](id)
  }
  return all.filter((id) => ids.has(id))
}

/**
 * @param {Plan} plan
 * @param {Choice} choice
 */
export function checkChoice(plan, { names = [] }) {
  if (plan.session.locked) throw new Refusal(LOCKED)
  for (const id of expand(plan, names)) entryOf(plan, id)
}

/**
 * Fold the `/ob` commands in each session's own log, so that choices survive a restart. The fold
 * knows no plan: whichever plan governs the session later judges the names anew.
 * @param {Context} ctx
 * @returns {(session: Session) => Choice} The same object, until the choice changes.
 */
export function trackChoices(ctx) {
  ctx.sessionProjections.register({
    key: KEY,
    stateVersion: 2,
    stateSchema: { parse: (/** @type {Fold} */ fold) => fold },
    init: () => ({ choice: {}, running: {} }),
    apply: advance,
  })
  /** @type {WeakMap<Session, Choice>} Every verdict needs it, and DSH is slow to give it. */
  const known = new WeakMap()
  ctx.on('session/event', (session, { type }) => {
    if (type === 'command/done') known.delete(session)
  })
  const fold = (/** @type {Session} */ session) =>
    /** @type {Fold} */ (ctx.sessionProjections.stateOf(session, KEY))
  return (session) => {
    const choice = known.get(session) ?? fold(session).choice
    known.set(session, choice)
    return choice
  }
}

/**
 * DSH logs refused commands too, so one counts only when it has succeeded.
 * @param {Fold} fold
 * @param {SessionEvent} event
 * @returns {Fold}
 */
function advance(fold, { type, data }) {
  if (type === 'command/run' && data.name === 'ob') {
    const change = parseChoice(data.args ?? '')
    return change ? { ...fold, running: { ...fold.running, [data.commandId]: change } } : fold
  }
  if (type !== 'command/done' || !fold.running[data.commandId]) return fold
  const { [data.commandId]: change, ...running } = fold.running
  return { choice: data.kind === 'success' ? changed(fold.choice, change) : fold.choice, running }
}

/** OBAGENT_SELECT and OBAGENT_AGENT. */
export class Launch {
  /** @param {Context} ctx */
  constructor(ctx) {
    const select = variable(ctx, 'OBAGENT_SELECT')
    const agent = variable(ctx, 'OBAGENT_AGENT')
    // `OBAGENT_AGENT=$TYPO` must not run with the main agent's powers.
    if (agent === '') throw new Refusal(`OBAGENT_AGENT is empty: name an entry, or \`${MAIN}\``)
    /** @type {Choice} */
    this.choice = select ? { enabled: true, names: namesIn(select) ?? [] } : {}
    /** The entry that the root runs as. */
    this.agent = agent === MAIN ? undefined : agent
    if (select && this.agent) {
      throw new Refusal("set OBAGENT_SELECT or OBAGENT_AGENT, not both: an entry can't delegate")
    }
  }

  /** @param {Plan} plan */
  check(plan) {
    if (!this.agent && !this.choice.names) return
    try {
      checkChoice(plan, this.choice)
      if (this.agent) childOf(plan, this.agent)
    } catch (error) {
      const name = this.agent ? 'OBAGENT_AGENT' : 'OBAGENT_SELECT'
      throw new Refusal(`change or unset ${name}: ${/** @type {Refusal} */ (error).reason}`)
    }
  }
}

/**
 * @param {Context} ctx
 * @param {string} name
 */
function variable(ctx, name) {
  const found = ctx.get('launchEnvironment')?.get(name)
  if (found?.source === 'project-env') {
    throw new Refusal(`${name} can't come from the workspace's .env, which an agent can write`)
  }
  return (found?.value ?? process.env[name])?.trim()
}
