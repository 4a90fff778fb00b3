// Judges every tool call, nested ones too. Hiding a tool is a courtesy; this is what refuses it.
import { textOf } from './limits.mjs'
import { Refusal } from './refusal.mjs'
import { savedResults } from './saved.mjs'
import { MainAgent } from './subjects.mjs'
import { sentEarlier } from './terminals.mjs'
import { wholeTool } from './whole-tools.mjs'

/** @import { Call, Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Decision } from './plan.js' */

const NOBODY_IS_ASKED =
  'Nobody is asked under Full access, so this is refused. A person can switch the session to a ' +
  'mode that asks.'
const NOT_APPROVED = /^Error: (the user rejected tool|tool "\S+" requires approval)/

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function checkCalls(ctx, governor) {
  const { decisions } = governor
  /** @type {WeakSet<Call>} Those that a person is asked about, for obagent or another plugin. */
  const delayed = new WeakSet()

  ctx.on(
    'tools/pre-execute',
    async (call, next) => {
      const others = await next()
      if (others.kind !== 'allow' && others.kind !== 'ask') return others
      const { verdict, reason } = await judge(call)
      if (verdict === 'deny') throw new Refusal(reason)
      if (others.kind === 'ask') delayed.add(call)
      if (verdict === 'allow') return others
      const { session } = governor.subjectOf(call.agent).agent
      // DSH would say that the user rejected it.
      if (ctx.get('approval')?.effectivePolicy(session) === 'never') {
        throw new Refusal(`${reason} ${NOBODY_IS_ASKED}`)
      }
      delayed.add(call)
      return { kind: 'ask', reason: `obagent: ${reason} ${others.reason ?? ''}`.trim() }
    },
    { prepend: true },
  )

  // Another plugin can skip or overrule that listener, but not a guard. Throwing refuses the call.
  ctx.tools.guard((call) => {
    const whole = wholeTool(governor.subjectOf(call.agent), call)
    const known = decisions.get(call)
    const refusal = [known, whole].find((decision) => decision?.verdict === 'deny')
    if (refusal) throw new Refusal(refusal.reason)
    return undefined
  })

  // A guard can't wait for the judge. This can, and no tool runs but through it.
  ctx.on(
    'tools/execute',
    async (call, next) => {
      const before = decisions.get(call)
      if (before?.verdict === 'allow' && !delayed.has(call)) return next()
      const { verdict, rules, reason } = await judge(call, before ? 'judge-again' : 'judge')
      if (verdict === 'deny') throw new Refusal(reason)
      if (rules.some((rule) => !delayed.has(call) || !before?.rules.includes(rule))) {
        throw new Refusal(`\`${call.name}\` needs a person's approval, and nobody was asked`)
      }
      return next()
    },
    { prepend: true },
  )

  // Where a call was not approved, DSH's answer does not say which rule asked.
  ctx.on('tools/post-execute', async (call, result, next) => {
    const [decision, asked] = [await next(), decisions.get(call)]
    if (asked?.verdict !== 'ask' || decision.kind !== 'accept' || 'value' in decision) return decision
    if (!result.isError || !NOT_APPROVED.test(textOf(result.content))) return decision
    const why = { type: 'text', text: `\nobagent: ${asked.reason} Report that you need it.` }
    return { ...decision, content: [...(decision.content ?? result.content), why] }
  })

  ctx.on('tools/result', (call, { content }) => {
    if (decisions.get(call)?.verdict !== 'ask') return
    const outcome = textOf(content).includes('the user rejected tool') ? 'rejected' : 'unanswered'
    const logged = governor.judge.ask('ended', { id: idOf(call), outcome })
    logged.catch((error) => ctx.logger.warn(error))
  })

  /**
   * @param {Call} call
   * @returns {Promise<Decision>}
   */
  async function judge(call, request = 'judge') {
    const subject = governor.subjectOf(call.agent)
    const decision = await governor.judge.ask(request, {
      call: {
        id: idOf(call),
        caller: subject.caller,
        tool: call.name,
        arguments: call.arguments,
        cwd: subject.cwd,
        whole: wholeTool(subject, call),
        saved: subject instanceof MainAgent ? [] : savedResults(subject),
        earlier: sentEarlier(call),
        blind: call.name === 'web_fetch' && !fetchesItself(ctx),
      },
    })
    decisions.set(call, decision)
    return decision
  }
}

/** @param {Call} call */
const idOf = ({ agent, callId }) => `${agent?.id} ${callId}`

/**
 * Only DSH's `http` provider is known to follow no redirect to another site.
 * @param {Context} ctx
 */
function fetchesItself(ctx) {
  const web = ctx.get('web')
  const chosen = web?.config.fetchProvider.get() ?? web?.fetchProviderEnv
  const usable = [...(web?.fetchProviders.values() ?? [])].filter((each) => each.available())
  return (chosen ? [chosen] : usable.map(({ id }) => id)).every((id) => id === 'http')
}
