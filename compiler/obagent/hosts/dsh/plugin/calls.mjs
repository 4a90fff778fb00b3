// Judges every tool call, nested ones too. Hiding a tool is a courtesy; this is what refuses it.
import { checkResumable, originOf } from './child-id.mjs'
import { checkPaths } from './files.mjs'
import { Refusal } from './refusal.mjs'
import { MainAgent } from './subjects.mjs'
import { gatesOn, REPLY_TOOL } from './view.mjs'

/** @import { Call, Context, Fields } from './dsh.js' */
/** @import { Policy } from './policy.mjs' */
/** @import { Subject } from './subjects.mjs' */

/**
 * @param {Context} ctx
 * @param {Policy} policy
 */
export function checkCalls(ctx, policy) {
  /** @type {WeakSet<Call>} */
  const asked = new WeakSet()

  ctx.on(
    'tools/pre-execute',
    async (call, next) => {
      const decision = await next()
      const subject = policy.subjectOf(call.agent)
      const mayRun = decision.kind === 'allow' || decision.kind === 'ask'
      if (!mayRun || subject.verdict(call.name) !== 'ask') return decision
      check(subject, call) // Nobody is asked about a call that would be refused anyway.
      asked.add(call)
      const reasons = [`obagent: ${cite(subject, call.name, 'ask')}`, decision.reason]
      return { kind: 'ask', reason: reasons.filter(Boolean).join(' ') }
    },
    { prepend: true },
  )

  // Guards run after approval, and no other plugin can overrule one. Throwing refuses the call.
  ctx.tools.guard((call) => {
    const subject = policy.subjectOf(call.agent)
    check(subject, call)
    if (subject.verdict(call.name) === 'ask' && !asked.has(call)) {
      throw new Refusal(`\`${call.name}\` needs a person's approval, and nobody was asked`)
    }
    return undefined
  })
}

/**
 * @param {Subject} subject
 * @param {Call} call
 */
function check(subject, { name, arguments: args }) {
  if (subject.verdict(name) === 'deny') throw new Refusal(whyClosed(subject, name))
  if (name === REPLY_TOOL) checkRecipient(subject, args ?? {})
  checkPaths(subject, name, args ?? {})
}

/**
 * @param {Subject} subject
 * @param {string} tool
 */
function whyClosed(subject, tool) {
  if (!(subject instanceof MainAgent)) return `\`${tool}\` is not among this agent's tools`
  const gates = gatesOn(subject.plan, tool)
  if (gates.some(([, { action }]) => action === 'deny')) return cite(subject, tool, 'deny')
  const cause = subject.view.enabled ? 'no selected entry opens it' : 'the switch is off'
  const notes = gates.map(([, gate]) => (gate.action === 'select' ? gate.message : ''))
  return [`\`${tool}\` is closed: ${cause}.`, ...notes].filter(Boolean).join(' ')
}

/**
 * @param {Subject} subject
 * @param {string} tool
 * @param {'ask' | 'deny'} action
 */
function cite(subject, tool, action) {
  const gates = gatesOn(subject.plan, tool).filter(([, gate]) => gate.action === action)
  const verb = action === 'ask' ? 'asks before' : 'closes'
  const sentences = gates.flatMap(([name, { message }]) => [
    `the gate \`${name}\` ${verb} \`${tool}\`.`,
    message,
  ])
  return sentences.filter(Boolean).join(' ')
}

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
