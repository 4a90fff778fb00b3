// Judges every tool call, nested ones too. Hiding a tool is a courtesy; this is what refuses it.
import { checkResumable, originOf } from './child-id.mjs'
import { Refusal } from './refusal.mjs'
import { savedResults } from './saved.mjs'
import { MainAgent } from './subjects.mjs'
import { gatesOn, REPLY_TOOL } from './view.mjs'

/** @import { Call, Context, Fields } from './dsh.js' */
/** @import { Decision } from './plan.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Subject } from './subjects.mjs' */

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function checkCalls(ctx, governor) {
  /** @type {WeakMap<Call, Decision>} */
  const decisions = new WeakMap()

  ctx.on(
    'tools/pre-execute',
    async (call, next) => {
      const others = await next()
      if (others.kind !== 'allow' && others.kind !== 'ask') return others
      const decision = await judge(governor.subjectOf(call.agent), call)
      // A person takes time to answer, so such a call is judged again.
      if (others.kind === 'allow' || decision.verdict !== 'allow') decisions.set(call, decision)
      if (decision.verdict === 'deny') throw new Refusal(decision.reason)
      if (decision.verdict === 'allow') return others
      const reasons = [`obagent: ${decision.reason}`, others.reason]
      return { kind: 'ask', reason: reasons.filter(Boolean).join(' ') }
    },
    { prepend: true },
  )

  // Another plugin can skip or overrule that listener, but not a guard. Throwing refuses the call.
  ctx.tools.guard((call) => {
    enforce(call, wholeTool(governor.subjectOf(call.agent), call))
    return undefined
  })

  // A guard can't wait for the judge. This can, and no tool runs but through it.
  ctx.on(
    'tools/execute',
    async (call, next) => {
      if (decisions.get(call)?.verdict !== 'allow') {
        enforce(call, await judge(governor.subjectOf(call.agent), call))
      }
      return next()
    },
    { prepend: true },
  )

  /**
   * @param {Call} call
   * @param {Decision} decision
   */
  function enforce(call, { verdict, reason }) {
    if (verdict === 'deny') throw new Refusal(reason)
    if (verdict === 'ask' && decisions.get(call)?.verdict !== 'ask') {
      throw new Refusal(`\`${call.name}\` needs a person's approval, and nobody was asked`)
    }
  }
}

/**
 * @param {Subject} subject
 * @param {Call} call
 * @returns {Promise<Decision>}
 */
function judge(subject, call) {
  const { caller, cwd } = subject
  const whole = wholeTool(subject, call)
  const saved = subject instanceof MainAgent ? [] : savedResults(subject)
  const { name: tool, arguments: args } = call
  return subject.governor.judge.ask('judge', {
    call: { caller, tool, arguments: args, cwd, whole, saved },
  })
}

/**
 * What follows from the session's selection, which only DSH's process knows.
 * @param {Subject} subject
 * @param {Call} call
 * @returns {Decision}
 */
function wholeTool(subject, { name, arguments: args }) {
  const verdict = subject.verdict(name)
  if (verdict === 'deny') return { verdict, reason: whyClosed(subject, name) }
  try {
    if (name === REPLY_TOOL) checkRecipient(subject, args ?? {})
  } catch (error) {
    if (error instanceof Refusal) return { verdict: 'deny', reason: error.reason }
    throw error
  }
  return { verdict, reason: verdict === 'ask' ? cite(subject, name, 'ask') : '' }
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
