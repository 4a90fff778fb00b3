// A terminal gets a command in as many pieces as the model likes, so the judge gets them all.

/** @import { Call, Context } from './dsh.js' */

/** @type {WeakMap<object, Map<unknown, string[]>>} By agent, then by terminal. */
const unfinished = new WeakMap()

/** @param {Call} call */
export const sentEarlier = ({ name, agent, arguments: args }) =>
  (name === 'terminal_send' && agent && unfinished.get(agent)?.get(args?.sessionId)) || []

/**
 * @param {Context} ctx
 * @param {import('./governor.mjs').Governor} governor
 */
export function followTerminals(ctx, governor) {
  ctx.on('tools/execute', async (call, next) => {
    const { name, agent, arguments: args } = call
    if (name !== 'terminal_send' || !agent || typeof args?.text !== 'string') return next()
    const pieces = [...sentEarlier(call), args.text + (args.submit === false ? '' : '\n')]
    const left = await governor.judge.ask('unfinished', { pieces })
    const terminals = unfinished.get(agent) ?? new Map()
    unfinished.set(agent, terminals.set(args.sessionId, pieces))
    const result = await next()
    // After an error, nobody knows whether the text arrived.
    if (!result.isError) terminals.set(args.sessionId, left)
    return result
  })
}
