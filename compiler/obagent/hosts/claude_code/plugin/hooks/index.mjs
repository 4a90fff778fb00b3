// Does what only Claude Code's own process can: it defines the plan's subagents, hides closed tools,
// and sees what no hook is told. It approves nothing, and the hook refuses what it isn't watching.
// Claude Code reads this source before it loads it, and wants every use of `$` and `on` in one file.

/** @import { Engine, Fields, On, Setup } from './claude.js' */

const ANSWERED = 42
const OURS = 'obagent:'
const SHELLS = ['Bash', 'Monitor']
const SEARCHES = ['Glob', 'Grep']
const FAILED = "obagent: its plugin or its judge failed. Run `obagent host status`."

/** @type {Setup} */
let setup
/** @type {Fields} */
let hookEnvironment
/** @type {Record<string, {agent: string | null, child?: string, command?: string}>} */
const calls = {} // Those under way, by id.
/** @type {Map<string, Fields>} Each search under way, as the model asked for it. */
const searches = new Map()
/** @type {Map<string, string | undefined>} Who answers each call that the hook asked about. */
const asked = new Map()
/** @type {Map<string, Promise<any>>} */
const answers = new Map()
/** @type {Map<string, number>} When each child's turn began. */
const began = new Map()

/** @param {On} on */
export function register(on) {
  on('session.start', async ($, e, next) => {
    hookEnvironment = await $.process.hookEnv()
    setup = await ask($, { type: 'start', model: await $.session.model() })
    if (!setup) return next(e) // No plan governs this folder.
    shapeOffers(on)
    watchCalls(on)
    holdChildren(on)
    const subagents = Object.values(setup.subagents)
    await Promise.all(subagents.map((each) => $.agent.register(each?.definition)))
    await publish($)
    return next(e)
  })
}

/** @param {On} on */
function shapeOffers(on) {
  // The hook gives a shorter one. Where an organization manages Claude Code, only a hook can.
  if (setup.longPrompt) {
    on('prompt.compose', async (_, e, next) => {
      const ours = { id: 'obagent:plan', text: setup.longPrompt, scope: 'session' }
      return { sections: [...(await next(e)).sections, ours] }
    })
  }
  on('tool.offer', { for: 'list' }, async ($, e, next) =>
    (await isOpen($, e, e.tool)) ? next(e) : { isOffered: false },
  )
  on('agent.offer', (_, e, next) => {
    const isOffered = entryFor(e.agent) ? e.agent in setup.subagents : setup.ownChildren
    return isOffered ? next(e) : { isOffered }
  })
}

/** @param {On} on */
function watchCalls(on) {
  on('tool.call', async ($, e, next) => {
    const { tool, tool_use_id: id } = e
    calls[id] = { agent: await typeOf($, e) }
    try {
      await publish($)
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
      await publish($)
    }
  }).catch(() => ({ deny: FAILED }))

  on('tool.check', async ($, e, next) => {
    const { tool, input, tool_use_id: id } = e
    const theirs = await next(e)
    if (theirs.decision === 'ask' && theirs.reason?.includes('obagent: ')) asked.set(id, e.approver)
    if (!id || !SHELLS.includes(tool) || theirs.decision === 'deny') return theirs
    const isInline = !(id in calls) // A skill's own command, for which no hook runs.
    const command = await digest(input.command ?? '')
    calls[id] = { agent: await typeOf($, e), child: e.agentId, command }
    await publish($)
    if (!isInline) return theirs
    const [{ verdict, reason }] = await judge($, e, [{ name: tool, input }])
    return verdict === 'allow' ? theirs : { decision: verdict, reason: `obagent: ${reason}` }
  }).catch(() => ({ decision: 'deny', reason: FAILED }))

  // Here a search's result is not yet saved to a file.
  on('tool.run', async ($, e, next) => {
    await tellOutcome($, e.tool_use_id, 'approved')
    const ran = await next(e)
    if (!SEARCHES.includes(e.tool) || ran.deny || ran.isError) return ran
    const use = searches.get(e.tool_use_id)
    return { result: await ask($, { type: 'found', use, result: ran.result }) }
  }).catch(() => ({ deny: FAILED }))

  // A skill's arguments and a scheduled prompt can mention a file too.
  on('prompt.mention', async ($, e, next) => {
    const [{ verdict, reason }] = await judge($, e, [{ name: 'Read', input: { file_path: e.path } }])
    return verdict === 'allow' ? next(e) : { deny: `obagent: ${reason}` }
  }).catch(() => ({ deny: FAILED }))
}

/** @param {On} on */
function holdChildren(on) {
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
 * Whether the agent that an event is about may call a tool.
 * @param {Engine} $
 * @param {Fields} event
 * @param {string} tool
 */
async function isOpen($, event, tool) {
  const pool = (await $.tool.list()).map((/** @type {Fields} */ { name }) => name)
  const tools = pool.includes(tool) ? pool : [tool]
  return (await askOnce($, { type: 'tools', agent: await typeOf($, event), tools })).includes(tool)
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
  const isOver = now - (began.get(step.agentId) ?? now) > seconds * 1000
  return isOver ? `obagent: \`${agent}\` was stopped at its limit, timeoutSeconds: ${seconds}.` : null
}

/**
 * The entry that a type of agent means. It shadows an agent file of a like name.
 * @param {string} type
 */
function entryFor(type) {
  const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/^obagent:|[^a-z0-9]/g, '')
  const exact = setup.entries.find((id) => type === id || type === OURS + id)
  return exact ?? setup.entries.find((id) => plain(id) === plain(type))
}

/**
 * A call of `Agent`. For an entry, the caller doesn't choose the model or the effort.
 * @param {Fields} call
 */
function forEntry(call) {
  const id = entryFor(call.subagent_type ?? '')
  return id ? { ...call, subagent_type: OURS + id, model: undefined, effort: undefined } : call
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

/**
 * @param {Engine} $
 * @param {Fields} event
 * @param {Fields[]} made
 */
async function judge($, event, made) {
  const uses = await Promise.all(made.map(({ name, input }) => useOf($, event, name, input)))
  return ask($, { type: 'judge', uses })
}

/**
 * The type of the agent that an event is about, or null for the main agent.
 * @param {Engine} $
 * @param {Fields} event
 * @returns {Promise<string | null>}
 */
async function typeOf($, { agentId, subagentType }) {
  if (!agentId) return null
  return subagentType ?? (await infoOn($, agentId))?.type ?? ''
}

/**
 * @param {Engine} $
 * @param {string} id
 */
async function infoOn($, id) {
  return (await $.agent.list()).find((/** @type {Fields} */ agent) => agent.id === id)
}

/**
 * A call, as a hook would be told of it.
 * @param {Engine} $
 * @param {Fields} event
 * @param {string} tool
 * @param {Fields} input
 */
async function useOf($, event, tool, input) {
  return {
    session_id: await $.session.id(),
    cwd: (await infoOn($, event.agentId))?.cwd ?? (await $.session.cwd()),
    agent_id: event.agentId,
    agent_type: await typeOf($, event),
    tool_name: tool,
    tool_input: input,
    tool_use_id: event.tool_use_id,
  }
}

/**
 * Tells the hook and the shell prefix, which inherit these, what the plugin is watching.
 * @param {Engine} $
 */
async function publish($) {
  const prefix = await $.env.get('CLAUDE_CODE_SHELL_PREFIX')
  if (setup.prefix && prefix !== setup.prefix) {
    await $.env.set('OBAGENT_SHELL_PREFIX', prefix ?? '')
    await $.env.set('CLAUDE_CODE_SHELL_PREFIX', setup.prefix)
  }
  const { CLAUDE_PID: process, CLAUDE_PROJECT_DIR: folder } = hookEnvironment
  await $.env.set('OBAGENT_PLUGIN', JSON.stringify({ process, state: setup.state, folder, calls }))
}

/**
 * @param {Engine} $
 * @param {Fields} request
 */
async function ask($, request) {
  const options = { env: hookEnvironment, stdin: JSON.stringify(request, wellFormed) }
  const done = await $.process.run([`${$.plugin.root}/../ask`, 'plugin'], options)
  if (done.exitCode !== ANSWERED) throw new Error(done.stderr)
  return JSON.parse(done.stdout)
}

/**
 * @param {Engine} $
 * @param {Fields} request
 */
function askOnce($, request) {
  const key = JSON.stringify(request)
  const answer = answers.get(key) ?? ask($, request)
  answers.set(key, answer)
  answer.catch(() => answers.delete(key))
  return answer
}

/**
 * Output can hold half a surrogate pair, which is no JSON to the judge.
 * @param {string} _
 * @param {unknown} value
 */
const wellFormed = (_, value) =>
  typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\uFFFD') : value

/** @param {string} text */
async function digest(text) {
  const bytes = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, '0')).join('')
}
