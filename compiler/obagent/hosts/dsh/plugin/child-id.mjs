// A child's id names its entry, its mode and the entry's digest. DSH keeps the id, so a child
// needs no record of ours to resume, and can't resume under an entry that has changed.
import { randomUUID } from 'node:crypto'
import { Refusal } from './refusal.mjs'
import { lookUp } from './view.mjs'

/** @import { Mode, Plan } from './plan.js' */
/** @typedef {{id: string, mode: Mode, digest: string}} Origin */

const PATTERN = /^ob-(\w+)-(once|session)-([0-9a-f]{16})-/

/**
 * @param {Plan} plan
 * @param {string} id
 * @param {Mode} mode
 */
export function newChildId(plan, id, mode) {
  const word = mode === 'one-shot' ? 'once' : 'session'
  return `ob-${id}-${word}-${plan.entries[id].digest.slice(0, 16)}-${randomUUID()}`
}

/**
 * @param {unknown} childId
 * @returns {Origin | undefined} Nothing for a child that DSH started itself.
 */
export function originOf(childId) {
  const [, id, word, digest] = PATTERN.exec(String(childId)) ?? []
  return id ? { id, mode: word === 'once' ? 'one-shot' : 'continuable', digest } : undefined
}

/**
 * @param {Plan} plan
 * @param {Origin} origin
 */
export function checkResumable(plan, { id, mode, digest }) {
  if (mode === 'one-shot') throw new Refusal('that was a one-shot agent. Start a new one')
  const entry = lookUp(plan.entries, id)
  if (!entry) throw new Refusal(`\`${id}\` has left the plan, so that agent can't go on`)
  if (!entry.digest.startsWith(digest)) {
    throw new Refusal(`\`${id}\` has changed since that agent started. Start a new one`)
  }
}
