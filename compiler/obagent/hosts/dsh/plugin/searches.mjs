// Leaves out of a search what the agent may not read.

/** @import { Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */

/**
 * The result is still whole here. DSH cuts, counts and saves it afterwards.
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function filterSearches(ctx, governor) {
  ctx.on('tools/execute', async ({ name, agent }, next) => {
    if (name !== 'glob' && name !== 'grep') return next()
    const subject = governor.subjectOf(agent)
    const { cwd } = subject
    const result = await next()
    if (result.isError) return result

    const value = /** @type {{paths: string[], matches: {path: string}[]}} */ (result.value)
    const found = name === 'glob' ? value.paths : value.matches.map(({ path }) => path)
    const closed = await subject.closedAmong(found, cwd)
    if (!closed.size) return result
    const kept =
      name === 'glob'
        ? { paths: value.paths.filter((path) => !closed.has(path)) }
        : { matches: value.matches.filter(({ path }) => !closed.has(path)) }
    return { ...result, value: { ...value, ...kept } }
  })
}
