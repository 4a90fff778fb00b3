// Does what only Claude Code's own process can: it defines the plan's subagents, hides closed tools,
// and sees what no hook is told. It approves nothing, and the hook refuses what it isn't watching.
// Claude Code reads this source before it loads it, and wants every use of `$` and `on` in one file.

/** @import { Engine, Fields, On, Setup } from './claude.js' */

const ANSWERED = 42
const OURS = 'obagent:'
const SHELLS = ['Bash', 'Monitor']
const FAILED = "obagent: its plugin or its judge failed. Run `obagent host status`."

/** @type {Setup} */
let setup
/** @type {Fields} */
let hookEnvironment
/** @type {Record<string, {agent: string | null, command?: string}>} Calls under way, by id. */
const calls = {}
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
  on('prompt.compose', async (_, e, next) => {
    const { sections } = await next(e)
    const ours = { id: 'obagent:plan', text: setup.prompt, scope: 'session' }
    return { sections: setup.prompt ? [...sections, ours] : sections }
  })
  // A call to a hidden tool goes on to the hook, which gives the reason and logs it.
  on('tool.offer', { for: 'list' }, async ($, e, next) => {
    const pool = (await $.tool.list()).map((/** @type {Fields} */ tool) => tool.name)
    const tools = pool.includes(e.tool) ? pool : [e.tool]
    const open = await askOnce($, { type: 'tools', agent: await typeOf($, e), tools })
    return open.includes(e.tool) ? next(e) : { isOffered: false }
  })
  on('agent.offer', (_, e, next) => {
    const isOpen = entryFor(e.agent) ? e.agent in setup.subagents : setup.ownChildren
    return isOpen ? next(e) : { isOffered: false }
  })
}

/** @param {On} on */
function watchCalls(on) {
  on('tool.call', async ($, e, next) => {
    const { tool, tool_use_id: id } = e
    calls[id] = { agent: await typeOf($, e) }
    try {
      await publish($)
      if (tool === 'Agent') return await next(forEntry(e))
      if (tool === 'SendMessage' && !(await isOwnChild($, e.to))) {
        return { deny: 'obagent: messages go only to a child of this session that takes follow-ups.' }
      }
      if (tool !== 'Grep' && tool !== 'Glob') return await next(e)
      searches.set(id, await useOf($, e, tool, e))
      return await next(tool === 'Glob' ? e : { ...e, '-n': true, head_limit: 0, offset: 0 })
    } finally {
      searches.delete(id)
      for (const key of Object.keys(calls)) if (key.startsWith(id)) delete calls[key]
      await publish($)
    }
  }).catch(() => ({ deny: FAILED }))

  // Here the result is not yet saved to a file.
  on('tool.run', { tool: /^(Glob|Grep)$/ }, async ($, e, next) => {
    const found = await next(e)
    if (found.deny || found.isError) return found
    const use = searches.get(e.tool_use_id)
    return { result: await ask($, { type: 'found', use, result: found.result }) }
  }).catch(() => ({ deny: FAILED }))

  on('tool.check', async ($, e, next) => {
    const { tool, input, tool_use_id: id } = e
    if (!id || !SHELLS.includes(tool)) return next(e)
    const isInline = !(id in calls) // A skill's own command, for which no hook runs.
    calls[id] = { agent: await typeOf($, e), command: await digest(input.command ?? '') }
    await publish($)
    if (!isInline) return next(e)
    const { verdict, reason } = await ask($, { type: 'judge', use: await useOf($, e, tool, input) })
    const theirs = await next(e)
    if (verdict === 'allow' || theirs.decision === 'deny') return theirs
    return { decision: verdict, reason: `obagent: ${reason}` }
  }).catch(() => ({ decision: 'deny', reason: FAILED }))

  // A skill's arguments and a scheduled prompt can mention a file too.
  on('prompt.mention', async ($, e, next) => {
    const use = await useOf($, e, 'Read', { file_path: e.path })
    const { verdict, reason } = await ask($, { type: 'judge', use })
    return verdict === 'allow' ? next(e) : { deny: `obagent: ${reason}` }
  }).catch(() => ({ deny: FAILED }))
}

/** @type {Map<string, Fields>} Each search under way, as the model asked for it. */
const searches = new Map()

/** @param {On} on */
function holdChildren(on) {
  on('agent.spawn', (_, e, next) => {
    // A teammate may be a process of its own, in which it would pass for a main agent.
    if (e.isTeammate) return { deny: 'obagent: no teammates. Leave `name` and `team_name` out.' }
    const model = setup.subagents[e.subagentType]?.definition.model
    return next(model && !e.resume ? { ...e, model: model === 'inherit' ? undefined : model } : e)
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
    // Claude Code refuses a tool that is not on a child's list before any hook can log the call.
    const listed = setup.subagents[(await typeOf($, e)) ?? '']?.definition.tools
    for (const { name, input } of listed ? step.toolUses : []) {
      if (!listed?.includes(name)) await ask($, { type: 'judge', use: await useOf($, e, name, input) })
    }
    return step
  })

  on('agent.report', async (_, e, next) => {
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
  const { verdict, reason } = await askOnce($, { type: 'model', agent, model: step.model })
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
  const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/^obagent:|[\s_-]/g, '')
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
 * `SendMessage` also reaches other sessions, which another plan or none may govern.
 * @param {Engine} $
 * @param {string} to
 */
async function isOwnChild($, to) {
  /** @type {Fields[]} */
  const named = (await $.agent.list()).filter((/** @type {Fields} */ a) => a.id === to || a.name === to)
  const resumes = (/** @type {Fields} */ { type }) => setup.subagents[type]?.resumes ?? setup.ownChildren
  return named.length > 0 && named.every(resumes)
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
  const options = { env: hookEnvironment, stdin: JSON.stringify(request) }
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

/** @param {string} text */
async function digest(text) {
  const bytes = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, '0')).join('')
}
