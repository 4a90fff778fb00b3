// `git_read`: status, diff, log and show for agents that have no shell.
import { Reader } from './git-reader.mjs'
import { withShadow } from './git-shadow.mjs'
import { real } from './paths.mjs'
import { Refusal } from './refusal.mjs'
import { textTool } from './tool.mjs'

/** @import { Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */
/**
 * @typedef {{operation: keyof typeof TAKES, path?: string, staged?: boolean, base?: string,
 *   head?: string, ref?: string, limit?: number}} Query
 */

/** The arguments that each operation takes, besides `path`. */
const TAKES = { status: [], diff: ['staged', 'base', 'head'], log: ['ref', 'limit'], show: ['ref'] }
const REVISION = /^[A-Za-z0-9][\w./@{}~^:+-]{0,255}$/
// Git would look into a submodule's files under that submodule's own configuration.
const NO_SUBMODULES = '--ignore-submodules=dirty'
const NO_PROGRAMS = ['--no-ext-diff', '--no-textconv', NO_SUBMODULES]

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addGitRead(ctx, governor) {
  const tool = textTool(
    {
      name: 'git_read',
      description: 'Read the git repository of the working directory. It changes nothing.',
      fields: {
        operation: { type: 'string', enum: Object.keys(TAKES), description: 'The git command.' },
        path: { type: 'string', description: 'Only this file or folder, by its relative path.' },
        staged: { type: 'boolean', description: 'diff: what is staged, not what is unstaged.' },
        base: { type: 'string', description: 'diff: the revision to compare from.' },
        head: { type: 'string', description: 'diff: the revision to compare to. Needs base.' },
        ref: { type: 'string', description: 'log, show: the revision. HEAD by default.' },
        limit: { type: 'integer', description: 'log: how many commits, 1 to 100. 20 by default.' },
      },
      required: ['operation'],
    },
    async (/** @type {Query} */ query, call) => {
      const subject = governor.subjectOf(call.agent)
      const cwd = real(subject.cwd)
      const { options, revisions } = commandFor(query)
      const path = query.path === undefined ? undefined : checkedPath(query.path)
      if (await subject.isClosed(cwd)) throw new Refusal("this agent can't read its working folder")
      return withShadow(subject, cwd, call.signal, async (git, top) => {
        const reader = new Reader(git, top, (paths) => subject.closedAmong(paths, top, call))
        const { operation } = query
        if (revisions.some((revision) => revision.includes(':'))) {
          return (await reader.files(operation, options, revisions, cwd)) || '(nothing)'
        }
        // `./` turns a pathspec's magic off. With a revision and a pathspec, `diff` never takes
        // its arguments for two files outside the repository.
        const isLimited = path || operation === 'diff' || (await subject.isClosed(top))
        const paths = isLimited ? [`./${path ?? ''}`] : []
        return (await reader.commits(operation, options, revisions, paths)) || '(nothing)'
      })
    },
  )
  ctx.tools.register(tool)
}

/** @param {Query} query */
function commandFor(query) {
  const { operation, staged, base, head, ref = 'HEAD', limit = 20 } = query
  const takes = ['operation', 'path', ...TAKES[operation]]
  const stray = Object.keys(query).find((key) => !takes.includes(key))
  if (stray) throw new Refusal(`git ${operation} takes no \`${stray}\``)
  if (staged && (base ?? head) !== undefined)
    throw new Refusal('`staged` takes no `base` or `head`')
  if (head !== undefined && base === undefined) throw new Refusal('`head` needs `base`')
  if (limit < 1 || limit > 100) throw new Refusal('`limit` is from 1 to 100')

  const options = {
    status: ['--short', '--branch', '--untracked-files=all', NO_SUBMODULES],
    diff: [...NO_PROGRAMS, ...(staged ? ['--cached'] : [])],
    log: [...NO_PROGRAMS, `--max-count=${limit}`, '--format=%H%x09%aI%x09%an%x09%s'],
    show: [...NO_PROGRAMS, '--format=fuller', '--decorate=no'],
  }[operation]
  const given = { status: [], diff: [base, head], log: [ref], show: [ref] }[operation]
  const revisions = given.flatMap((revision) => revision?.trim() ?? [])
  const wrong = revisions.find((revision) => !REVISION.test(revision))
  if (wrong !== undefined) throw new Refusal(`${JSON.stringify(wrong)} is not a revision`)
  return { options, revisions }
}

/** @param {string} given */
function checkedPath(given) {
  const path = given.trim().replaceAll('\\', '/')
  if (!path || path.length > 4096 || /^\/|^[a-z]:|\0|(^|\/)\.\.(\/|$)/i.test(path)) {
    throw new Refusal('`path` is relative to the working directory, and has no `..`')
  }
  return path
}
