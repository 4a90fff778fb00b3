// What a session gets under one selection. obagent/judge/view.py passes the same test vectors.
import { Refusal } from './refusal.mjs'

/** @import { Audience, Child, Gate, Mode, Plan, Text, Variables, Verdict } from './plan.js' */

export const MAIN = 'main'
export const HOST_CHILDREN = 'host-children'
export const MODEL_MADE = 'model-made'
export const REPLY_TOOL = 'send_message'
const AUTHORING_TOOLS = ['agent_create', 'agent_list', 'agent_update']
export const LOCKED = 'this plan is locked: nobody changes the switch or the selection'

/**
 * Look up a key that may be any word, `constructor` too.
 * @template T
 * @param {Record<string, T>} record
 * @param {string} key
 */
export const lookUp = (record, key) => (Object.hasOwn(record, key) ? record[key] : undefined)

/**
 * @param {string} name
 * @param {string[]} patterns Exact names, and prefixes that end in `*`.
 */
export const matches = (name, patterns) =>
  patterns.some((pattern) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
  )

/**
 * Fill in live variables, in one pass. One that has no value reads `{{name}}`.
 * @param {Text} text
 * @param {Variables} values
 */
export function render({ lines, variables = {} }, values) {
  const text = lines.join('\n')
  const markers = Object.keys(variables).map((key) => key.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  if (!markers.length) return text
  return text.replace(
    new RegExp(markers.join('|'), 'g'),
    (marker) => lookUp(values, variables[marker]) ?? `{{${variables[marker]}}}`,
  )
}

/**
 * The ids that `names` stand for, known or not.
 * @param {Plan} plan
 * @param {string[]} names Ids and presets.
 */
export const expand = (plan, names) =>
  [...new Set(names.flatMap((name) => lookUp(plan.session.presets, name) ?? name))].sort()

/**
 * @param {Plan} plan
 * @param {string} id
 */
export function entryOf(plan, id) {
  const entry = lookUp(plan.entries, id)
  if (entry) return entry
  const known = [...Object.keys(plan.entries), ...Object.keys(plan.session.presets)]
  const listed = known.slice(0, 30).join(', ') + (known.length > 30 ? ', …' : '')
  throw new Refusal(`no entry is named ${JSON.stringify(id)}. This plan has: ${listed}`)
}

/**
 * @param {Plan} plan
 * @param {string} id
 */
export function childOf(plan, id) {
  const { child } = entryOf(plan, id)
  if (!child) throw new Refusal(`\`${id}\` opens tools for the main agent; it is no agent itself`)
  return child
}

/**
 * @param {Audience | string[]} whom
 * @param {string} agent `main`, an entry's id, or one of the groups.
 */
export function binds(whom, agent) {
  if (!Array.isArray(whom)) return whom === 'all' || (whom === MAIN) === (agent === MAIN)
  if (whom.includes('*') || (agent !== MAIN && whom.includes('children'))) return true
  return [HOST_CHILDREN, MODEL_MADE].includes(agent) ? whom.includes(agent) : matches(agent, whom)
}

/**
 * The gates that hold for an agent's call.
 * @param {Plan} plan
 * @param {string} tool
 * @returns {[name: string, gate: Gate][]}
 */
export const gatesOn = (plan, tool, agent = MAIN) =>
  Object.entries(plan.deny).filter(
    ([, { appliesTo, tools, except = [] }]) =>
      binds(appliesTo, agent) && matches(tool, tools) && !matches(tool, except),
  )

export class SessionView {
  /** @type {Set<string> | undefined} */
  #delegationTools

  /**
   * @param {Plan} plan
   * @param {string[] | null} select Ids or presets. It turns the switch on unless `enabled` is set.
   * @param {boolean | null} enabled
   * @param {Set<string>} hostTools
   */
  constructor(plan, select, enabled, hostTools) {
    const { entries, session } = plan
    const initial = () => Object.keys(entries).filter((id) => entries[id].selected).sort()
    this.plan = plan
    this.hostTools = hostTools
    this.selected = select ? expand(plan, select) : initial()
    for (const id of this.selected) entryOf(plan, id)
    this.enabled = enabled ?? (session.enabled || select !== null)
    const changed = () => this.enabled !== session.enabled || `${this.selected}` !== `${initial()}`
    if (session.locked && changed()) throw new Refusal(LOCKED)

    const chosen = this.selected.filter((id) => this.enabled && !this.unavailable(id))
    const along = chosen.flatMap((id) => entries[id].alsoSelects ?? [])
    /** The ids in force: selected, or selected along with those, and available. */
    this.active = [...new Set([...chosen, ...along.filter((id) => !this.unavailable(id))])].sort()
    /** The tools that each active entry gives the main agent on this host. */
    this.opened = new Map(
      this.active.map((id) => {
        const { opens, child } = entries[id]
        return [id, opens.filter((tool) => child || hostTools.has(tool))]
      }),
    )
    this.openedTools = new Set([...this.opened.values()].flat())
  }

  /** A child's view never needs these, and each of a thousand children has one. */
  get delegationTools() {
    this.#delegationTools ??= new Set(
      Object.values(this.plan.entries).flatMap(({ child, opens }) => (child ? opens : [])),
    )
    return this.#delegationTools
  }

  /**
   * Say why this host can't run the entry, if it can't.
   * @param {string} id
   */
  unavailable(id) {
    const { child, opens } = this.plan.entries[id]
    const wanted = child ? child.tools : opens
    const present = wanted.filter((tool) => this.hostTools.has(tool))
    for (const capability of child?.requires ?? []) {
      const bound = lookUp(this.plan.bindings, capability) ?? []
      if (!bound.some((tool) => present.includes(tool))) {
        return `this host has no tool for ${capability}`
      }
    }
    return wanted.length && !present.length ? 'this host has none of its tools' : null
  }

  /**
   * Judge a call by the main agent. The tool need not be a known one.
   * @param {string} tool
   * @returns {Verdict}
   */
  verdict(tool) {
    const actions = gatesOn(this.plan, tool).map(([, gate]) => gate.action)
    // obagent's own tools exist only through an entry, whatever the gates say.
    const own = this.delegationTools.has(tool) || AUTHORING_TOOLS.includes(tool)
    const needsOpening = own || actions.includes('select')
    if (actions.includes('deny') || (needsOpening && !this.openedTools.has(tool))) return 'deny'
    return actions.includes('ask') ? 'ask' : 'allow'
  }

  /**
   * The known tools that the main agent is offered, or an entry's child.
   * @param {string} id
   * @param {Mode | null} mode By default, the continuable one if there is any.
   */
  tools(id, mode) {
    if (id === MAIN) {
      const known = new Set([...this.hostTools, ...this.delegationTools])
      return [...known].filter((tool) => this.verdict(tool) !== 'deny').sort()
    }
    const child = childOf(this.plan, id)
    const tools = new Set(child.tools.filter((tool) => this.hostTools.has(tool)))
    if (this.#replies(child, mode)) tools.add(REPLY_TOOL)
    return [...tools].sort()
  }

  /**
   * What obagent adds to the system prompt of the main agent, or of an entry's child.
   * @param {string} id
   * @param {Mode | null} mode
   * @param {Variables} values
   */
  prompt(id, mode, values) {
    if (id === MAIN) return join([...this.#segments('main'), ...this.#roster(values)], values)
    const child = childOf(this.plan, id)
    const reply = this.#replies(child, mode) ? [this.plan.prompts.reply] : []
    return join([child.persona, ...this.#segments('children'), ...reply], values)
  }

  /**
   * The same for a child that DSH starts itself.
   * @param {Variables} values
   */
  hostChildPrompt(values) {
    return join(this.#segments('children'), values)
  }

  /**
   * One line for each active entry that gives the main agent a tool.
   * @param {Variables} values
   */
  bullets(values) {
    const lines = this.#listed().map(([id, tools]) => {
      const { when } = this.plan.entries[id]
      return `- ${tools.join(', ')}: ${when ? render(when, values) : ''}`.replace(/(?<!\n)\n+$/, '')
    })
    return lines.join('\n')
  }

  #listed() {
    return [...this.opened].filter(([, tools]) => tools.length)
  }

  /**
   * @param {Child} child
   * @param {Mode | null} mode
   */
  #replies(child, mode) {
    return child.replies && mode !== 'one-shot' && this.hostTools.has(REPLY_TOOL)
  }

  /** @param {Audience} audience */
  #segments(audience) {
    const { segments } = this.plan
    return Object.keys(segments)
      .sort()
      .filter((name) => ['all', audience].includes(segments[name].appliesTo))
      .map((name) => segments[name].text)
  }

  /** @param {Variables} values */
  #roster(values) {
    const { prompts, entries, authoring } = this.plan
    const listed = this.#listed()
    if (!listed.length) return [prompts.idle]
    const children = listed.flatMap(([id]) => entries[id].child ?? [])
    const parts = [prompts.roster, { lines: [this.bullets(values)] }]
    if (children.length) parts.push(prompts.parallel)
    if (this.openedTools.has(REPLY_TOOL) && children.some(({ modes }) => 'continuable' in modes)) {
      parts.push(prompts.followUp)
    }
    if (this.openedTools.has('agent_create')) parts.push(authoring.guide)
    return parts
  }
}

/**
 * @param {Text[]} parts
 * @param {Variables} values
 */
function join(parts, values) {
  const texts = parts.map((part) => render(part, values))
  return texts.filter(Boolean).join('\n\n')
}
