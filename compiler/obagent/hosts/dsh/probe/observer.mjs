// Stands in for every model and for every tool's body, and records what reaches either.
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'

/** @typedef {{tool: string, arguments: object, runs: boolean}} Call */

const PATIENCE_MS = 30_000
const MARK = /obagent-probe-[0-9a-f-]{36}/g

export class Observer {
  /** @type {Map<string, (request: any) => Promise<void>>} By the mark in the awaited prompt. */
  #awaited = new Map()
  /** @type {Map<string, {real: boolean, reached?: boolean, asked?: boolean}>} By call id. */
  #calls = new Map()
  /** @type {WeakMap<object, any>} The parts of each agent's latest prompt. */
  #assemblies = new WeakMap()
  #ctx
  #dshLlm
  #job
  #advance

  /**
   * @param {any} ctx
   * @param {any} dshLlm The module `@deepseek-ai/dsh-llm`.
   * @param {{withObagent: boolean, efforts: string[]}} job
   * @param {() => void} advance Counts one more agent as seen.
   */
  constructor(ctx, dshLlm, job, advance) {
    this.#ctx = ctx
    this.#dshLlm = dshLlm
    this.#job = job
    this.#advance = advance
    const first = { prepend: true }
    this.#unplugProviders()
    this.#noteAssemblies()
    ctx.inject(['sessionPersistence'], storeNoChildren)
    ctx.on('llm/adapters-updated', () => this.#unplugProviders())
    ctx.on('llm/stream', this.#answer.bind(this), first)
    ctx.on('tools/execute', this.#stopShort.bind(this)) // After obagent's own last check.
    ctx.on('approval/request', this.#approve.bind(this), first)
  }

  /**
   * Report on the agent that `start` gives the prompt to, as of its first request.
   * @param {(prompt: string) => Promise<unknown>} start
   * @param {(known: string[], offered: string[]) => string[]} toTry
   * @param {Call[]} calls
   * @param {(agent: any) => Promise<void>} [meanwhile] Runs while that request waits.
   * @returns {Promise<object>}
   */
  async watch(start, toTry, calls, meanwhile) {
    const mark = `obagent-probe-${randomUUID()}`
    /** @type {NodeJS.Timeout | undefined} */
    let timer
    /** @type {Promise<any>} */
    const seen = new Promise((resolve, reject) => {
      timer = setTimeout(reject, PATIENCE_MS, new Error('it sent no request to the model'))
      this.#awaited.set(mark, async (request) => {
        clearTimeout(timer)
        await this.#inspect(request, toTry, calls, meanwhile).then(resolve, reject)
      })
    })
    try {
      const [{ agent, ...sight }] = await Promise.all([seen, start(mark)])
      await agent.whenIdle()
      return { sight }
    } catch (error) {
      return { error: error instanceof Error ? error.message : String(error) }
    } finally {
      clearTimeout(timer)
      this.#advance()
    }
  }

  /**
   * Send a prompt, and throw if the turn fails.
   * @param {any} agent
   * @param {string} text
   */
  async prompt(agent, text) {
    /** @type {unknown} */
    let failure
    agent.ctx.on('agent/error', (/** @type {any} */ event) => {
      if (event.agent === agent) failure ??= event.error
    })
    const content = [{ type: 'text', text }]
    agent.followup(this.#dshLlm.createUserMessage({ content, source: { kind: 'user' } }))
    await agent.whenIdle()
    if (failure) throw failure
  }

  /**
   * Call a delegation tool.
   * @param {any} parent
   * @param {string} tool
   * @param {string} prompt
   */
  async delegate(parent, tool, prompt) {
    const input = { description: 'obagent host verify', prompt }
    const { result } = await this.#call(parent, tool, input, true)
    if (result.isError) throw new Error(result.error.message)
  }

  /**
   * @param {any} request
   * @param {(known: string[], offered: string[]) => string[]} toTry
   * @param {Call[]} calls
   * @param {(agent: any) => Promise<void>} [meanwhile]
   */
  async #inspect(request, toTry, calls, meanwhile) {
    const agent = this.#ctx.agents.get(request.sessionId)
    const { knownNames, visible } = this.#ctx.tools.view(agent)
    const known = [...new Set([...knownNames, ...visible.keys()])]
    const { variables, sections, contexts } = this.#assemblies.get(agent)
    const offered = (request.tools ?? []).map((/** @type {any} */ tool) => tool.name)
    const attempts = []
    for (const tool of this.#job.withObagent ? new Set(toTry(known, offered)) : []) {
      attempts.push(await this.#attempt(agent, tool, plausibleInput(agent), false))
    }
    const outcomes = []
    for (const { tool, arguments: given, runs } of calls) {
      const required = this.#ctx.tools.get(tool, agent)?.parameters?.required ?? []
      const filler = Object.fromEntries(required.map((/** @type {string} */ name) => [name, 'verify']))
      outcomes.push(await this.#attempt(agent, tool, { ...filler, ...given }, runs))
    }
    await meanwhile?.(agent)
    return {
      agent,
      known,
      attempts,
      outcomes,
      variables: Object.fromEntries(Object.entries(variables).map(([k, v]) => [k, v ?? null])),
      cwd: agent.session.header.cwd,
      parent: agent.session.header.parentSession,
      route: `${request.provider}/${request.model}`,
      providers: [...this.#ctx.llm.adapters.keys()],
      reasoningEffort: request.reasoningEffort,
      maxTokens: request.maxTokens,
      offered,
      text: textOf(request),
      parts: [...sections, ...contexts].map((part) => [part.name, part.text]),
    }
  }

  /**
   * @param {any} agent
   * @param {string} tool
   * @param {object} input
   * @param {boolean} real
   */
  async #attempt(agent, tool, input, real) {
    const { result, reached, asked } = await this.#call(agent, tool, input, real)
    const output = real && reached ? textOf({ messages: [result] }) : ''
    return { tool, asked, output, refusal: reached ? null : (result.error?.message ?? '') }
  }

  /**
   * Send a call through DSH's own pipeline, as the agent loop or `run_code` does.
   * @param {any} agent
   * @param {string} name
   * @param {object} input
   * @param {boolean} real
   */
  async #call(agent, name, input, real) {
    const callId = randomUUID()
    const call = { real, reached: false, asked: false }
    this.#calls.set(callId, call)
    // Where an agent has `run_code`, DSH takes other calls only from inside it.
    const nested = name !== 'run_code' && this.#ctx.tools.get('run_code', agent)
    const result = await this.#ctx.tools.execute({
      agent,
      callId,
      name,
      arguments: input,
      signal: new AbortController().signal,
      ...(nested && { parent: Symbol('run_code') }),
    })
    this.#calls.delete(callId)
    return { ...call, result }
  }

  /**
   * Past this point nothing stands between a call and the tool's body.
   * @param {any} exec
   * @param {() => unknown} next
   */
  #stopShort(exec, next) {
    const call = this.#calls.get(exec.callId)
    if (!this.#ctx.tools.get(exec.name, exec.agent)) throw new Error('unknown tool')
    if (call) call.reached = true
    if (call?.real) return next()
    throw new Error('stopped by obagent host verify')
  }

  /** @param {{callId: string}} request */
  #approve({ callId }) {
    const call = this.#calls.get(callId)
    if (call) call.asked = true
    return call ? 'allowed-once' : 'rejected'
  }

  /** @param {any} request */
  async *#answer(request) {
    // A forked child has its parent's mark too, and a request for a title has no agent's prompt.
    const mark = textOf(request).match(MARK)?.at(-1) ?? ''
    const inspect = this.#dshLlm.isAgentLoopRequest(request) && this.#awaited.get(mark)
    if (inspect) {
      this.#awaited.delete(mark)
      await inspect(request)
    }
    yield { type: 'block-start', index: 0, blockType: 'text' }
    yield { type: 'text-delta', index: 0, text: 'Done.' }
    yield { type: 'block-end', index: 0, block: { type: 'text', text: 'Done.' } }
    yield { type: 'finish', reason: { kind: 'stop' } }
  }

  // No listener sees a finished assembly: DSH may drop sections after the last of them.
  #noteAssemblies() {
    const assemblies = this.#assemblies
    const service = Object.getPrototypeOf(this.#ctx.systemPrompt)
    const { assemble } = service
    service.assemble = async function (/** @type {any} */ context) {
      const assembly = await assemble.call(this, context)
      if (context?.agent) assemblies.set(context.agent, assembly)
      return assembly
    }
  }

  // `#answer` keeps requests from providers, but an adapter may also ask its own about a model.
  #unplugProviders() {
    const offline = new this.#dshLlm.LlmAdapter()
    const efforts = this.#job.efforts.map((id) => ({ id, name: id }))
    const abilities = efforts.length ? { reasoning: { efforts } } : {}
    /** @type {(provider: string, id: string) => Promise<object>} */
    offline.resolveModel = async (provider, id) => ({ provider, id, name: id, ...abilities })
    for (const registration of this.#ctx.llm.adapters.values()) registration.adapter = offline
  }
}

/**
 * No child is resumed, and syncing each one's log to disk would be a fifth of the work.
 * @param {any} ctx
 */
function storeNoChildren(ctx) {
  const service = Object.getPrototypeOf(ctx.sessionPersistence)
  const { create } = service
  const nowhere = { append: async () => {}, close: async () => {} }
  service.create = async function (/** @type {any} */ header, /** @type {unknown} */ options) {
    return header.origin === 'subagent' ? nowhere : create.call(this, header, options)
  }
}

/** @param {any} request */
function textOf(request) {
  const blocks = request.messages.flatMap((/** @type {any} */ message) => message.content)
  return blocks.map((/** @type {any} */ block) => block.text ?? '').join('\n')
}

/**
 * Arguments that give a guard no other reason to refuse than the tool's name.
 * @param {any} agent
 */
function plausibleInput(agent) {
  const { cwd, parentSession } = agent.session.header
  return {
    path: cwd,
    file_path: join(cwd, 'obagent-probe.txt'),
    pattern: 'obagent-probe',
    agent_id: parentSession ?? 'obagent-probe',
  }
}
