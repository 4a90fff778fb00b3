// One of the host's answers, kept fresh while a component shows it.
import { React } from './dsh.js'

/** @import { Page } from './page.js' */

const POLL_MS = 2000

/** @template T */
export class Reading {
  /** @type {T | undefined} The latest answer. */
  value
  /** The latest request failed, so `value` may be out of date. */
  failed = false
  /** @type {Set<() => void>} */
  #listeners = new Set()
  #asked = 0
  #answered = 0
  #version = 0
  #text = ''

  /**
   * @param {Page} ctx
   * @param {string} route
   * @param {string} session
   */
  constructor(ctx, route, session) {
    this.url = new URL(`../${route}?${new URLSearchParams({ session })}`, import.meta.url)
    ctx.on('connection/reset', () => void (this.#listeners.size && this.refresh()))
  }

  /** Afterwards, `value` is no older than this call, or `failed` is set. */
  async refresh() {
    const turn = ++this.#asked
    const text = await fetch(this.url)
      .then((response) => (response.ok ? response.text() : ''))
      .catch(() => '')
    if (turn < this.#answered) return
    this.#answered = turn
    if (text === this.#text && this.failed === !text) return
    this.#text = text
    this.failed = !text
    if (text) this.value = JSON.parse(text)
    this.changed()
  }

  changed() {
    this.#version++
    for (const listener of this.#listeners) listener()
  }

  version = () => this.#version

  subscribe = (/** @type {() => void} */ listener) => {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }
}

/**
 * Render again whenever the reading changes.
 * @param {Reading<unknown>} reading
 * @param {{pulse?: unknown, poll?: boolean}} when Ask again when `pulse` changes. `poll` catches
 *   what leaves no trace in the conversation's log, such as an MCP server that connects late.
 */
export function useReading(reading, { pulse, poll = false }) {
  React.useSyncExternalStore(reading.subscribe, reading.version)
  const repeat = poll || reading.failed
  React.useEffect(() => {
    const refresh = () => void (document.hidden || reading.refresh())
    const timer = repeat ? setInterval(refresh, POLL_MS) : undefined
    void reading.refresh()
    window.addEventListener('focus', refresh)
    return () => {
      clearInterval(timer)
      window.removeEventListener('focus', refresh)
    }
  }, [reading, pulse, repeat])
}
