// Holds DSH's file tools to an agent's territory.
import { join, relative, resolve } from 'node:path'
import { contains, location, real, under } from './paths.mjs'
import { Refusal } from './refusal.mjs'
import { MainAgent } from './subjects.mjs'
import { territoryOf } from './territory.mjs'
import { lookUp } from './view.mjs'

/** @import { Context, Fields } from './dsh.js' */
/** @import { Policy } from './policy.mjs' */
/** @import { Subject } from './subjects.mjs' */

/** @type {Record<string, (args: Fields) => {reads?: unknown[], writes?: unknown[]}>} */
const FILE_TOOLS = {
  read: (args) => ({ reads: [args.file_path] }),
  read_image: (args) => ({ reads: [args.file_path] }),
  write: (args) => ({ writes: [args.file_path] }),
  edit: (args) => ({ writes: [args.file_path] }),
  // A pattern only filters what lies under `path`, and searches follow no links.
  glob: (args) => ({ reads: [args.path ?? '.'] }),
  grep: (args) => ({ reads: [args.path ?? '.'] }),
  git_read: () => ({ reads: ['.'] }),
  working_directory: (args) => ({ reads: args.cd === undefined ? [] : [args.cd] }),
  present: (args) => ({ reads: [args.files].flat().map((file) => Object(file).path) }),
  str_replace_editor: (args) => ({ [args.command === 'view' ? 'reads' : 'writes']: [args.path] }),
}

/**
 * @param {Subject} subject
 * @param {string} tool
 * @param {Fields} args
 */
export function checkPaths(subject, tool, args) {
  const { reads = [], writes = [] } = lookUp(FILE_TOOLS, tool)?.(args) ?? {}
  for (const path of subject instanceof MainAgent ? [] : reads) {
    const why = territoryOf(subject).whyNotRead(locate(subject, path).target)
    if (why) throw new Refusal(`this agent can't read ${JSON.stringify(path)}: ${why}`)
  }
  for (const path of writes) {
    const { named, target } = locate(subject, path)
    const territory = territoryOf(subject)
    const why = territory.whyNotWrite(target) ?? territory.whyNotWrite(location(named))
    if (why) throw new Refusal(`this agent can't change ${JSON.stringify(path)}: ${why}`)
  }
}

/**
 * @param {Subject} subject
 * @param {unknown} path
 */
function locate({ cwd }, path) {
  if (typeof path !== 'string') throw new Refusal('the path is missing, or is not a string')
  const named = resolve(cwd, path)
  const target = real(named)
  // Some tools tidy `..` away and some leave it to the system. Both must arrive at one place.
  if (path.includes('..') && real(under(cwd, path)) !== target) {
    throw new Refusal(`${JSON.stringify(path)} has \`..\` after a link. Name the file directly`)
  }
  return { named, target }
}

/**
 * A search of a folder that contains the DSH home finds nothing in there.
 * @param {Context} ctx
 * @param {Policy} policy
 */
export function filterSearches(ctx, policy) {
  ctx.on('tools/execute', async ({ name, agent, arguments: args }, next) => {
    if (name !== 'glob' && name !== 'grep') return next()
    const subject = policy.subjectOf(agent)
    if (subject instanceof MainAgent) return next()
    const { cwd } = subject
    const { named, target } = locate(subject, args?.path ?? '.')
    const secrets = territoryOf(subject).secretsIn(target)
    const result = await next()
    if (!secrets.length || result.isError) return result

    const isOpen = (/** @type {string} */ found) => {
      const path = join(target, relative(named, resolve(cwd, found)))
      return !secrets.some((secret) => contains(secret, path))
    }
    const value = /** @type {{paths: string[], matches: {path: string}[]}} */ (result.value)
    const kept =
      name === 'glob'
        ? { paths: value.paths.filter(isOpen) }
        : { matches: value.matches.filter(({ path }) => isOpen(path)) }
    return { ...result, value: { ...value, ...kept } }
  })
}
