// An entry's four limits. Each one ends with a reason that the parent can read.
import { originOf } from './child-id.mjs'
import { EntryAgent, MainAgent } from './subjects.mjs'
import { lookUp } from './view.mjs'

/** @import { Block, Context, Message } from './dsh.js' */
/** @import { Limits } from './plan.js' */
/** @import { Governor } from './governor.mjs' */

/** Messages that renew a budget. Notices from the agent's own jobs don't. */
const FROM_OUTSIDE = ['user', 'agent-message']
/** How many blocks of DSH's own open each kind of message from a child. */
const HEADINGS = { 'agent-message': 1, 'subagent-settled': 2 }

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function holdToLimits(ctx, governor) {
  governor.onAgent((subject) => {
    if (subject instanceof EntryAgent) limit(subject)
    if (!(subject instanceof MainAgent)) return
    subject.agent.ctx.on('agent/pre-step', async (_, next) => {
      const step = await next()
      const messages = step.messages?.map((message) => received(subject, message))
      return messages ? { ...step, messages } : step
    })
  })
  ctx.on('subagent/end', ({ id, stopReason }) => {
    if (stopReason === 'completed') governor.stopReasons.delete(id)
  })
}

/** @param {EntryAgent} subject */
function limit({ agent, id, child, parentId, governor }) {
  const { maxTurns = Infinity, timeoutSeconds, maxTokens } = child.limits ?? {}
  const allowedTime = (timeoutSeconds ?? Infinity) * 1000
  let requests = 0
  let timeLeft = allowedTime
  /** @type {{handle: NodeJS.Timeout, since: number} | undefined} */
  let timer

  const report = (/** @type {string} */ reason) =>
    parentId ? governor.stopReasons.set(agent.id, reason) : console.error(`obagent: ${reason}`)
  const reached = (/** @type {keyof Limits} */ name) =>
    `\`${id}\` was stopped at its limit, ${name}: ${child.limits?.[name]}.`
  const stop = (/** @type {keyof Limits} */ name) => {
    report(reached(name))
    agent.cancel({ kind: 'hook', reason: `obagent: ${reached(name)}` })
  }
  const pause = () => {
    if (timer) timeLeft -= performance.now() - timer.since
    clearTimeout(timer?.handle)
    timer = undefined
  }

  agent.ctx.on(
    'agent/pre-step',
    async ({ messages }, next) => {
      pause()
      if (messages.some(({ source }) => FROM_OUTSIDE.includes(source.kind))) {
        requests = 0
        timeLeft = allowedTime
      }
      if (++requests > maxTurns || timeLeft <= 0) {
        stop(requests > maxTurns ? 'maxTurns' : 'timeoutSeconds')
        return { kind: 'reject' }
      }
      if (timeoutSeconds) {
        timer = { handle: setTimeout(stop, timeLeft, 'timeoutSeconds'), since: performance.now() }
      }
      return next()
    },
    { prepend: true },
  )
  agent.ctx.on('agent/status', ({ status }) => void (status === 'idle' && pause()))
  agent.ctx.effect(() => pause)
  // DSH prints a root's error, but tells a parent only that there was one.
  if (parentId) {
    agent.ctx.on('agent/error', ({ error }) => report(`\`${id}\` failed: ${error.message}`))
  }

  if (!maxTokens) return
  // Set on each request: DSH forgets a child's own option when it resumes.
  agent.ctx.on(
    'agent/request',
    async (_, next) => {
      const config = await next()
      return { ...config, maxTokens: Math.min(maxTokens, config.maxTokens ?? Infinity) }
    },
    { prepend: true },
  )
  agent.ctx.on('session/event', (session, { type, data }) => {
    const cutShort = type === 'turn/end' && data.reason?.kind === 'max-tokens'
    if (cutShort && session === agent.session) report(reached('maxTokens'))
  })
}

/**
 * A message as the parent gets it: a child's text within its limit, and why the child stopped.
 * @param {MainAgent} parent
 * @param {Message} message
 * @returns {Message}
 */
function received({ plan, governor: { stopReasons } }, message) {
  const { kind, senderSessionId: sender = '' } = message.source
  const origin = originOf(sender)
  const start = lookUp(HEADINGS, kind)
  if (!origin || !start) return message
  const limits = lookUp(plan.entries, origin.id)?.child?.limits
  const texts = [clip(textOf(message.content.slice(start)), limits)]
  if (kind === 'subagent-settled' && stopReasons.has(sender)) {
    texts.push(`obagent: ${stopReasons.get(sender)}`)
    stopReasons.delete(sender)
  }
  const body = texts.filter(Boolean).map((text) => ({ type: 'text', text }))
  return { ...message, content: [...message.content.slice(0, start), ...body] }
}

/** @param {Block[]} blocks */
export const textOf = (blocks) =>
  blocks.flatMap(({ type, text }) => (type === 'text' ? text : [])).join('\n')

/**
 * @param {string} text
 * @param {Limits} [limits]
 */
export function clip(text, { maxOutputBytes = Infinity } = {}) {
  const size = Buffer.byteLength(text)
  if (size <= maxOutputBytes) return text
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxOutputBytes))
  const note = `obagent: ${size} bytes were cut to the limit, maxOutputBytes: ${maxOutputBytes}.`
  return `${text.slice(0, read)}\n[${note}]`
}
