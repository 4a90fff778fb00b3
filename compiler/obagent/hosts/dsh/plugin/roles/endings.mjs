// How a role's latest turn ended, read from its own log.
import { withoutLocalPath } from '../paths.mjs'

/** @import { Context, SessionEvent } from '../dsh.js' */
/** @typedef {{state: 'idle' | 'failed' | 'stopped', reason: string}} Ending */

/** @type {Map<string, Promise<Ending>>} The picker asks every two seconds, and a log can be long. */
const known = new Map()

/** @param {Context} ctx */
export function trackEndings(ctx) {
  ctx.on('session/event', ({ header }, { type }) => {
    if (type === 'turn/end') known.delete(header.id)
  })
}

/**
 * @param {Context} ctx
 * @param {string} id A child that is not at work.
 */
export function endingOf(ctx, id) {
  const ending = known.get(id) ?? read(ctx, id)
  known.set(id, ending)
  return ending
}

/**
 * @param {Context} ctx
 * @param {string} id
 * @returns {Promise<Ending>}
 */
async function read(ctx, id) {
  try {
    const { events = [] } = (await ctx.get('sessionQuery')?.readSession(id)) ?? {}
    const last = events.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')
    return last ? endingBy(last.data.reason) : { state: 'idle', reason: '' }
  } catch {
    known.delete(id)
    return { state: 'failed', reason: "DSH can't read its conversation." }
  }
}

/**
 * @param {SessionEvent['data']['reason']} end None, if the turn has only a start.
 * @returns {Ending}
 */
function endingBy({ kind, error, reason: cause } = { kind: 'interrupted' }) {
  if (kind === 'completed') return { state: 'idle', reason: '' }
  if (error) {
    // A provider that refuses a key may quote it.
    const text = error.code === 'AUTH' ? "The model's provider refused the API key" : error.message
    const status = error.status && !text.includes(`${error.status}`) ? ` (${error.status})` : ''
    return { state: 'failed', reason: `${withoutLocalPath(text).replace(/\.$/, '')}${status}.` }
  }
  let reason = cause?.reason?.replace(/^obagent: /, '') ?? 'It was stopped before it had finished.'
  if (kind === 'max-tokens') reason = 'Its answer reached the limit on tokens.'
  if (kind === 'interrupted' || cause?.kind === 'disposed') reason = 'DSH stopped during its turn.'
  return { state: 'stopped', reason }
}
