// Which model-made entries one session has. It holds exact revisions, those that it wrote and those
// that a person selected in it, so nothing that another session writes reaches its model.
import { join } from 'node:path'
import { Refusal } from '../refusal.mjs'
import { lookUp } from '../view.mjs'
import { entryFor, places, problemOf } from './ceiling.mjs'
import { readJson, sha256, storeOf } from './store.mjs'

/** @import { Origin } from '../child-id.mjs' */
/** @import { Entry, Plan } from '../plan.js' */
/** @import { MainAgent, Setting } from '../subjects.mjs' */
/** @import { Store } from './store.mjs' */
/** @import { Head, Holding, Row, Stored } from './types.js' */

const FORMAT = 'obagent.authored-session/1'
const CONTROL = 'agents_control'

/** @param {string} name An id, or `id@revision`. */
export const withoutRevision = (name) => name.split('@')[0]

export class Holdings {
  /** @type {Map<string, Holding>} */
  #held
  /** @type {Row[]} Those in `#held` that are still stored. */
  #rows = []
  /** @type {Set<string> | undefined} What they were judged against. */
  #hostTools
  #plan
  #file

  /** @param {MainAgent} subject */
  constructor(subject) {
    const { agent, governor, setting } = subject
    this.subject = subject
    this.store = storeOf(governor.home, setting.workspace)
    this.#plan = setting.plan
    // The SDK's callers choose ids, and may use one again after deleting its session.
    const { createdAt } = /** @type {{createdAt?: number}} */ (agent.session.header)
    this.#file = join(this.store.folder, 'sessions', `${sha256(`${createdAt} ${agent.id}`)}.json`)
    const saved = readJson(this.#file)
    const held = saved?.format === FORMAT ? Object.entries(saved.held ?? {}) : []
    this.#held = new Map(held.filter(([, holding]) => holding?.digest))
  }

  /** The installed plan, with the entries that this session has and may use. */
  get plan() {
    if (this.#hostTools !== this.subject.hostTools) this.#judge()
    return this.#plan
  }

  get selected() {
    const entries = Object.entries(this.plan.entries)
    return entries.flatMap(([id, { authored, selected }]) => (authored && selected ? id : []))
  }

  /** Take in what other processes and the command line have done. */
  refresh() {
    if (this.#judge()) this.subject.governor.announceChange(this.subject)
  }

  /** Every stored entry of the workspace. Only those that are `held` may be shown to the model. */
  list() {
    this.refresh()
    return this.#rowsOf(() => true)
  }

  /**
   * Say why an entry that this session had is of no use to it now, if that is so.
   * @param {string} id
   */
  whyLost(id) {
    if (!this.#held.has(id) || lookUp(this.plan.entries, id)) return undefined
    const row = this.#rows.find((row) => row.id === id)
    if (!row) return 'it is no longer in the store'
    // The problem of another session's revision may quote it.
    return row.stale
      ? 'it was changed elsewhere, and only a person can select it anew'
      : row.problem
  }

  /**
   * Say whether this session has exactly that revision.
   * @param {string} id
   * @param {Stored} stored
   */
  has(id, stored) {
    return stored.damage === undefined && this.#held.get(id)?.digest === stored.digest
  }

  /**
   * Keep what the model has written.
   * @param {string} id
   * @param {Stored} stored
   * @param {Holding['selectedBy']} [selectedBy] By default, as it was.
   */
  keep(id, stored, selectedBy = this.#held.get(id)?.selectedBy ?? null) {
    if (stored.damage !== undefined) throw new Refusal(stored.damage)
    this.#held.set(id, { digest: stored.digest, selectedBy })
    this.refresh()
    try {
      this.#save(this.#held)
    } catch (error) {
      this.subject.governor.ctx.logger.warn(error) // After a restart, a person must select it.
    }
  }

  /**
   * Say whether a name that a person typed, `id` or `id@revision`, is a stored entry's.
   * @param {string} name
   */
  stores(name) {
    const id = withoutRevision(name)
    const { entries, session } = this.subject.setting.plan
    if (lookUp(entries, id) || lookUp(session.presets, id)) return false
    return this.store.heads().get(id)?.isProposal === false
  }

  /**
   * Select stored entries, as a person asked.
   * @param {string[]} names
   * @param {string[]} [deselected] By default, all others.
   */
  select(names, deselected = [...this.#held.keys()]) {
    const held = new Map(this.#held)
    for (const id of deselected.map(withoutRevision)) {
      const digest = held.get(id)?.digest
      if (digest) held.set(id, { digest, selectedBy: null })
    }
    const rows = names.length ? this.list() : []
    for (const name of names) {
      const row = rows.find(({ id }) => id === withoutRevision(name))
      if (!row?.digest || row.problem) {
        throw new Refusal(`\`${name}\` can't be selected: ${row?.problem ?? 'it was removed'}`)
      }
      if (name !== row.token && (name !== row.id || row.stale)) {
        throw new Refusal(
          `\`${row.id}\` has changed. Read it with \`obagent authored list\`, ` +
            `then select \`${row.token}\``,
        )
      }
      held.set(row.id, { digest: row.digest, selectedBy: 'person' })
    }
    if (held.size) this.#save(held)
    this.#held = held
    this.refresh()
  }

  /** @param {Map<string, Holding>} held */
  #save(held) {
    const session = this.subject.agent.id
    this.store.replace(this.#file, { format: FORMAT, session, held: Object.fromEntries(held) })
  }

  /** Judge what is held anew, and say whether the outcome differs. */
  #judge() {
    const { hostTools, governor, setting } = this.subject
    const before = JSON.stringify(this.#rows)
    this.#hostTools = hostTools
    try {
      this.#rows = this.#held.size ? this.#rowsOf((id) => this.#held.has(id)) : []
    } catch (error) {
      governor.ctx.logger.warn(error) // The session goes on without them.
      this.#rows = []
    }
    if (JSON.stringify(this.#rows) === before) return false
    const usable = this.#rows.flatMap(({ id, held, entry }) => (held && entry ? [[id, entry]] : []))
    this.#plan = withEntries(setting.plan, Object.fromEntries(usable))
    return true
  }

  /**
   * @param {(id: string) => boolean} wanted
   * @returns {Row[]}
   */
  #rowsOf(wanted) {
    const { hostTools, setting } = this.subject
    const { plan } = setting
    return judged(this.store, plan, hostTools, wanted).map(({ head, stored, problem, entry }) => {
      const { id, revision } = head
      const { digest, time, session } = stored.damage === undefined ? stored : {}
      const held = this.has(id, stored)
      const by = held && entry && !plan.session.locked && this.#held.get(id)?.selectedBy
      // Opening another entry's tools is for a person to do, not for the model.
      const steers = by === 'person' && entry?.child?.modes.continuable && plan.entries[CONTROL]
      return {
        ...{ id, revision, token: `${id}@${revision}`, digest, time, session, problem, held },
        stale: Boolean(digest) && !held && this.#held.has(id),
        selected: Boolean(by),
        entry: entry && { ...entry, selected: Boolean(by), alsoSelects: steers ? [CONTROL] : [] },
      }
    })
  }
}

/**
 * The stored entries that the plan has not taken over, each with its entry or its problem.
 * @param {Store} store
 * @param {Plan} plan
 * @param {Set<string>} hostTools
 * @param {(id: string) => boolean} wanted
 * @returns {{head: Head, stored: Stored, problem?: string, entry?: Entry}[]}
 */
export function judged(store, plan, hostTools, wanted) {
  const heads = store.heads()
  const counted = [...places(plan, heads)].filter(([id]) => wanted(id))
  return counted.map(([id, place]) => {
    const head = /** @type {Head} */ (heads.get(id))
    const stored = store.read(head)
    if (stored.damage !== undefined) return { head, stored, problem: stored.damage }
    const problem = problemOf(plan, id, stored.after, place, hostTools)
    return { head, stored, problem, entry: problem ? undefined : entryFor(plan, id, stored.after) }
  })
}

/**
 * The setting of a child that starts or resumes. A model-made one gets the entry that its id
 * names only if that is still stored, allowed and the same.
 * @param {string} home
 * @param {Setting} setting
 * @param {Origin} origin
 * @returns {Setting}
 */
export function settingOfChild(home, setting, { id, digest }) {
  const { plan, workspace } = setting
  if (lookUp(plan.entries, id) || plan.session.locked) return setting
  const [found] = judged(storeOf(home, workspace), plan, new Set(), (other) => other === id)
  if (!found?.entry?.digest.startsWith(digest)) return setting
  return { ...setting, plan: withEntries(plan, { [id]: found.entry }) }
}

/**
 * @param {Plan} plan
 * @param {Record<string, Entry>} entries
 */
const withEntries = (plan, entries) => ({ ...plan, entries: { ...plan.entries, ...entries } })
