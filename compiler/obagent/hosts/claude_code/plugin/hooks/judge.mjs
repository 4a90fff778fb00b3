// Asks the judge, through the same script as the hook.

/** @import { Engine, Fields, Setup } from './claude.js' */

const ANSWERED = 42
export const FAILED = 'obagent: its plugin or its judge failed. Run `obagent host status`.'

/** @type {Setup} */
export let setup
/** @type {Fields} */
export let hookEnvironment
/** @type {Map<string, Promise<any>>} */
const answers = new Map()

/**
 * Learns what the plan gives this session. Says whether any plan governs its folder.
 * @param {Engine} $
 */
export async function start($) {
  hookEnvironment = await $.process.hookEnv()
  setup = await ask($, { type: 'start', model: await $.session.model() })
  return Boolean(setup)
}

/**
 * @param {Engine} $
 * @param {Fields} request
 */
export async function ask($, request) {
  const options = { env: hookEnvironment, stdin: JSON.stringify(request, wellFormed) }
  const done = await $.process.run([`${$.plugin.root}/../ask`, 'plugin'], options)
  if (done.exitCode !== ANSWERED) throw new Error(done.stderr)
  return JSON.parse(done.stdout)
}

/**
 * @param {Engine} $
 * @param {Fields} request
 */
export function askOnce($, request) {
  const key = JSON.stringify(request)
  const answer = answers.get(key) ?? ask($, request)
  answers.set(key, answer)
  answer.catch(() => answers.delete(key))
  return answer
}

/**
 * @param {Engine} $
 * @param {Fields} event
 * @param {Fields[]} made
 */
export async function judge($, event, made) {
  const uses = await Promise.all(made.map(({ name, input }) => useOf($, event, name, input)))
  return ask($, { type: 'judge', uses })
}

/**
 * A call, as a hook would be told of it.
 * @param {Engine} $
 * @param {Fields} event
 * @param {string} tool
 * @param {Fields} input
 */
export async function useOf($, event, tool, input) {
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
 * The type of the agent that an event is about, or null for the main agent.
 * @param {Engine} $
 * @param {Fields} event
 * @returns {Promise<string | null>}
 */
export async function typeOf($, { agentId, subagentType }) {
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
 * Output can hold half a surrogate pair, which is no JSON to the judge.
 * @param {string} _
 * @param {unknown} value
 */
const wellFormed = (_, value) =>
  typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\uFFFD') : value
