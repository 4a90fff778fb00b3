// Starts an agent's programs in obagent's sandbox, if a rule on files or sites binds that agent.
// DSH has no hook for it, so two of its services are wrapped once the first such agent needs them.
import { dirname } from 'node:path'
import { textOf } from './limits.mjs'
import { real } from './paths.mjs'
import { Refusal } from './refusal.mjs'

/** @import { Agent, Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Subject } from './subjects.mjs' */
/**
 * @typedef {{mode: string, workspaceRoot: string, sessionId?: string, lifted?: true}} SandboxPolicy
 * @typedef {{subject: Subject, running: string[]}} Bound `running` are the tools that it is in.
 */

/** The tools that start programs, or give their output. `confined` in DSH's table has them too. */
const RUNS_CODE = /^(bash|pwsh|run_code|workflow|create_worktree|terminal_\w+|job_\w+)$/
/** Each tool's service, where DSH has a variant that never asks for a sandbox. */
const SERVICES = { bash: 'shell', pwsh: 'shell', run_code: 'ptcRuntime', workflow: 'ptcRuntime' }
const UNCONFINED = 'danger-full-access'
const NEEDS = 'a rule on files or sites holds for whatever this agent runs'

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function confineShells(ctx, governor) {
  const { judge } = governor
  /** @type {Map<string | undefined, Bound | null>} By the agent's id. */
  const agents = new Map()
  const wrap = wrapper(ctx)

  ctx.on('tools/execute', async (call, next) => {
    if (!RUNS_CODE.test(call.name)) return next()
    const subject = governor.subjectOf(call.agent)
    const { agent, caller } = subject
    if (!agents.has(agent.id)) {
      const isBound = await judge.ask('is-confined', { caller })
      if (!agents.has(agent.id)) agents.set(agent.id, isBound ? { subject, running: [] } : null)
    }
    const bound = agents.get(agent.id)
    if (!bound) return next()

    if (call.arguments?.sandbox_permissions === UNCONFINED) {
      throw new Refusal(`${NEEDS}, and nobody can lift that. Leave out \`sandbox_permissions\`.`)
    }
    for (const scope of [ctx, agent.ctx]) {
      const service = serviceOf(scope, Object(SERVICES)[call.name])
      if (service && !service.sandboxMode) {
        throw new Refusal(`${NEEDS}, and this DSH runs \`${call.name}\` with no sandbox.`)
      }
      wrap(serviceOf(scope, 'sandbox'), 'confine', confining)
      wrap(serviceOf(scope, 'sandboxPolicy'), 'resolve', neverUnconfined)
    }
    await judge.ask('retire', { session: agent.id, kind: call.name })
    bound.running.push(call.name)
    try {
      return await next()
    } finally {
      bound.running.splice(bound.running.lastIndexOf(call.name), 1)
    }
  })

  ctx.on('tools/post-execute', async (call, result, next) => {
    const decision = await next()
    const bound = RUNS_CODE.test(call.name) && !call.parent && agents.get(call.agent?.id)
    if (!bound || decision.kind !== 'accept' || 'value' in decision) return decision
    const { agent, cwd } = bound.subject
    const about = { session: agent.id, output: textOf(result.content) }
    const text = await judge.ask('notes', { ...about, cwd: Object(result.value).cwd ?? cwd })
    const content = [...(decision.content ?? result.content), { type: 'text', text: `\n${text}` }]
    return text ? { ...decision, content } : decision
  })

  ctx.on('agent/disposed', ({ agent }) => {
    if (agents.get(agent.id)) judge.ask('forget', { session: agent.id }).catch(() => {})
    agents.delete(agent.id)
  })

  /**
   * Under Full access DSH would not ask for a sandbox at all.
   * @param {(request?: object) => SandboxPolicy} resolve
   * @param {object} [request]
   */
  function neverUnconfined(resolve, request) {
    const policy = resolve(request)
    const lifted = policy.mode === UNCONFINED && agents.get(policy.sessionId)?.running.length
    return lifted ? { ...policy, mode: 'workspace-write', lifted: true } : policy
  }

  /**
   * Sandboxes don't nest, so ours takes the place of DSH's and keeps all that that would.
   * @param {(...args: unknown[]) => Promise<{argv: string[], denialSignatures: string[]}>} confine
   * @param {string[]} argv
   * @param {SandboxPolicy} policy
   * @param {AbortSignal} [signal]
   */
  async function confining(confine, argv, policy, signal) {
    const own = await confine(argv, policy, signal)
    const bound = agents.get(policy.sessionId)
    if (!bound) return own
    const writable = policy.mode === 'read-only' ? [] : [real(policy.workspaceRoot)]
    if (!isStock(own.argv.slice(0, -argv.length), writable)) {
      throw new Refusal(`${NEEDS}, and obagent can't add to the sandbox that this DSH is set to use.`)
    }
    const starter = bound.running.at(-1)?.replace('terminal_open', 'terminal_send')
    const around = {
      writable,
      hidesTmp: writable.length > 0 && !policy.lifted,
      protected: [dirname(process.execPath)],
      shown: argv[0] === process.execPath ? [process.execPath] : [],
      kind: argv.includes('-c') || argv.includes('-Command') ? '' : starter,
    }
    return {
      ...own,
      argv: await judge.ask('confine', { callers: [bound.subject.caller], argv, around }),
      // Or DSH would offer to lift what a rule has refused.
      denialSignatures: writable.length ? [] : own.denialSignatures,
    }
  }
}

/**
 * @param {string[]} runner What DSH would put before the command.
 * @param {string[]} writable
 */
function isStock(runner, writable) {
  if (process.platform === 'darwin') return runner[0] === 'sandbox-exec' && runner.length === 4
  const binds = writable.map((folder) => ` --tmpfs /tmp --bind ${folder} ${folder}`).join('')
  const start = 'bwrap --ro-bind / / --dev /dev --unshare-pid --proc /proc --die-with-parent'
  return runner.join(' ') === `${start}${binds} --`
}

/**
 * @param {Context | Agent['ctx']} scope
 * @param {string | undefined} name
 * @returns {any}
 */
const serviceOf = (scope, name) => name && Object(scope).get(name)

/**
 * Return a function that puts `around` in the way of a service's method, once for each class.
 * @param {Context} ctx
 */
function wrapper(ctx) {
  const wrapped = new WeakSet()
  /**
   * @param {object | undefined} service
   * @param {string} name
   * @param {(original: any, ...args: any[]) => unknown} around
   */
  return (service, name, around) => {
    const methods = service && Object.getPrototypeOf(service)
    if (!methods || wrapped.has(methods)) return
    wrapped.add(methods)
    const original = methods[name]
    methods[name] = function (/** @type {unknown[]} */ ...args) {
      return around(original.bind(this), ...args)
    }
    ctx.effect(() => () => (methods[name] = original))
  }
}
