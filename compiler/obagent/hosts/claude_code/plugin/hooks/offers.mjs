// What each agent is shown: its prompt, its tools, and the agents that it can start.
import { askOnce, setup, typeOf } from './judge.mjs'

/** @import { Engine, Fields, On } from './claude.js' */

const OURS = 'obagent:'

/** @type {Map<string, boolean>} By agent and tool. */
const openTools = new Map()
/** @type {Promise<string[]> | undefined} The tools at the start, to ask about all at once. */
let pool

/** @param {On} on */
export function shapeOffers(on) {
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

/**
 * Whether the agent that an event is about may call a tool.
 * @param {Engine} $
 * @param {Fields} event
 * @param {string} tool
 */
export async function isOpen($, event, tool) {
  const agent = await typeOf($, event)
  const key = (/** @type {string} */ name) => JSON.stringify([agent, name])
  if (!openTools.has(key(tool))) {
    pool ??= $.tool.list().then((/** @type {Fields[]} */ all) => all.map(({ name }) => name))
    const known = await pool
    const tools = known?.includes(tool) ? known : [tool]
    const open = await askOnce($, { type: 'tools', agent, tools })
    for (const name of tools) openTools.set(key(name), open.includes(name))
  }
  return openTools.get(key(tool))
}

/**
 * A call of `Agent`. For an entry, the caller doesn't choose the model or the effort.
 * @param {Fields} call
 */
export function forEntry(call) {
  const id = entryFor(call.subagent_type ?? '')
  return id ? { ...call, subagent_type: OURS + id, model: undefined, effort: undefined } : call
}

/**
 * The entry that a type of agent means. It shadows an agent file of a like name.
 * @param {string} type
 */
function entryFor(type) {
  const plain = (/** @type {string} */ id) => id.toLowerCase().replace(/^obagent:|[^a-z0-9]/g, '')
  const exact = setup.entries.find((id) => type === id || type === OURS + id)
  return exact ?? setup.entries.find((id) => plain(id) === plain(type))
}
