// Keeps the tools that each agent is offered equal to those that it may call.
import { delegationTool } from './delegate.mjs'
import { Refusal } from './refusal.mjs'
import { EntryAgent, MainAgent } from './subjects.mjs'
import { lookUp, matches } from './view.mjs'

/** @import { Assembly, Context, Dispose, Tool } from './dsh.js' */
/** @import { Mode } from './plan.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Subject } from './subjects.mjs' */

const RUN_CODE = 'run_code'
/** The tools that a section of DSH's prompt is about, where its name doesn't tell. */
const ADVICE = {
  'mcp-resource-servers': ['list_mcp_resource*', 'read_mcp_resource'],
  'team:policy': ['spawn_teammate', 'team_task_*', 'wait_agent'],
  'tool:goal': ['create_goal', 'get_goal', 'update_goal'],
  'tool:jobs': ['job_*'],
  'tool:pty': ['terminal_*'],
  'tool:session-query': ['session_*'],
}

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function offerTools(ctx, governor) {
  /** @type {Set<Offer>} */
  const offers = new Set()
  let due = false

  governor.onAgent((subject) => {
    const offer = new Offer(subject)
    offer.update()
    const why = subject instanceof EntryAgent && subject.view.unavailable(subject.id)
    if (why) throw new Refusal(`\`${subject.id}\` can't run here: ${why}`)
    subject.agent.ctx.effect(() => {
      offers.add(offer)
      return () => void offers.delete(offer)
    })
  })

  // Changes come in bursts, and an update causes more. Those find no difference and end it.
  const updateSoon = () => {
    if (due) return
    due = true
    queueMicrotask(() => {
      due = false
      for (const offer of offers) {
        try {
          offer.update()
        } catch (error) {
          ctx.logger.warn(error) // What is closed is still filtered out below, and refused.
        }
      }
    })
  }
  ctx.on('tools/change', updateSoon)
  governor.onChange(updateSoon)
  ctx.on('session/event', (_, { type }) => void (type === 'command/done' && updateSoon()))

  ctx.on(
    'system-prompt/assemble',
    async (_, { agent }, next) =>
      agent ? withoutClosedTools(ctx, governor.subjectOf(agent), await next()) : next(),
    { prepend: true },
  )
}

/** What the plugin has registered on one agent. It changes only by differences. */
class Offer {
  /** @type {Map<string, Dispose>} The plugin's tools, by name. */
  #added = new Map()
  /** @type {Set<string>} */
  #hidden = new Set()
  /** @type {Dispose | undefined} */
  #unhide
  /** @type {Dispose | undefined} */
  #restoreRunCode
  /** @type {unknown} The view that all this was made for. */
  #view

  /** @param {Subject} subject */
  constructor(subject) {
    this.subject = subject
    this.tools = subject.agent.ctx.tools
  }

  update() {
    const { subject } = this
    const { visible, restrictableNames } = this.tools.view(subject.agent)
    const hostTools = new Set([
      ...[...visible.keys()].filter(
        (name) => !this.#added.has(name) || restrictableNames.has(name),
      ),
      ...[...this.#hidden].filter((name) => restrictableNames.has(name)),
      ...(this.#restoreRunCode ? [RUN_CODE] : []),
    ])
    if (!same(hostTools, subject.hostTools)) subject.hostTools = hostTools
    if (subject.view === this.#view) return
    const closed = [...hostTools].filter((name) => subject.verdict(name) === 'deny')
    this.#hide(new Set(closed.filter((name) => restrictableNames.has(name))))
    this.#presentNatively(closed.includes(RUN_CODE))
    this.#add(ownTools(subject))
    this.#view = subject.view
  }

  /** @param {Set<string>} names */
  #hide(names) {
    if (same(names, this.#hidden)) return
    const lift = this.#unhide
    this.#unhide = names.size ? this.tools.restrict({ deny: [...names] }) : undefined
    this.#hidden = names
    lift?.()
  }

  /**
   * Where all tools are called through `run_code`, an agent that may not run code gets them plain.
   * @param {boolean} wanted
   */
  #presentNatively(wanted) {
    if (wanted) {
      this.#restoreRunCode ??= this.tools.presentAs('native')
    } else {
      this.#restoreRunCode?.()
      this.#restoreRunCode = undefined
    }
  }

  /** @param {Map<string, () => Tool>} wanted */
  #add(wanted) {
    for (const [name, remove] of this.#added) {
      if (wanted.has(name)) continue
      remove()
      this.#added.delete(name)
    }
    for (const [name, make] of wanted) {
      if (!this.#added.has(name)) this.#added.set(name, this.tools.register(make()))
    }
  }
}

/**
 * The tools that the plugin gives this agent alone.
 * @param {Subject} subject
 */
function ownTools(subject) {
  /** @type {Map<string, () => Tool>} */
  const tools = new Map()
  for (const id of subject instanceof MainAgent ? subject.view.active : []) {
    for (const [mode, name] of Object.entries(subject.plan.entries[id].child?.modes ?? {})) {
      if (!name || subject.verdict(name) === 'deny') continue
      tools.set(name, () => delegationTool(subject, id, /** @type {Mode} */ (mode), name))
    }
  }
  return tools
}

/**
 * A restriction misses the tools that other plugins register on the agent itself, and leaves
 * some tools' advice in the prompt, such as an MCP server's instructions.
 * @param {Context} ctx
 * @param {Subject} subject
 * @param {Assembly} assembly
 */
async function withoutClosedTools(ctx, subject, assembly) {
  const open = (/** @type {{name: string}} */ { name }) => subject.verdict(name) !== 'deny'
  const sections = assembly.sections.filter(({ name }) => {
    const patterns = advisedBy(name)
    const tools = [...subject.hostTools].filter((tool) => matches(tool, patterns))
    return !tools.length || tools.some((tool) => open({ name: tool }))
  })
  // Under `run_code`, this section declares the tools.
  const sdk = sections.find(({ name, text }) => name === 'tools:sdk' && text)
  const declared = sdk ? ctx.tools.sdkSchemas(subject.agent) : []
  if (sdk && !declared.every(open)) {
    const renderers = await ctx.get('loader')?.import('@deepseek-ai/dsh-tools')
    const runtime = ctx.get('ptcRuntime')
    const render =
      renderers?.[runtime?.language === 'python' ? 'renderToolsSdkPy' : 'renderToolsSdk']
    sdk.text = render?.(declared.filter(open), runtime?.programFormat) ?? ''
  }
  return { ...assembly, sections, tools: assembly.tools.filter(open) }
}

/** @param {string} section */
function advisedBy(section) {
  const [kind, name] = section.split(':')
  if (kind === 'mcp') return [`mcp__${name}__*`, 'read_mcp_resource']
  return lookUp(ADVICE, section) ?? (kind === 'tool' ? [name] : [])
}

/**
 * @param {Set<string>} a
 * @param {Set<string>} b
 */
const same = (a, b) => a.size === b.size && [...a].every((name) => b.has(name))
