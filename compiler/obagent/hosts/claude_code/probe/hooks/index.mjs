// Loaded only by `verify`. It stops each call just before its tool, unless the call's id starts
// with `run`, and writes down how each one ended. A call that waits only for a person has passed.

/** @import { Engine, On } from '../../plugin/hooks/claude.js' */

const STOPPED = { deny: 'The probe stopped this call.' }

/** @type {Set<string>} */
const asked = new Set()
/** @type {Set<string>} */
const passed = new Set()

/** @param {On} on */
export function register(on) {
  on('tool.call', async ($, e, next) => {
    const result = await next(e)
    const id = e.tool_use_id
    const output = result.deny ?? result.text ?? ''
    const refusal = passed.has(id) || !(result.deny || result.isError) ? null : output
    await note($, id, { tool: e.tool, asked: asked.has(id), refusal, output })
    return result
  })
  on('tool.check', async (_, e, next) => {
    const result = await next(e)
    if (result.decision !== 'ask') return result
    passed.add(e.tool_use_id)
    if (result.reason?.includes('obagent: ')) asked.add(e.tool_use_id)
    return { decision: 'deny', reason: STOPPED.deny }
  })
  on('tool.run', (_, e, next) => {
    passed.add(e.tool_use_id)
    return e.tool_use_id.startsWith('run') ? next(e) : STOPPED
  }).catch(() => STOPPED)
  // No call is made until this file shows that the probe is there to stop it.
  on('turn.start', async ($, e, next) => {
    if (!e.agentId) await note($, 'tools', await $.tool.list())
    return next(e)
  })
}

/**
 * @param {Engine} $
 * @param {string} name
 * @param {unknown} value
 */
async function note($, name, value) {
  await $.fs.write(`${await $.env.get('OBAGENT_PROBE')}/${name}.json`, JSON.stringify(value))
}
