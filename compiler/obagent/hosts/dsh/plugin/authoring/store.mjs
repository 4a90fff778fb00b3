// One workspace's log of what models wrote. obagent/hosts/dsh/authored/store.py describes it.
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { Refusal } from '../refusal.mjs'
import { isRequest, isWhole } from './request.mjs'

/** @import { Head, NewRecord, Stored } from './types.js' */

const FORMAT = 'obagent.authored/1'
const MAX_RECORD_BYTES = 1_000_000
const NUMBER = /^(\d{6}|[1-9]\d{6,14})$/
const FILE = /^([a-z]+)(?:\.([a-z][a-z0-9_]{1,46}))?\.json$/

/** @param {string} text */
export const sha256 = (text) => createHash('sha256').update(text).digest('hex')

/** @type {Map<string, Store>} */
const stores = new Map()

/**
 * @param {string} home
 * @param {string} workspace
 */
export function storeOf(home, workspace) {
  const folder = join(home, 'obagent', 'authored', sha256(workspace).slice(0, 32))
  const store = stores.get(folder) ?? new Store(folder)
  stores.set(folder, store)
  return store
}

export class Store {
  /** @type {Map<string, Head>} */
  #heads = new Map()
  #last = 0
  /** @type {number | undefined} Tells the last record from one that has taken its number. */
  #lastChanged

  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder
    this.log = join(folder, 'log')
  }

  /** Each entry and proposal as of now, the oldest first. */
  heads() {
    return orRefuse('read', () => {
      if (!this.#last || this.#changed(this.#last) !== this.#lastChanged) {
        this.#heads = new Map()
        this.#last = 0
        // A listing may miss a record that arrives meanwhile, yet show the one after it.
        const last = this.#numbers().at(-1) ?? 0
        for (const number of this.#numbers()) if (number <= last) this.#take(number)
      }
      while (this.#changed(this.#last + 1) !== undefined) this.#take(this.#last + 1)
      return this.#heads
    })
  }

  /**
   * @param {Head} head
   * @returns {Stored}
   */
  read({ file, isProposal }) {
    const damaged = { damage: 'its record is damaged' }
    const record = readJson(file)
    if (typeof record?.format !== 'string') return damaged
    if (record.format !== FORMAT) {
      return { damage: 'its record is in a format that this obagent does not read' }
    }
    const { time, session, before, after } = record
    const signed = typeof time === 'string' && (session === null || typeof session === 'string')
    const sound = signed && isRequest(before) && isRequest(after) && (isProposal || isWhole(after))
    return sound ? { digest: sha256(JSON.stringify(record)), time, session, after } : damaged
  }

  /**
   * Add a record. `decide` runs again whenever another writer got in first, and may refuse.
   * @param {(heads: Map<string, Head>) => NewRecord} decide
   * @returns {Stored}
   */
  append(decide) {
    for (;;) {
      const { action, id = '', ...body } = decide(this.heads())
      const revision = this.#last + 1
      const name = [action, id, 'json'].filter(Boolean).join('.')
      const record = { format: FORMAT, time: new Date().toISOString(), ...body }
      const target = this.#path(revision)
      const added = this.#put(name, record, (draft) => {
        fs.mkdirSync(this.log, { recursive: true })
        try {
          fs.renameSync(draft, target)
          return true
        } catch (error) {
          if (this.#changed(revision) === undefined) throw error
          return false
        }
      })
      const head = { id, revision, isProposal: action === 'propose', file: join(target, name) }
      if (added) return this.read(head)
    }
  }

  /**
   * Replace a file that has one writer.
   * @param {string} file
   * @param {object} document
   */
  replace(file, document) {
    this.#put('new', document, (draft) => {
      fs.mkdirSync(dirname(file), { recursive: true })
      fs.renameSync(join(draft, 'new'), file)
    })
  }

  /**
   * Write a file into a folder of its own, for `move` to put in place.
   * @template T
   * @param {string} name
   * @param {object} document
   * @param {(draft: string) => T} move
   */
  #put(name, document, move) {
    return orRefuse('written', () => {
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 })
      const draft = fs.mkdtempSync(join(this.folder, 'draft-'))
      try {
        const text = `${JSON.stringify(document, null, 2)}\n`
        fs.writeFileSync(join(draft, name), text, { flush: true })
        return move(draft)
      } finally {
        fs.rmSync(draft, { recursive: true, force: true })
      }
    })
  }

  /** @param {number} revision */
  #take(revision) {
    const folder = this.#path(revision)
    const files = isFolder(folder) ? fs.readdirSync(folder).sort() : []
    const [name = '', action, id] = files.map((file) => FILE.exec(file)).find(Boolean) ?? []
    if (id && (action === 'remove' || action === 'accept')) this.#heads.delete(id)
    else if (id && action !== 'adopt') {
      const isProposal = action === 'propose'
      this.#heads.set(id, { id, revision, isProposal, file: join(folder, name) })
    }
    this.#last = revision
    this.#lastChanged = this.#changed(revision)
  }

  #numbers() {
    const names = isFolder(this.log) ? fs.readdirSync(this.log) : []
    const numbers = names.filter((name) => NUMBER.test(name)).map(Number)
    return numbers.sort((a, b) => a - b)
  }

  /** @param {number} revision */
  #changed(revision) {
    return fs.lstatSync(this.#path(revision), { throwIfNoEntry: false })?.ctimeMs
  }

  /** @param {number} revision */
  #path(revision) {
    return join(this.log, String(revision).padStart(6, '0'))
  }
}

/**
 * @param {string} file
 * @returns {any} Nothing for a file that is missing or damaged.
 */
export function readJson(file) {
  try {
    const status = fs.statSync(file)
    if (!status.isFile() || status.size > MAX_RECORD_BYTES) return undefined
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file)))
  } catch {
    return undefined
  }
}

/** @param {string} path */
const isFolder = (path) => fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()

/**
 * The system's own message has a local path, which a model or a browser should not get.
 * @template T
 * @param {'read' | 'written'} verb
 * @param {() => T} act
 */
function orRefuse(verb, act) {
  try {
    return act()
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error)
    if (!code) throw error
    throw new Refusal(
      `the store of model-made entries can't be ${verb} (${code}). ` +
        'A person should check obagent/authored/ in the DSH home, and the free space',
    )
  }
}
