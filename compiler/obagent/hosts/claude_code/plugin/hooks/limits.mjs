// Holds each agent to its models, and an entry's child to its limits.
import { FAILED, ask, askOnce, judge, setup, typeOf } from './judge.mjs'
import { isOpen } from './offers.mjs'

/** @import { Engine, Fields, On } from './claude.js' */

/** @type {Map<string, number>} When each child's turn began. */
const began = new Map()

/** @param {On} on */
export function holdToLimits(on) {
  on('agent.spawn', (_, e, next) => {
    // A teammate may be a process of its own, in which it would pass for a main agent.
    if (e.isTeammate) return { deny: 'obagent: no teammates. Leave `name` and `team_name` out.' }
    const model = setup.subagents[e.subagentType]?.definition.model
    const pinned = { ...e, model: model === 'inherit' ? undefined : model }
    return next(model && !e.resume ? pinned : e)
  }).catch(() => ({ deny: FAILED }))

  on('turn.step', async function* ($, e, next) {
    const reason = await whyStop($, e).catch(() => FAILED)
    if (reason) {
      yield { kind: 'text', index: 0, text: reason }
      yield { kind: 'stop', stopReason: 'end_turn', usage: null }
      const { turnId, index } = e
      return { turnId, index, answer: reason, toolUses: [], stopReason: 'end_turn', usage: null }
    }
    const step = yield* next(e)
    // Claude Code refuses a hidden tool before any hook can log the call.
    const hidden = []
    for (const use of step.toolUses) if (!(await isOpen($, e, use.name))) hidden.push(use)
    if (hidden.length) await judge($, e, hidden)
    return step
  })

  on('agent.report', async ($, e, next) => {
    const ended = { type: 'reported', agent: e.subagentType, child: e.agentId }
    if (setup.prefix) await ask($, ended).catch(() => {})
    const report = await next(e)
    const most = setup.subagents[e.subagentType]?.limits.maxOutputBytes ?? Infinity
    const bytes = new TextEncoder().encode(report.text ?? '')
    if (bytes.length <= most) return report
    const text = new TextDecoder().decode(bytes.slice(0, most)).replace(/\uFFFD$/, '')
    const note = `obagent: ${bytes.length} bytes were cut to the limit, maxOutputBytes: ${most}.`
    return { ...report, text: `${text}\n[${note}]` }
  })
}

/**
 * Why this request must not go to the model, if it must not.
 * @param {Engine} $
 * @param {Fields} step
 */
async function whyStop($, step) {
  const agent = await typeOf($, step)
  // Asked anew in each turn, so that a judge that has started again learns of the plugin.
  const question = { type: 'model', agent, model: step.model }
  const { verdict, reason } = await (step.index || agent ? askOnce($, question) : ask($, question))
  if (verdict !== 'allow') return `obagent: ${reason}`
  const seconds = setup.subagents[agent ?? '']?.limits.timeoutSeconds
  if (!seconds) return null
  const now = await $.clock.now()
  if (step.index === 0) began.set(step.agentId, now)
  if (now - (began.get(step.agentId) ?? now) <= seconds * 1000) return null
  return `obagent: \`${agent}\` was stopped at its limit, timeoutSeconds: ${seconds}.`
}
