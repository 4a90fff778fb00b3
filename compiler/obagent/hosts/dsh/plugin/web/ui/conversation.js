// One conversation: what the host says of it, and the commands that change it.
import { Reading } from './reading.js'

/** @import { DockState, PickerState } from '../public.js' */
/** @import { Page } from './page.js' */
/** @typedef {{enabled: boolean, selected: Set<string>}} Choice */
/** @typedef {(choice: Choice) => void} Wish */
/** @typedef {{conversationOf(id: string): Conversation}} Conversations */

export class Conversation {
  /** @type {Wish[]} Clicks that the host has not confirmed yet, oldest first. */
  #wishes = []
  /** Why the host refused the latest change. */
  refusal = ''

  /**
   * @param {Page} ctx
   * @param {string} id
   */
  constructor(ctx, id) {
    this.ctx = ctx
    this.id = id
    /** @type {Reading<DockState>} */
    this.dock = new Reading(ctx, 'dock', id)
    /** @type {Reading<PickerState>} */
    this.picker = new Reading(ctx, 'picker', id)
  }

  get saving() {
    return this.#wishes.length > 0
  }

  /** The host's switch and selection, with the unconfirmed clicks laid over them. */
  get choice() {
    const { enabled = false, selected = [] } = this.dock.value ?? {}
    const choice = { enabled, selected: new Set(selected) }
    for (const wish of this.#wishes) wish(choice)
    return choice
  }

  turn = (/** @type {boolean} */ enabled) => this.#wish((choice) => (choice.enabled = enabled))

  tick = (/** @type {string} */ id, /** @type {boolean} */ ticked) =>
    this.#wish(({ selected }) => (ticked ? selected.add(id) : selected.delete(id)))

  select = (/** @type {string[]} */ ids) => this.#wish((choice) => (choice.selected = new Set(ids)))

  /**
   * Run a slash command as if it had been typed.
   * @param {string} line
   * @returns {Promise<string>} Why it failed, if it did.
   */
  async run(line) {
    try {
      const answer = await this.ctx.remote.commands.execute(this.id, line, [])
      if (!answer.ok) return answer.error.message
      const { kind, text } = answer.value?.result ?? {}
      return kind === 'success' ? '' : text || `DSH did not run ${line.split(' ')[0]}`
    } catch (error) {
      return String(error)
    }
  }

  /** @param {string} childSessionId */
  openChild(childSessionId) {
    const child = { parentSessionId: this.id, childSessionId, mode: 'continuable' }
    this.ctx.uiWorkspace.openSession(child)
  }

  /** @param {Wish} wish */
  #wish(wish) {
    this.refusal = ''
    this.#wishes.push(wish)
    if (this.#wishes.length === 1) void this.#save()
    this.dock.changed()
  }

  /** `/ob select` takes the whole list, so one goes at a time, built on the host's last answer. */
  async #save() {
    while (this.dock.value && this.saving) {
      const count = this.#wishes.length
      for (const line of commands(this.dock.value, this.choice)) {
        const refusal = await this.run(line) // A refused selection must not keep the switch on.
        this.refusal ||= refusal
      }
      await this.dock.refresh()
      this.#wishes.splice(0, this.dock.failed ? Infinity : count)
    }
    this.dock.changed()
  }
}

/**
 * @param {DockState} now
 * @param {Choice} wanted
 */
function commands(now, { enabled, selected }) {
  const turn = `/ob ${enabled ? 'on' : 'off'}`
  if (isExactly(selected, now.selected)) return enabled === now.enabled ? [] : [turn]
  const select = `/ob select ${[...selected].sort().join(',') || '-'}`
  return enabled ? [select] : [select, turn] // Selecting turns the switch on.
}

/**
 * @param {Set<string>} selected
 * @param {string[]} ids
 */
export const isExactly = (selected, ids) =>
  selected.size === ids.length && ids.every((id) => selected.has(id))
