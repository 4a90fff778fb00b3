// Loaded after every other plugin in a trial. It sends each request to the scripted model, notes
// what that can't see, and stops each call that only tries a tool.
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'

/** @typedef {Record<string, any>} Fields */

const { url, notes, prompt, startOn, provider, model } = JSON.parse(process.env.OBAGENT_PROBE ?? '')

/** @type {(file: string, value: unknown) => void} */
const note = (file, value) => appendFileSync(join(notes, file), `${JSON.stringify(value)}\n`)

/** @param {{client: any}} opencode */
export default async function probe({ client }) {
  /** @type {Map<string, string>} Each session's script. */
  const scripts = new Map()
  /** @type {Record<string, (input: Fields, output: Fields) => Promise<void>>} */
  const hooks = {
    async config(config) {
      const options = { baseURL: `${url}/v1`, apiKey: 'scripted' }
      const scripted = { npm: '@ai-sdk/anthropic', options, models: { [model]: {} } }
      config.provider = { ...config.provider, [provider]: scripted }
      config.enabled_providers &&= [...config.enabled_providers, provider]
      // The trial runs this command, so that no model is asked unless this plugin has loaded.
      config.command = { ...config.command, [provider]: { template: prompt, model: startOn } }
      config.agent = { ...config.agent, [provider]: { mode: 'subagent' } }
      config.experimental = { ...config.experimental, continue_loop_on_deny: true }
      Object.assign(config, { share: 'disabled', snapshot: false })
      const keys = (/** @type {Fields} */ all, /** @type {(one: Fields) => boolean} */ test) =>
        Object.keys(all ?? {}).filter((name) => test(all[name]))
      const entries = keys(config.agent, (agent) => agent.obagent)
      note('settings', { entries, servers: keys(config.mcp, (server) => server.enabled !== false) })
    },
    async 'chat.message'({ sessionID }, { message, parts }) {
      const script = /script-\w+/.exec(JSON.stringify(parts))?.[0] ?? 'other'
      scripts.set(sessionID, script)
      note(`${script}.model`, message.model)
      if (scripts.size === 1) {
        for (const { id } of (await client.config.providers()).data.providers) note('providers', id)
      }
      message.model = { providerID: provider, modelID: model }
    },
    async 'chat.params'({ sessionID, message, model }) {
      if (model.providerID !== provider) throw new Error('a trial asks no real model')
      message.tools = new Proxy(message.tools ?? {}, {
        get(own, tool) {
          note(`${scripts.get(sessionID)}.tools`, [tool, own[tool] === false])
          return own[tool]
        },
      })
    },
    async 'tool.execute.before'({ tool, callID }) {
      if (tool !== 'invalid' && !callID.startsWith('run')) throw new Error('it would have run')
    },
  }
  return hooks
}
