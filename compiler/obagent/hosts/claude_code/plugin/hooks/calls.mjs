// The parts of a call that no hook sees, and what the hook and the shell prefix need to know of it.
import { FAILED, ask, hookEnvironment, judge, setup, typeOf, useOf } from './judge.mjs'
import { forEntry } from './offers.mjs'

/** @import { Engine, Fields, On } from './claude.js' */

const SHELLS = ['Bash', 'Monitor', 'PowerShell']
const SEARCHES = ['Glob', 'Grep']

/** @type {Record<string, {agent: string | null, child?: string, command?: string}>} */
const calls = {} // Those under way, by id.
/** @type {Map<string, Fields>} Each search under way, as the model asked for it. */
const searches = new Map()
/** @type {Map<string, string | undefined>} Who answers each call that the hook asked about. */
const asked = new Map()

/** @param {On} on */
export function watchCalls(on) {
  on('tool.call', async ($, e, next) => {
    const { tool, tool_use_id: id } = e
    calls[id] = { agent: await typeOf($, e) }
    const isWatched = setup.watched.includes(tool)
    try {
      if (isWatched) await publish($)
      if (SEARCHES.includes(tool)) searches.set(id, await useOf($, e, tool, e))
      if (tool === 'Grep') return await next({ ...e, '-n': true, head_limit: 0, offset: 0 })
      const result = await next(tool === 'Agent' ? forEntry(e) : e)
      return tool === 'Bash' && setup.prefix ? await withNotes($, e, result) : result
    } finally {
      // A person's no also ends the turn, and with it whatever this hook is waiting for.
      const outcome = asked.get(id) ? 'rejected' : 'unanswered'
      if (asked.has(id)) $.clock.after(0, () => tellOutcome($, id, outcome))
      searches.delete(id)
      for (const key of Object.keys(calls)) if (key.split(':')[0] === id) delete calls[key]
      if (isWatched) await publish($)
    }
  }).catch(() => ({ deny: FAILED }))

  on('tool.check', async ($, e, next) => {
    const { tool, input, tool_use_id: id } = e
    const theirs = await next(e)
    if (theirs.decision === 'ask' && theirs.reason?.includes('obagent: ')) asked.set(id, e.approver)
    if (!id || !SHELLS.includes(tool) || theirs.decision === 'deny') return theirs
    const isInline = !(id in calls) // A skill's own command, for which no hook runs.
    if (setup.prefix) {
      const command = await digest(input.command ?? '')
      calls[id] = { agent: await typeOf($, e), child: e.agentId, command }
      await publish($)
    }
    if (!isInline) return theirs
    const [{ verdict, reason }] = await judge($, e, [{ name: tool, input }])
    return verdict === 'allow' ? theirs : { decision: verdict, reason: `obagent: ${reason}` }
  }).catch(() => ({ decision: 'deny', reason: FAILED }))

  // Here a search's result is not yet saved to a file.
  on('tool.run', { tool: setup.asks ? /^/ : SEARCHES }, async ($, e, next) => {
    await tellOutcome($, e.tool_use_id, 'approved')
    const ran = await next(e)
    if (!SEARCHES.includes(e.tool) || ran.deny || ran.isError) return ran
    const use = searches.get(e.tool_use_id)
    return { result: await ask($, { type: 'found', use, result: ran.result }) }
  }).catch(() => ({ deny: FAILED }))

  // A skill's arguments and a scheduled prompt can mention a file too.
  on('prompt.mention', async ($, e, next) => {
    const read = { name: 'Read', input: { file_path: e.path } }
    const [{ verdict, reason }] = await judge($, e, [read])
    return verdict === 'allow' ? next(e) : { deny: `obagent: ${reason}` }
  }).catch(() => ({ deny: FAILED }))
}

/**
 * Tells the hook and the shell prefix, which inherit these, what the plugin is watching.
 * @param {Engine} $
 */
export async function publish($) {
  const prefix = setup.prefix && (await $.env.get('CLAUDE_CODE_SHELL_PREFIX'))
  if (setup.prefix && prefix !== setup.prefix) {
    await $.env.set('OBAGENT_SHELL_PREFIX', prefix ?? '')
    await $.env.set('CLAUDE_CODE_SHELL_PREFIX', setup.prefix)
  }
  const { CLAUDE_PID: process, CLAUDE_PROJECT_DIR: folder } = hookEnvironment
  await $.env.set('OBAGENT_PLUGIN', JSON.stringify({ process, state: setup.state, folder, calls }))
}

/**
 * Adds which rule a confined command ran into.
 * @param {Engine} $
 * @param {Fields} call
 * @param {Fields} result
 */
async function withNotes($, call, result) {
  if (result.deny) return result
  const use = await useOf($, call, call.tool, {})
  const notes = await ask($, { type: 'notes', use, output: result.text ?? '' })
  return notes ? { ...result, context: [...(result.context ?? []), notes] } : result
}

/**
 * @param {Engine} $
 * @param {string} id
 * @param {string} outcome
 */
async function tellOutcome($, id, outcome) {
  if (asked.delete(id)) await ask($, { type: 'ended', id, outcome })
}

/** @param {string} text */
async function digest(text) {
  const bytes = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, '0')).join('')
}
