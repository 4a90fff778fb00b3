// Runs git on a stand-in for a repository's `.git`: the same history and index, but no hooks and
// only harmless settings. Nothing that the repository configures can then start a program.
import { execFile } from 'node:child_process'
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { contains, real, under } from './paths.mjs'
import { Refusal } from './refusal.mjs'

/** @import { Subject } from './subjects.mjs' */
/** @typedef {(args: string[], maxKiB?: number) => Promise<string>} Git */

const SECONDS = 10
export const MAX_KIB = 256
const DATA =
  /^(HEAD|\w+_HEAD|index|sharedindex\.\w+|objects|refs|packed-refs|reftable|logs|shallow)$/
const INFO = [join('info', 'exclude'), join('info', 'attributes')]
/** Settings that git needs to read the data aright. None names a program or a file. */
const HARMLESS = [
  'core\\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol)',
  'extensions\\.(objectformat|refstorage)',
  'branch\\..*\\.(remote|merge)',
  'remote\\..*\\.fetch',
]
/** Those that count from the user's and the system's files. A repository may name no file. */
const PERSONAL = ['core\\.(filemode|symlinks|ignorecase|autocrlf|eol|attributesfile|excludesfile)']
const NO_CONFIGURATION = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' }
export const ASK_FOR_LESS = 'Ask for less: one `path`, or a lower `limit`'

/**
 * @template T
 * @param {Subject} subject
 * @param {string} cwd A real path in the work tree.
 * @param {AbortSignal} signal
 * @param {(git: Git, top: string) => Promise<T>} use
 */
export async function withShadow(subject, cwd, signal, use) {
  const { top, own, common } = await findRepository(subject, cwd)
  const scratch = join(subject.governor.home, 'obagent', 'scratch')
  await mkdir(scratch, { recursive: true })
  const shadow = await mkdtemp(join(scratch, 'git-'))
  try {
    const gitDir = own === common ? shadow : join(shadow, 'worktree')
    await mirror(common, shadow)
    if (gitDir !== shadow) {
      await mirror(own, gitDir)
      await writeFile(join(gitDir, 'commondir'), '..\n')
    }
    const list = [`--git-dir=${own}`, 'config', '--list', '--show-scope', '--null']
    const settings = await runGit(list, shadow, signal, variables(/^GIT_CONFIG_/))
    await writeFile(join(shadow, 'config'), harmlessAmong(settings))
    const place = ['-C', cwd, `--git-dir=${gitDir}`, `--work-tree=${top}`]
    /** @type {Git} */
    const git = (args, most) => runGit([...place, ...args], shadow, signal, NO_CONFIGURATION, most)
    await checkObjects(subject, git, common)
    return await use(git, top)
  } finally {
    await rm(shadow, { recursive: true, force: true })
  }
}

/**
 * @param {Subject} subject
 * @param {string} cwd
 */
async function findRepository(subject, cwd) {
  let top = cwd
  while (!existsSync(join(top, '.git'))) {
    if (dirname(top) === top) throw new Refusal(`${cwd} is not in a git repository`)
    top = dirname(top)
  }
  const marker = join(top, '.git')
  const isPointer = statSync(marker).isFile()
  const own = real(isPointer ? under(top, firstLine(marker).replace(/^gitdir: /, '')) : marker)
  const isWorktree = basename(dirname(own)) === 'worktrees' && existsSync(join(own, 'commondir'))
  const common = isWorktree ? dirname(dirname(own)) : own

  // A pointer can name anyone's repository. A worktree's and a submodule's point back.
  const pointsBack = () =>
    isWorktree
      ? real(under(own, firstLine(join(own, 'gitdir')))) === marker
      : real(under(own, /^\s*worktree = (.*)/m.exec(read(join(own, 'config')))?.[1] ?? '.')) === top
  if (own !== marker && (await subject.isClosed(common)) && !pointsBack()) throw elsewhere()
  return { top, own, common }
}

/** @param {string} file */
const read = (file) => (isFile(file) ? readFileSync(file, 'utf8') : '')
/** @param {string} file */
const firstLine = (file) => read(file).split(/\r?\n/)[0]
/** @param {string} file */
const isFile = (file) => statSync(file, { throwIfNoEntry: false })?.isFile()
const elsewhere = () =>
  new Refusal('this repository keeps its history outside the workspace and `allowlists.paths`')

/**
 * Link folders and copy files, so that git can't rewrite the real index.
 * @param {string} from
 * @param {string} to
 */
async function mirror(from, to) {
  await mkdir(join(to, 'info'), { recursive: true })
  const names = [...readdirSync(from).filter((name) => DATA.test(name)), ...INFO]
  for (const name of names) {
    const [source, copy] = [join(from, name), join(to, name)]
    if (!existsSync(source)) continue
    // Git compares the index's own time with the files', to catch edits within one tick.
    if (lstatSync(source).isFile()) await cp(source, copy, { preserveTimestamps: true })
    else if (statSync(source).isDirectory()) await symlink(source, copy, 'junction')
  }
}

/** @param {string} listed Each setting, after the scope that it comes from. */
function harmlessAmong(listed) {
  const quote = (/** @type {string} */ text) => `"${text.replace(/["\\]/g, '\\$&')}"`
  const settings = [...listed.matchAll(/(\w+)\0([^\0]*)\0/g)].flatMap(([, scope, setting]) => {
    const [key, value = 'true'] = setting.split('\n')
    const harmless = ['local', 'worktree'].includes(scope) ? HARMLESS : PERSONAL
    if (!new RegExp(`^(${harmless.join('|')})$`).test(key)) return []
    const [, section, subsection, name] = /^(\w+)\.(?:(.*)\.)?(\w+)$/.exec(key) ?? []
    return `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n${name} = ${quote(value)}\n`
  })
  return `${settings.join('')}[core]\nquotePath = false\n`
}

/**
 * A repository can borrow the objects of others, by a link or as "alternates".
 * @param {Subject} subject
 * @param {Git} git
 * @param {string} common
 */
async function checkObjects(subject, git, common) {
  const objects = real(join(common, 'objects'))
  const borrows = existsSync(join(objects, 'info', 'alternates'))
  const lines = borrows ? await git(['count-objects', '--verbose']) : ''
  const alternates = [...lines.matchAll(/^alternate: (.*)/gm)].map(([, folder]) => folder)
  const outside = [objects, ...alternates].filter((folder) => !contains(common, folder))
  if ((await subject.closedAmong(outside, common)).size) throw elsewhere()
}

/** @param {RegExp} names */
const variables = (names) =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => names.test(name)))

/**
 * @param {string[]} args
 * @param {string} cwd Not the work tree, where a `git` of its own could be found first.
 * @param {AbortSignal} signal
 * @param {object} configuration The variables that say where git finds it.
 */
async function runGit(args, cwd, signal, configuration, maxKiB = MAX_KIB) {
  const env = {
    ...variables(/^(PATH|HOME|USERPROFILE|XDG_CONFIG_HOME)$/i),
    ...configuration,
    LC_ALL: 'C',
    GIT_CEILING_DIRECTORIES: dirname(cwd),
    GIT_ALLOW_PROTOCOL: '',
  }
  const options = { cwd, env, signal, timeout: SECONDS * 1000, maxBuffer: maxKiB * 1024 }
  try {
    const flags = ['--no-pager', '--no-optional-locks']
    return (await promisify(execFile)('git', [...flags, ...args], options)).stdout
  } catch (caught) {
    const error = /** @type {{code: unknown, killed: boolean, stderr: string}} */ (caught)
    if (signal.aborted) throw error
    if (error.code === 'ENOENT') throw new Refusal('git is not installed on this host')
    if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
      throw new Refusal(`git printed more than ${maxKiB} KiB. ${ASK_FOR_LESS}`)
    }
    if (error.killed) throw new Refusal(`git took more than ${SECONDS} seconds. ${ASK_FOR_LESS}`)
    throw new Refusal(`git failed: ${error.stderr.trim()}`)
  }
}
