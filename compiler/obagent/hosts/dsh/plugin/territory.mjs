// Which files an agent's file tools may touch. All paths here are real ones.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { basename, dirname, join, resolve, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import { contains, real } from './paths.mjs'
import { MainAgent } from './subjects.mjs'

/** @import { Subject } from './subjects.mjs' */

const PATCH_FILE = 'cordis.patch.yml'
/** What, in the DSH home, decides how the policy is enforced. Sessions' logs hold selections. */
const CONTROLS = ['obagent', PATCH_FILE, 'profiles', 'sessions', 'storages', '.env']
const PLUGIN = dirname(fileURLToPath(import.meta.url))

/** @type {WeakMap<Subject, Territory>} */
const territories = new WeakMap()

/** @param {Subject} subject */
export function territoryOf(subject) {
  const territory = territories.get(subject) ?? new Territory(subject)
  territories.set(subject, territory)
  return territory
}

export class Territory {
  /** @param {Subject} subject */
  constructor(subject) {
    const { policy, plan, setting } = subject
    const { home } = policy
    const profiles = join(home, 'profiles')
    const patches = (existsSync(profiles) ? readdirSync(profiles) : [])
      .map((name) => join(profiles, name, PATCH_FILE))
      .filter((file) => existsSync(file))
    const controls = [...CONTROLS.map((name) => join(home, name)), ...patches]
    const expand = (/** @type {string} */ path) => path.replace(/^~(?=$|[\\/])/, () => homedir())

    this.subject = subject
    this.confined = !(subject instanceof MainAgent)
    this.workspace = setting.workspace
    // Any of them may be a link into someone's dotfiles.
    this.controls = [...controls, ...[...controls, policy.plans.state, PLUGIN].map(real)]
    const allowed = this.confined ? plan.allowlists.paths.map(expand) : []
    this.readable = [this.workspace, ...allowed.map((path) => real(resolve(this.workspace, path)))]
    const workspaceInHome = this.workspace !== home && contains(home, this.workspace)
    /** What a confined agent can't read, even inside a folder that it can. */
    this.secret = [...this.controls, ...(workspaceInHome ? [] : [home])]
  }

  /**
   * Say why the agent can't read there, if it can't.
   * @param {string} path
   */
  whyNotRead(path) {
    if (!this.confined) return undefined
    const { home } = this.subject.policy
    const inHome = contains(home, path) && !contains(this.workspace, path)
    let why
    if (inHome || within(this.secret, path)) why = "it is among DSH's and obagent's own files"
    else if (!this.readable.some((folder) => contains(folder, path))) {
      why = 'it is outside the workspace and `allowlists.paths`'
    }
    return why && !this.#isSavedResult(path) ? why : undefined
  }

  /**
   * Say why the agent can't write there, if it can't.
   * @param {string} path
   */
  whyNotWrite(path) {
    if (within(this.confined ? this.secret : this.controls, path)) {
      return "it is among DSH's and obagent's own files"
    }
    if (!this.confined) return undefined
    if (!contains(this.workspace, path)) return 'it is outside the workspace'
    // Git runs what its hooks and configuration say, which would make a shell of a file tool.
    const inGit = path.slice(this.workspace.length).toLowerCase().split(sep).includes('.git')
    return inGit ? "it is among git's own files" : undefined
  }

  /**
   * The places inside a readable folder that the agent can't read.
   * @param {string} folder
   */
  secretsIn(folder) {
    const places = this.confined ? [...this.secret, this.subject.policy.home] : []
    return [...new Set(places)].filter((place) => contains(folder, place))
  }

  /**
   * DSH saves a long result to a file and tells the agent its random name. The folder of results
   * changes with each start of DSH.
   * @param {string} path
   */
  #isSavedResult(path) {
    const { agent, parentId = agent.id, policy } = this.subject
    const isTemporary = (/** @type {string} */ folder, /** @type {string} */ prefix) =>
      basename(folder).startsWith(prefix) && dirname(folder) === real(tmpdir())
    const folder = dirname(path)
    const store = policy.ctx.get('spillStore')?.root
    const inStore =
      isTemporary(dirname(folder), 'dsh-spill-') || (store && dirname(folder) === real(store))
    const owners = [agent.id, parentId].map(
      (id) => `session-${createHash('sha256').update(id).digest('hex').slice(0, 12)}`,
    )
    const saved =
      isTemporary(folder, 'dsh-subprocess-') || (inStore && owners.includes(basename(folder)))
    return saved && statSync(path, { throwIfNoEntry: false })?.isFile()
  }
}

/**
 * Case is ignored: a name that doesn't exist yet has no real spelling, and many disks ignore it.
 * @param {string[]} places
 * @param {string} path
 */
function within(places, path) {
  const folded = path.toLowerCase()
  return places.some((place) => contains(place.toLowerCase(), folded))
}
