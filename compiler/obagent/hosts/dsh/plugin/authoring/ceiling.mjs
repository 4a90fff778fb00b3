// What a plan makes of a model's request. obagent/hosts/dsh/authored/ceiling.py passes the same vectors.
import { gatesOn, lookUp, MAIN } from '../view.mjs'
import { sha256 } from './store.mjs'

/** @import { Entry, Mode, Plan } from '../plan.js' */
/** @import { Head, Request } from './types.js' */

/** A plan leaves out the built-ins that are disabled, but their ids still mean them. */
const BUILT_IN = [
  'agent_authoring',
  'agents_control',
  'agents_list',
  'code_review',
  'general',
  'ralph',
  'subagent_native',
  'workflow',
]

/**
 * @param {string} id
 * @returns {[Mode, string][]}
 */
export const toolsOf = (id) => [
  ['one-shot', `subagent_${id}`],
  ['continuable', `subagent_${id}_session`],
]

/**
 * The place of each entry that counts towards the quota. The oldest ones fill it.
 * @param {Plan} plan
 * @param {Map<string, Head>} heads
 */
export function places(plan, heads) {
  const counted = [...heads.values()].filter((h) => !h.isProposal && !lookUp(plan.entries, h.id))
  return new Map(counted.map(({ id }, place) => [id, place]))
}

/**
 * Say why the plan rules an entry out, if it does.
 * @param {Plan} plan
 * @param {string} id
 * @param {Request} request
 * @param {number} place
 * @param {Set<string>} hostTools
 */
export function problemOf(plan, id, request, place, hostTools) {
  const { enabled, maxEntries } = plan.authoring
  if (lookUp(plan.entries, id)) return 'the plan has an entry with that id'
  if (!enabled) return 'the plan lets no model make agents'
  // A one-shot `x_session` and a continuable `x` would give the same tool.
  const twin = id.endsWith('_session') || lookUp(plan.entries, `${id}_session`)
  if (twin || id === MAIN || BUILT_IN.includes(id) || lookUp(plan.session.presets, id)) {
    return 'that id is reserved'
  }
  for (const [mode, tool] of toolsOf(id)) {
    if (lookUp(plan.powers, tool) || hostTools.has(tool)) {
      return `the host has a tool named \`${tool}\``
    }
    const gate = request.modes.includes(mode) && closingGate(plan, tool)
    if (gate) return `the gate \`${gate}\` closes \`${tool}\``
  }
  const full = `it is past the quota, \`authoring.maxEntries\`: ${maxEntries}`
  return excessOf(plan, request) ?? (place >= maxEntries ? full : undefined)
}

/**
 * Say where the fields ask for more than the ceiling gives, if they do.
 * @param {Plan} plan
 * @param {Partial<Request>} fields
 */
export function excessOf({ authoring }, fields) {
  const beyond = fields.capabilities?.find((name) => !lookUp(authoring.capabilities, name))
  if (beyond !== undefined) return `\`${beyond}\` is not in \`authoring.capabilities\``
  for (const key of Object.keys(authoring.maxLengths).sort()) {
    const most = authoring.maxLengths[key]
    const text = fields[/** @type {keyof Request} */ (key)] ?? ''
    if ([...text].length > most) return `\`${key}\` is longer than ${most} characters`
  }
  return undefined
}

/**
 * A model's entry opens the gate `agents`. Any other that waits for a selection is a person's.
 * @param {Plan} plan
 * @param {string} tool
 */
const closingGate = (plan, tool) =>
  gatesOn(plan, tool).find(
    ([name, { action }]) => action === 'deny' || (action === 'select' && name !== 'agents'),
  )?.[0]

/**
 * The entry for a request that has no problem. Its digest covers the tools that it is granted.
 * @param {Plan} plan
 * @param {string} id
 * @param {Request} request
 * @returns {Entry}
 */
export function entryFor(plan, id, request) {
  const { name, description, whenPrompt, identityPrompt, capabilities } = request
  const modes = toolsOf(id).filter(([mode]) => request.modes.includes(mode))
  /** @type {Omit<Entry, 'digest'>} */
  const entry = {
    kind: 'subagent',
    authored: true,
    name,
    description,
    selected: false,
    when: { lines: whenPrompt.split('\n') },
    opens: modes.map(([, tool]) => tool),
    child: {
      persona: { lines: identityPrompt.split('\n') },
      modes: Object.fromEntries(modes),
      context: 'fresh',
      tools: [...new Set(capabilities.flatMap((name) => plan.authoring.capabilities[name]))].sort(),
      requires: capabilities,
      replies: request.modes.includes('continuable') && plan.session.childReplyToParent,
    },
  }
  return { ...entry, digest: sha256(JSON.stringify(entry)) }
}
