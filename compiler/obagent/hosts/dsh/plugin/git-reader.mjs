// Leaves out of git's answers the files that an agent may not read, in history too.
import { relative, resolve, sep } from 'node:path'
import { ASK_FOR_LESS, MAX_KIB } from './git-shadow.mjs'
import { Refusal } from './refusal.mjs'

const MAX_KIB_OF_NAMES = 65_536
const NO_FILE = ':(top,exclude)*'
/** The options with which an operation names each file that it would show, and nothing else. */
const NAMING = /** @type {Record<string, string[]>} */ ({
  status: ['--porcelain', '--no-branch'],
  diff: ['--name-only'],
  show: ['--name-only', '--format=', '-m'],
})

export class Reader {
  /**
   * @param {import('./git-shadow.mjs').Git} git
   * @param {string} top
   * @param {(paths: string[]) => Promise<Set<string>>} closedAmong Of paths from `top`.
   */
  constructor(git, top, closedAmong) {
    this.git = git
    this.top = top
    this.closedAmong = closedAmong
  }

  /**
   * Git first names the files. If one is closed, git is asked about the others alone.
   * @param {string} operation
   * @param {string[]} options
   * @param {string[]} revisions
   * @param {string[]} paths
   */
  async commits(operation, options, revisions, paths) {
    // A pathspec doesn't limit a tree or a file that is named by its hash.
    const commits = await Promise.all(revisions.map((revision) => this.#resolved(revision)))
    /** @type {(more: string[], paths: string[], most?: number) => Promise<string>} */
    const run = (more, paths, most) =>
      this.git([operation, ...options, ...more, ...commits, '--', ...paths], most)
    if (operation === 'log') return run([], paths)

    const listed = await run([...NAMING[operation], '--no-renames', '-z'], paths, MAX_KIB_OF_NAMES)
    const lines = listed.split('\0').filter(Boolean)
    const names = [...new Set(operation === 'status' ? lines.map((line) => line.slice(3)) : lines)]
    const closed = await this.closedAmong(names)
    // The work tree may change before the second answer, so `diff` always gets the names.
    if (!closed.size && operation !== 'diff') return run([], paths)
    const open = new Set(names.filter((name) => !closed.has(name)))
    if (!open.size && operation === 'diff') return ''
    if (!open.size) return operation === 'show' ? run(['--no-patch'], []) : run([], [NO_FILE])
    // An open file may have been a folder, or have become one.
    const inOpen = [...closed].filter((name) => foldersOf(name).some((folder) => open.has(folder)))
    const chosen = [
      ...[...open].map((name) => `:(top,literal)${name}`),
      ...inOpen.map((name) => `:(top,literal,exclude)${name}`),
    ]
    if (chosen.join('').length > 2 * MAX_KIB * 1024) {
      throw new Refusal(`git would print more than ${MAX_KIB} KiB. ${ASK_FOR_LESS}`)
    }
    return run([], chosen)
  }

  /**
   * Revisions of the form `COMMIT:path`: a file or folder to show, or two files to compare.
   * @param {string} operation
   * @param {string[]} options
   * @param {string[]} revisions
   * @param {string} cwd
   */
  async files(operation, options, revisions, cwd) {
    const found = await Promise.all(revisions.map((revision) => this.#file(revision, cwd)))
    const objects = found.map(({ object }) => object)
    const [{ name, object, type }] = found
    if (operation === 'show' && type === 'tree') {
      const listed = await this.git(['ls-tree', '--full-tree', '--name-only', '-z', object])
      const names = listed.split('\0').filter(Boolean)
      const closed = await this.closedAmong(names.map((inner) => `./${name}/${inner}`))
      return names.filter((inner) => !closed.has(`./${name}/${inner}`)).join('\n')
    }
    const count = { show: 1, diff: 2 }[operation]
    if (found.length !== count || found.some((each) => each.type !== 'blob')) throw notFiles()
    return this.git([operation, ...options, ...objects, '--'])
  }

  /**
   * @param {string} revision
   * @param {string} cwd
   */
  async #file(revision, cwd) {
    const [, commit, path] = /^([^:]*):(.*)$/.exec(revision) ?? []
    if (!commit || commit.includes('..')) throw notFiles()
    const file = resolve(/^\.\.?\//.test(path) ? cwd : this.top, path)
    const name = relative(this.top, file).replaceAll(sep, '/')
    if ((await this.closedAmong([`./${name}`])).size) {
      throw new Refusal(`this agent can't read ${JSON.stringify(name)}, in any revision`)
    }
    const object = `${await this.#resolved(commit)}:${name}`
    return { name, object, type: (await this.git(['cat-file', '-t', object])).trim() }
  }

  /**
   * The same revision or range, once each end is known to be a commit.
   * @param {string} revision
   */
  async #resolved(revision) {
    for (const commit of revision.split(/\.{2,3}/).filter(Boolean)) {
      await this.git(['rev-parse', '--verify', '--end-of-options', `${commit}^{commit}`])
    }
    return revision
  }
}

const notFiles = () =>
  new Refusal('`COMMIT:path` is for `show`, or for `diff` of two files. Otherwise use `path`')

/** @param {string} name */
const foldersOf = (name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index))
