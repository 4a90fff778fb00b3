// Carries OpenCode's hooks to the judge, and its answers back. guard/opencode/requests.py has the
// questions. The install adds judge.mjs and refusal.mjs from the DSH plugin.
// OpenCode takes every export for a plugin, and runs a call unless a hook throws.
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Judge } from './judge.mjs'
import { Refusal } from './refusal.mjs'

/** @typedef {Record<string, any>} Fields */

const STATE = dirname(dirname(fileURLToPath(import.meta.url)))
const SETTINGS = ['permission', 'agent', 'command', 'instructions', 'mcp', 'default_agent', 'shell']

/** @param {{client: any, directory: string}} opencode */
export default async function obagent({ client, directory }) {
  const judge = new Judge(STATE, dirname(STATE), 'obagent.guard.opencode.requests')
  /** @type {Map<string, Fields>} The judge's answer to each session's last message. */
  const turns = new Map()
  /** @type {Fields | null | undefined} Null in a folder that no plan governs. */
  let place
  /** @type {unknown} */
  let failure = new Refusal('its plugin is not set up. Restart OpenCode.')
  /** @type {Fields} */
  let settings
  /** @type {string | undefined} */
  let confiningShell

  /** @param {string} id */
  async function lookUp(id) {
    const { data } = await client.session.get({ path: { id } })
    return data && { id, parent: data.parentID, agent: data.agent }
  }

  /** @type {(type: string, id: string, fields?: Fields) => Promise<any>} */
  const ask = async (type, id, fields) =>
    judge.ask(type, { place, session: turns.get(id)?.session ?? (await lookUp(id)), ...fields })

  async function served() {
    const { providers } = (await client.config.providers()).data
    return Object.fromEntries(
      providers.flatMap((/** @type {Fields} */ { id, models }) =>
        Object.keys(models).map((key) => [`${id}/${key}`, Object.keys(models[key].variants ?? {})]),
      ),
    )
  }

  /** @type {Record<string, (input: Fields, output: Fields) => Promise<void>>} */
  const hooks = {
    async 'chat.message'({ sessionID }, { message, parts }) {
      const session = { ...(await lookUp(sessionID)), agent: message.agent }
      const { model } = message
      const inherited = turns.get(session.parent)?.model
      const fields = { place, session, model, parts, inherited }
      // OpenCode would not show an error from here, so `chat.params` throws it.
      const { parts: open, ...turn } = await judge
        .ask('message', session.parent ? { ...fields, served: await served() } : fields)
        .catch((error) => ({ stop: error.reason, model, parts: parts.filter(isTyped) }))
      turns.set(sessionID, { ...turn, session, requests: 0, began: Date.now() })
      message.model = { ...turn.model }
      parts.splice(0, parts.length, ...open)
    },

    async 'experimental.chat.system.transform'({ sessionID }, { system }) {
      const { draft, prompt } = turns.get(sessionID) ?? {}
      if (draft) system[0] = system[0].replace(draft, () => prompt)
      else if (prompt) system.push(prompt)
    },

    async 'chat.params'({ sessionID, agent, message }, params) {
      if (agent !== message.agent) return // It writes a title or a summary.
      const turn = turns.get(sessionID) ?? { stop: 'it has not seen this message. Send another.' }
      if (turn.stop) throw new Refusal(turn.stop)
      const { maxTurns, timeoutSeconds, maxTokens } = turn.limits
      const stopped = `\`${agent}\` was stopped at its limit,`
      if (++turn.requests > maxTurns) throw new Refusal(`${stopped} maxTurns: ${maxTurns}.`)
      if (Date.now() - turn.began > timeoutSeconds * 1000) {
        throw new Refusal(`${stopped} timeoutSeconds: ${timeoutSeconds}.`)
      }
      if (maxTokens && !(params.maxOutputTokens < maxTokens)) params.maxOutputTokens = maxTokens
      // Next, OpenCode looks each of its tools up in here, and hides those that are false.
      message.tools = new Proxy(message.tools ?? {}, {
        get: (own, tool) => (isShown(turn.tools, String(tool)) ? own[tool] : false),
      })
    },

    async 'experimental.text.complete'({ sessionID }, output) {
      const most = turns.get(sessionID)?.limits?.maxOutputBytes
      const bytes = most && new TextEncoder().encode(output.text)
      if (!bytes || bytes.length <= most) return
      const text = new TextDecoder().decode(bytes.slice(0, most), { stream: true })
      const note = `obagent: ${bytes.length} bytes were cut to the limit, maxOutputBytes: ${most}.`
      output.text = `${text}\n[${note}]`
    },

    async 'tool.execute.before'({ tool, sessionID }, { args }) {
      const resumed = tool === 'task' && args.task_id ? await lookUp(args.task_id) : undefined
      const fields = { tool, arguments: args ?? {}, resumed }
      const { verdict, reason } = await ask('before', sessionID, fields)
      if (verdict !== 'allow' || reason) throw new Refusal(reason)
    },

    async 'tool.execute.after'({ tool, sessionID, args }, result) {
      const { truncated: isCut, loaded, display, sessionId, background } = result?.metadata ?? {}
      if (tool === 'task' && confiningShell && sessionId && !background) await ask('done', sessionId)
      const readsMore = tool === 'read' && (display?.type === 'directory' || loaded?.length)
      if (readsMore || tool === 'glob' || tool === 'grep' || (tool === 'bash' && confiningShell)) {
        const fields = { tool, arguments: args, output: result.output, isCut, loaded }
        result.output = await ask('after', sessionID, fields)
      }
    },

    async 'shell.env'({ sessionID }, { env }) {
      if (!confiningShell || !sessionID) return // A person's terminal has no session.
      if (settings.shell !== confiningShell) throw new Refusal('another plugin has replaced its shell.')
      Object.assign(env, await ask('shell', sessionID))
    },
  }

  /** @type {(name: string) => (input: Fields, output: Fields) => Promise<void>} */
  const whereGoverned = (name) => async (input, output) => {
    if (place) return hooks[name](input, output)
    // OpenCode shows what these throw.
    if (place === undefined && /^(chat\.params|tool\.execute\.before)$/.test(name)) throw failure
  }

  return {
    ...Object.fromEntries(Object.keys(hooks).map((name) => [name, whereGoverned(name)])),
    dispose: async () => judge.stop(),

    /** @param {Fields} config Its parts may be shared with other folders, so none is changed. */
    async config(config) {
      try {
        const own = Object.fromEntries(SETTINGS.map((key) => [key, config[key]]))
        const start = await judge.ask('start', { folder: directory, settings: own })
        const { agent, command, shell } = start.changes
        settings = Object.assign(config, start.changes, {
          agent: { ...config.agent, ...agent },
          command: { ...config.command, ...command },
        })
        confiningShell = shell
        place = start.place
        if (!place) judge.stop()
      } catch (error) {
        failure = error
      }
    },
  }
}

/** @type {(name: string, tool: string) => boolean} */
const fits = (name, tool) => (name.endsWith('*') ? tool.startsWith(name.slice(0, -1)) : tool === name)

/** @type {(rows: [string, boolean][], tool: string) => boolean | undefined} */
const isShown = (rows, tool) => rows.find(([name]) => fits(name, tool))?.[1]

/** @param {Fields} part */
const isTyped = (part) => part.type === 'text' && !part.synthetic
