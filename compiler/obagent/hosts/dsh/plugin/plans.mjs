// The installed plans, and which of them governs a folder.
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { contains } from './paths.mjs'
import { Refusal } from './refusal.mjs'

/** @import { Plan } from './plan.js' */
/** @typedef {{sha256: string, source: string | null, workspace?: string}} Copy */

const INDEX_FORMAT = 'obagent.installed/1'
const PLAN_FORMAT = 'obagent.plan/1'

export class Plans {
  /** @type {Map<string, Plan>} By SHA-256. */
  #parsed = new Map()

  /** @param {string} state The folder with installed.json. */
  constructor(state) {
    this.state = state
  }

  /**
   * Each installed copy, the most particular first and the default last.
   * @returns {Copy[]}
   */
  copies() {
    return readOrRefuse(join(this.state, 'installed.json'), {}, (bytes) => {
      /** @type {{default: Copy, workspaces: Record<string, Copy>}} */
      const index = parse(bytes, INDEX_FORMAT)
      const folders = Object.keys(index.workspaces).sort((a, b) => b.length - a.length)
      const copies = folders.map((workspace) => ({ ...index.workspaces[workspace], workspace }))
      return [...copies, { sha256: index.default.sha256, source: index.default.source }]
    })
  }

  /** @param {string} folder A real path. */
  copyFor(folder) {
    return this.copies().filter(({ workspace }) => !workspace || contains(workspace, folder))[0]
  }

  /** @param {Copy} copy */
  load(copy) {
    return readOrRefuse(join(this.state, 'plans', `${copy.sha256}.json`), copy, (bytes) => {
      const found = createHash('sha256').update(bytes).digest('hex')
      if (found !== copy.sha256) throw new Error('it was changed after it was installed')
      /** @type {Plan} */
      const plan = this.#parsed.get(found) ?? parse(bytes, PLAN_FORMAT)
      this.#parsed.set(found, plan)
      return plan
    })
  }
}

/**
 * @param {Buffer} bytes
 * @param {string} format
 */
function parse(bytes, format) {
  const document = JSON.parse(new TextDecoder().decode(bytes))
  if (document.format === format) return document
  throw new Error(`its format is ${JSON.stringify(document.format)}; this plugin reads "${format}"`)
}

/**
 * @template T
 * @param {string} file
 * @param {Partial<Copy>} copy What to install again.
 * @param {(bytes: Buffer) => T} decode
 */
function readOrRefuse(file, { source, workspace }, decode) {
  try {
    return decode(readFileSync(file))
  } catch (caught) {
    const error = /** @type {NodeJS.ErrnoException} */ (caught)
    const cause = error.code === 'ENOENT' ? 'it is missing' : error.message
    const what =
      (source ? `"${source}"` : 'FILE') + (workspace ? ` --workspace "${workspace}"` : '')
    throw new Refusal(
      `${file} can't be used: ${cause}. Repair it with \`obagent host install ${what}\`, ` +
        'or call `obagent.dsh.patch` again.',
    )
  }
}
