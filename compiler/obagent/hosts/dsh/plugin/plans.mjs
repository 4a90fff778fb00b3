// The installed plans. The judge says which of them governs a folder, and that it is sound.
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Refusal } from './refusal.mjs'

/** @import { Judge } from './judge.mjs' */
/** @import { Plan } from './plan.js' */
/** @import { Setting } from './subjects.mjs' */

export class Plans {
  /** @type {Map<string, Plan>} By SHA-256. */
  #parsed = new Map()

  /** @param {Judge} judge */
  constructor(judge) {
    this.state = judge.state
    this.judge = judge
  }

  /**
   * @param {string} folder
   * @returns {Promise<Setting>}
   */
  async settingIn(folder) {
    const setting = await this.judge.ask('admit', { folder })
    if (!setting) throw new Refusal('no plan governs this folder. Run `obagent host install FILE`')
    return { ...setting, plan: this.#load(setting.copy.sha256) }
  }

  /**
   * Say whether a new session in the same folder would get another plan.
   * @param {Setting} setting
   */
  async isReplaced({ workspace, copy }) {
    return (await this.judge.ask('installed', { folder: workspace }))?.sha256 !== copy.sha256
  }

  /** @param {string} digest */
  #load(digest) {
    const known = this.#parsed.get(digest)
    if (known) return known
    const bytes = readFileSync(join(this.state, 'plans', `${digest}.json`))
    if (createHash('sha256').update(bytes).digest('hex') !== digest) {
      throw new Refusal('the plan changed while it was read. Run `obagent host install` again')
    }
    /** @type {Plan} */
    const plan = JSON.parse(new TextDecoder().decode(bytes))
    this.#parsed.set(digest, plan)
    return plan
  }
}
