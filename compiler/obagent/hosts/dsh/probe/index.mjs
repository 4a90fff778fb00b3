// Runs inside DSH for `obagent host scan` and `verify`. It opens the sessions of a job, starts
// their children, and reports what each agent was given. Judging that is left to Python.
import { randomUUID } from 'node:crypto'
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'

import { Observer } from './observer.mjs'

/** @import { Call } from './observer.mjs' */

/**
 * The job and the report are described in hosts/trial.py.
 * @typedef {{entry: string | null, tool: string | null, closed: boolean, brief: boolean, calls: Call[]}} Start
 * @typedef {object} Session
 * @property {string} cwd
 * @property {string[] | null} select
 * @property {boolean} switchOff
 * @property {boolean} brief
 * @property {Call[]} calls
 * @property {Start[]} children
 * @property {string[]} delegation
 * @typedef {object} Job
 * @property {Session[]} sessions
 * @property {boolean} withObagent
 * @property {string[]} efforts
 * @typedef {{job: string, report: string, progress: string, preset: string | null}} Config
 */

const AT_ONCE = 4 // DSH runs eight children of one session at most.
const OPEN_TRIED = 100

export const inject = ['agents', 'llm', 'loader', 'systemPrompt', 'tools']

/**
 * @param {any} ctx
 * @param {Config} config
 */
export async function apply(ctx, config) {
  /** @type {Job} */
  const job = JSON.parse(readFileSync(config.job, 'utf8'))
  const dshLlm = await ctx.loader.import('@deepseek-ai/dsh-llm')
  const observer = new Observer(ctx, dshLlm, job, () => appendFileSync(config.progress, '.'))
  ctx.provide('obagentProbe', {}) // Only now may the agent loop start.
  ctx.get('appReady').onReady(async () => {
    try {
      writeFileSync(config.progress, '')
      writeFileSync(config.report, JSON.stringify(await run(ctx, observer, job, config)))
    } catch (error) {
      console.error(String(error))
    }
    ctx.get('appExit')(0)
  })
}

/**
 * @param {any} ctx
 * @param {Observer} observer
 * @param {Job} job
 * @param {Config} config
 */
async function run(ctx, observer, job, config) {
  /** @type {{id: string, broken?: unknown}[]} */
  const all = job.withObagent ? [] : ((await ctx.get('agentPresets')?.list()) ?? [])
  const usable = all.filter((preset) => !preset.broken).map((preset) => preset.id)
  /** @type {Record<number, object>} */
  const report = {}
  let number = 0
  for (const preset of usable.length ? usable : [config.preset]) {
    for (const session of job.sessions) {
      if (claim(`${config.job}-${number}`)) {
        report[number] = await visit(ctx, observer, session, preset)
      }
      number++
    }
  }
  return report
}

/**
 * Several DSHs may share a job. The first to make a session's file runs it.
 * @param {string} file
 */
function claim(file) {
  try {
    writeFileSync(file, '', { flag: 'wx' })
    return true
  } catch (error) {
    if (Object(error).code === 'EEXIST') return false
    throw error
  }
}

/**
 * @param {any} ctx
 * @param {Observer} observer
 * @param {Session} session
 * @param {string | null} wanted
 */
async function visit(ctx, observer, session, wanted) {
  const presets = ctx.get('agentPresets')
  const preset = presets ? (await presets.resolve(wanted ?? undefined)).id : undefined
  const commands = session.select ? [`/ob select ${session.select.join()}`, '/ob on'] : []
  if (session.switchOff) commands.push('/ob off')
  if (commands.length && !ctx.get('commands')) {
    return { main: { skipped: 'this profile has no `/ob` command' } }
  }
  const delegation = new Set(session.delegation)
  /** @type {object[]} */
  const children = []
  let close = async () => {}
  const main = await observer.watch(
    async (prompt) => {
      const route = ctx.get('agentDefaultModel')?.currentSelection()
      const { agent, dispose } = await ctx.agents.create({
        sessionId: `session-${randomUUID()}`,
        meta: { cwd: session.cwd, ...(preset && { agentPreset: preset }) },
        agentOptions: { provider: route?.provider ?? 'scripted', model: route?.model ?? 'scripted' },
        setup: async (/** @type {any} */ scope) => void (await presets?.mount(scope, preset)),
      })
      close = dispose
      for (const line of commands) await command(ctx, agent, line)
      await observer.prompt(agent, prompt)
    },
    (known, offered) => {
      // The open delegation tools really run when their children start.
      const open = new Set(offered.filter((name) => delegation.has(name)).slice(OPEN_TRIED))
      return session.brief ? [] : [...known, ...delegation].filter((name) => !open.has(name))
    },
    session.calls,
    async (parent) => {
      const queue = session.children.entries()
      const work = async () => {
        for (const [index, start] of queue) {
          // One delegation tool stands for all: trying each from each child would be quadratic.
          children[index] = await observer.watch(
            (prompt) => startChild(ctx, observer, parent, start, prompt),
            (known, offered) => {
              const all = [...known.filter((name) => !delegation.has(name)), start.tool ?? []].flat()
              const closed = all.filter((name) => !offered.includes(name))
              return start.brief && closed.length ? [closed[index % closed.length]] : all
            },
            start.calls,
          )
        }
      }
      await Promise.all(Array.from({ length: AT_ONCE }, work))
    },
  )
  await close()
  return { preset, main, children, hasChildren: Boolean(ctx.get('subagents')) }
}

/**
 * Start a child as a model would, as a person would, or as DSH does by itself.
 * @param {any} ctx
 * @param {Observer} observer
 * @param {any} parent
 * @param {Start} start
 * @param {string} prompt
 */
async function startChild(ctx, observer, parent, start, prompt) {
  if (start.closed) throw new Error('its tool is closed')
  if (start.tool) return observer.delegate(parent, start.tool, prompt)
  if (start.entry) return command(ctx, parent, `/rolehub start ${start.entry} --prompt ${prompt}`)
  const child = await ctx.get('subagents').startActivation({
    provider: 'spawn',
    label: 'obagent host verify',
    signal: new AbortController().signal,
    delivery: 'caller',
    request: { parent, prompt: [{ type: 'text', text: prompt }] },
  })
  await child.result
  await child.dispose()
}

/**
 * @param {any} ctx
 * @param {any} agent
 * @param {string} line
 */
async function command(ctx, agent, line) {
  const done = await ctx.get('commands').execute(agent, line, [], new AbortController().signal)
  if (done?.result.kind === 'success') return
  throw new Error(done?.result.text ?? `there is no command ${line.split(' ')[0]}`)
}
