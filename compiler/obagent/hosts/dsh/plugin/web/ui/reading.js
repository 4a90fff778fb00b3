// One of the host's answers, kept fresh while a component shows it.
import { React } from './dsh.js'

/** @import { Page } from './page.js' */

const POLL_MS = 2000
const PATIENCE_MS = 15_000

/**
 * The host's answer, or nothing if the request fails or hangs.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} ask
 * @returns {Promise<T | undefined>}
 */
export function inTime(ask) {
  const request = new AbortController()
  return new Promise((settle) => {
    const timer = setTimeout(() => {
      settle(undefined)
      request.abort()
    }, PATIENCE_MS)
    void ask(request.signal)
      .then(settle, () => settle(undefined))
      .finally(() => clearTimeout(timer))
  })
}

/** @template T */
export class Reading {
  /** @type {T | undefined} The latest answer. */
  value
  /** The latest request failed, so `value` may be out of date. */
  failed = false
  /** How often `value` or `failed` has changed. */
  news = 0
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
    const read = (/** @type {Response} */ response) => (response.ok ? response.text() : '')
    const text = (await inTime((signal) => fetch(this.url, { signal }).then(read))) ?? ''
    if (turn < this.#answered) return
    this.#answered = turn
    if (text === this.#text && this.failed === !text) return
    this.#text = text
    this.failed = !text
    if (text) this.value = JSON.parse(text)
    this.news++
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
