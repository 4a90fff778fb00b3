// What `agent_list` tells a model. Of another session's entries it learns only how many there are:
// even an id is text that a model chose.
import { places } from './ceiling.mjs'

/** @import { MainAgent } from '../subjects.mjs' */
/** @import { Row } from './types.js' */

/** @param {MainAgent} subject */
export function listing(subject) {
  const rows = subject.authored.list()
  const own = rows.filter(({ id, held }) => held || subject.authored.whyLost(id))
  const others = rows.length - own.length
  const planned = Object.keys(subject.setting.plan.entries)
  const selected = new Set(subject.view.selected)
  const line = (/** @type {string} */ id, /** @type {string} */ facts) =>
    `- ${id} (${selected.has(id) ? 'selected' : 'not selected'}): ${facts}`
  return [
    'In the plan, made by people:',
    ...planned.map((id) => line(id, toolsOf(subject, id))),
    `Made by models:${rows.length ? '' : ' none'}`,
    ...own.map((row) => line(row.id, about(subject, row))),
    ...(others ? [`- ${others} from other sessions, which only a person can see and select`] : []),
    terms(subject),
  ].join('\n')
}

/**
 * @param {MainAgent} subject
 * @param {Row} row
 */
function about(subject, { id, entry, session }) {
  const lost = subject.authored.whyLost(id)
  if (lost) return `unavailable: ${lost}`
  const writer = session === subject.agent.id ? 'you' : 'a model in another session'
  const capabilities = entry?.child?.requires?.join(', ') || 'none'
  return `${toolsOf(subject, id)}; capabilities: ${capabilities}; written by ${writer}`
}

/**
 * @param {MainAgent} subject
 * @param {string} id
 */
function toolsOf({ plan, view }, id) {
  const why = view.unavailable(id)
  return why ? `unavailable: ${why}` : plan.entries[id].opens.join(', ') || 'a person starts it'
}

/**
 * What would be accepted.
 * @param {MainAgent} subject
 */
export function terms({ authored, setting: { plan } }) {
  const { capabilities, maxEntries, maxLengths, scope } = plan.authoring
  const left = Math.max(0, maxEntries - places(plan, authored.store.heads()).size)
  const granted = Object.entries(capabilities).map(
    ([name, tools]) => `${name} (${tools.join(', ')})`,
  )
  const lengths = Object.entries(maxLengths).map(([key, most]) => `${key} ${most}`)
  return [
    `Capabilities that you may ask for: ${granted.join('; ') || 'none, so give []'}.`,
    `Most characters: ${lengths.join(', ')}.`,
    'An id must be new, must not be a built-in or a preset, and must not end in _session.',
    `Quota left: ${left} of ${maxEntries}.${left ? '' : ' Only a person can remove an agent.'}`,
    scope === 'all'
      ? "A change to one of the plan's subagents is saved as a proposal for a person."
      : "The plan's entries can't be changed.",
  ].join('\n')
}
