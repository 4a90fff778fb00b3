// One conversation: what the host says of it, and the commands that change it.
import { inTime, Reading } from './reading.js'

/** @import { DockState, PickerState } from '../public.js' */
/** @import { Answer, Page } from './page.js' */
/** @typedef {{enabled: boolean, selected: Set<string>}} Choice */
/** @typedef {{line: string, apply(choice: Choice): void}} Wish */
/** @typedef {{refusal?: string}} Failure With no refusal, the host didn't answer. */
/** @typedef {{conversationOf(id: string): Conversation}} Conversations */

const OFF = '/ob off'

export class Conversation {
  /** @type {Wish[]} Clicks that the host has not confirmed yet, oldest first. */
  #wishes = []
  /** @type {Failure & {news: number} | undefined} */
  #failure
  /** @type {Answer | undefined} To the latest typed command. */
  answer
  /** The picker's form, which outlives the picker. */
  draft = {
    role: '',
    label: '',
    room: '',
    prompt: '',
    /** @type {'sending' | 'started' | Failure | undefined} Until the next edit. */
    outcome: undefined,
  }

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

  get turningOff() {
    return this.#wishes.some(({ line }) => line === OFF)
  }

  /** Of the latest clicks, until the host has something new to say or is back in reach. */
  get failure() {
    return this.#failure?.news === this.dock.news ? this.#failure : undefined
  }

  /** The host's switch and selection, with the unconfirmed clicks laid over them. */
  get choice() {
    const { enabled = false, selected = [] } = this.dock.value ?? {}
    const choice = { enabled, selected: new Set(selected) }
    for (const { apply } of this.#wishes) apply(choice)
    return choice
  }

  // Each click says only what it changes. A whole list would choose the rest anew, in the person's
  // name: what a model or a preset selected, or what another tab has just unticked.
  turn = (/** @type {boolean} */ enabled) =>
    this.#wish(enabled ? '/ob on' : OFF, (choice) => (choice.enabled = enabled))

  tick = (/** @type {string} */ id, /** @type {boolean} */ ticked) =>
    this.#wish(`/ob ${ticked ? 'add' : 'remove'} ${id}`, ({ selected }) =>
      ticked ? selected.add(id) : selected.delete(id),
    )

  usePreset = (/** @type {DockState['presets'][number]} */ { name, ids }) =>
    this.#wish(`/ob select ${name}`, (choice) => (choice.selected = new Set(ids)))

  /** @param {Answer} [answer] */
  show(answer) {
    this.answer = answer
    this.dock.changed()
  }

  /** @param {Partial<Conversation['draft']>} fields */
  edit(fields) {
    const outcome = this.draft.outcome === 'sending' ? 'sending' : undefined
    this.draft = { ...this.draft, outcome, ...fields }
    this.picker.changed()
  }

  /**
   * Run a slash command as if it had been typed.
   * @param {string} line
   * @returns {Promise<Failure | undefined>}
   */
  async run(line) {
    const { commands } = this.ctx.remote
    const answer = await inTime((signal) => commands.execute(this.id, line, [], signal))
    const result = answer?.ok ? answer.value?.result : undefined
    return result?.kind === 'success' ? undefined : { refusal: result?.text }
  }

  /** @param {string} childSessionId */
  openChild(childSessionId) {
    const child = { parentSessionId: this.id, childSessionId, mode: 'continuable' }
    this.ctx.uiWorkspace.openSession(child)
  }

  /**
   * @param {string} line
   * @param {Wish['apply']} apply
   */
  #wish(line, apply) {
    this.#failure = this.answer = undefined
    this.#wishes.push({ line, apply })
    if (this.#wishes.length === 1) void this.#save()
    this.dock.changed()
  }

  /** One command goes at a time, so they arrive in the order of the clicks. */
  async #save() {
    /** @type {Failure | undefined} */
    let failure
    while (this.saving) {
      const wishes = [...this.#wishes]
      for (const { line } of wishes) failure = (await this.run(line)) ?? failure
      await this.dock.refresh()
      this.#wishes.splice(0, wishes.length)
    }
    this.#failure = failure && { ...failure, news: this.dock.news }
    this.dock.changed()
  }
}
