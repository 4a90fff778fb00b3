// The verdict on a tool whatever its arguments. It follows from the session's selection and its
// model-made entries, which only DSH's process knows.
import { checkResumable, originOf } from './child-id.mjs'
import { Refusal } from './refusal.mjs'
import { EntryAgent, MainAgent } from './subjects.mjs'
import { gatesOn, REPLY_TOOL } from './view.mjs'

/** @import { Call, Fields } from './dsh.js' */
/** @import { Decision, Gate } from './plan.js' */
/** @import { Subject } from './subjects.mjs' */

/**
 * @param {Subject} subject
 * @param {Call} call
 * @returns {Decision}
 */
export function wholeTool(subject, { name, arguments: args }) {
  const verdict = subject.verdict(name)
  if (verdict === 'deny') return closed(subject, name)
  try {
    if (name === REPLY_TOOL) checkRecipient(subject, args ?? {})
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    return { verdict: 'deny', rules: ['session'], reason: error.reason }
  }
  return verdict === 'ask' ? citing(subject, name, 'ask') : { verdict, rules: [], reason: '' }
}

/**
 * @param {Subject} subject
 * @param {string} tool
 * @returns {Decision}
 */
function closed(subject, tool) {
  const gates = gatesOn(subject.plan, tool, subject.name)
  if (!(subject instanceof MainAgent)) {
    const isPlanned = subject instanceof EntryAgent && subject.name === subject.id
    const rules = keysOf(gates, isPlanned ? `entries.${subject.id}` : 'allowlists')
    return { verdict: 'deny', rules, reason: `\`${tool}\` is not among this agent's tools` }
  }
  if (gates.some(([, { action }]) => action === 'deny')) return citing(subject, tool, 'deny')
  const cause = subject.view.enabled ? 'no selected entry opens it' : 'the switch is off'
  const waiting = gates.filter(([, { action }]) => action === 'select')
  const sentences = [`\`${tool}\` is closed: ${cause}.`, ...waiting.map(([, g]) => g.message)]
  const reason = sentences.filter(Boolean).join(' ')
  return { verdict: 'deny', rules: keysOf(waiting, 'session'), reason }
}

/**
 * @param {Subject} subject
 * @param {string} tool
 * @param {'ask' | 'deny'} verdict
 * @returns {Decision}
 */
function citing(subject, tool, verdict) {
  const gates = gatesOn(subject.plan, tool).filter(([, gate]) => gate.action === verdict)
  const verb = verdict === 'ask' ? 'asks before' : 'closes'
  const sentences = gates.flatMap(([name, { message }]) => [
    `the gate \`${name}\` ${verb} \`${tool}\`.`,
    message,
  ])
  return { verdict, rules: keysOf(gates, 'session'), reason: sentences.filter(Boolean).join(' ') }
}

/**
 * @param {[string, Gate][]} gates
 * @param {string} otherwise
 */
const keysOf = (gates, otherwise) =>
  gates.length ? gates.map(([name]) => `gates.${name}`) : [otherwise]

/**
 * @param {Subject} subject
 * @param {Fields} args `target` is the recipient in the tool of DSH's agent teams.
 */
function checkRecipient(subject, { agent_id: recipient, target }) {
  const { plan, parentId } = subject
  if (parentId) {
    if ((recipient ?? parentId) === parentId && (target ?? 'lead') === 'lead') return
    throw new Refusal(`a child may write to its parent only, which is ${parentId}`)
  }
  // A message gives a child new work, so it takes the right to start such a child.
  const origin = originOf(recipient)
  const open = (/** @type {string} */ tool) => subject.verdict(tool) !== 'deny'
  if (origin) {
    checkResumable(plan, origin)
    const { kind, opens } = plan.entries[origin.id]
    // A person starts a role without selecting it.
    if (kind !== 'role' && !opens.some(open)) {
      throw new Refusal(`that agent can't be given more work: \`${origin.id}\` is not selected`)
    }
    if (!target) return // Each tool ignores the other's argument, so both must pass.
  }
  if (plan.hostChildren.startedBy.some((tool) => subject.hostTools.has(tool) && open(tool))) return
  throw new Refusal("no selected entry has an agent with that id, or opens DSH's own children")
}
