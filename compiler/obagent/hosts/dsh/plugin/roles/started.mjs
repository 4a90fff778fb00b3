// The roles that a conversation has started, read from its own log. obagent stores nothing.
import { originOf } from '../child-id.mjs'
import { lookUp } from '../view.mjs'
import { endingOf } from './endings.mjs'

/** @import { Context, SessionEvent } from '../dsh.js' */
/** @import { Subject } from '../subjects.mjs' */
/** @typedef {{id: string, label: string, createdAt: number, room?: string}} Logged */
/** @typedef {{inherited: number, children: Logged[]}} Fold */
/** @typedef {'working' | 'idle' | 'failed' | 'stopped' | 'orphaned' | 'outdated'} State */
/** @typedef {{state: State, reason: string}} Standing */

const KEY = 'obagentRoles'
// Sessions' logs hold these three forms, so they must stay.
/** How the id of a role's child ends. */
export const ROLE_MARK = '-role'
/** The same, for one meant for a room. Unless the log says that it joined, it is an orphan. */
export const ROOM_MARK = `-room${ROLE_MARK}`
const JOINED = /^Started .*\nSession: (\S+)\nRoom: (.+)$/

/** @type {Set<string>} The children that are on their way into a room. */
export const joining = new Set()

/**
 * What `/rolehub start` answers.
 * @param {string} summary One line.
 * @param {string} childId
 * @param {string} [room]
 */
export const startNotice = (summary, childId, room) =>
  `Started ${summary}\nSession: ${childId}${room ? `\nRoom: ${room}` : ''}`

/** @param {Context} ctx */
export function trackStarts(ctx) {
  ctx.sessionProjections.register({
    key: KEY,
    stateVersion: 1,
    stateSchema: { parse: (/** @type {Fold} */ fold) => fold },
    init: (_, inherited) => ({ inherited, children: [] }),
    apply: advance,
  })
}

/**
 * @param {Fold} fold
 * @param {SessionEvent} event
 * @returns {Fold}
 */
function advance(fold, { seq, type, data }) {
  if (seq < fold.inherited) return fold // A fork inherits the log, but not the children.
  if (type === 'subagent/catalog') {
    const { childId: id = '', label = '', childCreatedAt: createdAt = 0 } = data
    if (!originOf(id) || !id.endsWith(ROLE_MARK)) return fold
    return { ...fold, children: [...fold.children, { id, label, createdAt }] }
  }
  const [, id, room] = (type === 'command/done' && JOINED.exec(data.text ?? '')) || []
  if (!id) return fold
  return { ...fold, children: fold.children.map((one) => (one.id === id ? { ...one, room } : one)) }
}

/**
 * Oldest first, whether a person or the model started them.
 * @param {Subject} parent
 */
export const loggedRoles = ({ agent, governor: { ctx } }) =>
  /** @type {Fold} */ (ctx.sessionProjections.stateOf(agent.session, KEY)).children

/**
 * The same, each with its state.
 * @param {Subject} parent
 * @returns {Promise<(Logged & Standing & {entry: string})[]>}
 */
export function startedRoles(parent) {
  const described = loggedRoles(parent).map(async (child) => ({
    ...child,
    entry: originOf(child.id)?.id ?? '',
    ...(await standingOf(parent, child)),
  }))
  return Promise.all(described)
}

/**
 * @param {Subject} parent
 * @param {Logged} child
 * @returns {Promise<Standing>}
 */
async function standingOf({ plan, governor: { ctx } }, { id, room }) {
  if (id.endsWith(ROOM_MARK) && !room && !joining.has(id)) {
    return { state: 'orphaned', reason: 'It never joined its room.' }
  }
  const { id: name = '', digest = '' } = originOf(id) ?? {}
  const entry = lookUp(plan.entries, name)
  if (!entry?.digest.startsWith(digest)) {
    const how = entry ? 'has changed since it started' : 'has left the plan'
    return { state: 'outdated', reason: `Its entry ${how}, so it can't go on.` }
  }
  const isWorking = ctx.get('agents')?.get(id)?.status === 'running'
  return isWorking ? { state: 'working', reason: '' } : endingOf(ctx, id)
}
