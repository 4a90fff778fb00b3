// Leaves out of a search what the agent may not read.
import { textOf } from './limits.mjs'

/** @import { Context, Result } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */

/**
 * The result is still whole here. DSH cuts, counts and saves it afterwards.
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function filterSearches(ctx, governor) {
  ctx.on('tools/execute', async (call, next) => {
    const { name, agent } = call
    if (name !== 'glob' && name !== 'grep') return next()
    const subject = governor.subjectOf(agent)
    const { cwd } = subject
    const result = await next()
    const closedAmong = (/** @type {string[]} */ paths) => subject.closedAmong(paths, cwd, call)
    if (result.isError) return checkedError(result, closedAmong)

    const value = /** @type {{paths: string[], matches: {path: string}[]}} */ (result.value)
    const found = name === 'glob' ? value.paths : value.matches.map(({ path }) => path)
    const closed = await closedAmong(found)
    if (!closed.size) return result
    const kept =
      name === 'glob'
        ? { paths: value.paths.filter((path) => !closed.has(path)) }
        : { matches: value.matches.filter(({ path }) => !closed.has(path)) }
    return { ...result, value: { ...value, ...kept } }
  })
}

/**
 * An error quotes ripgrep's complaints, each of which starts with a file and may quote it.
 * @param {Result} result
 * @param {(paths: string[]) => Promise<Set<string>>} closedAmong
 */
async function checkedError(result, closedAmong) {
  const [start, ...complaints] = textOf(result.content).split(/(?<=^|: )rg: /m)
  const named = (/** @type {string} */ complaint) =>
    [...complaint.matchAll(/: /g)].map(({ index }) => complaint.slice(0, index))
  const closed = await closedAmong(complaints.flatMap(named))
  if (!closed.size) return result
  const open = complaints.filter((complaint) => !named(complaint).some((path) => closed.has(path)))
  const note = "it failed on files that this agent can't read. Give it a narrower `path`"
  throw new Error(`${start.replace(/^Error: /, '')}${open.join('')}\nobagent: ${note}`)
}
