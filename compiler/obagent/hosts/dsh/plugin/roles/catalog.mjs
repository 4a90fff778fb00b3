// The roles in a plan, and the names that they go by. DSH never contacts a hub.
import { Refusal } from '../refusal.mjs'
import { lookUp } from '../view.mjs'

/** @import { Entry, Plan } from '../plan.js' */
/** @import { Subject } from '../subjects.mjs' */
/** @import { Role } from './types.js' */
/** @typedef {{id: string, entry: Entry, role: Role}} PlannedRole `id` is the entry's. */

export const TO_INSTALL = 'then `obagent host install`, and restart DSH'
const SELECTOR = /^\w[\w./@+-]{0,239}$/

/**
 * @param {Plan} plan
 * @returns {PlannedRole[]}
 */
export const rolesOf = (plan) =>
  Object.entries(plan.entries).flatMap(([id, entry]) =>
    entry.role ? { id, entry, role: entry.role } : [],
  )

/** @param {PlannedRole} planned */
export const nameOf = ({ id, entry, role }) => (entry.name === id ? role.displayName : entry.name)

/**
 * What its child can really do here: `denyTools`, a gate or the host may take away all the tools of
 * a capability that the role was granted, and one tool may bring several powers.
 * @param {Subject} subject
 * @param {PlannedRole} planned
 */
export function grantOf({ plan, view }, { id, role }) {
  const tools = view.tools(id, 'continuable')
  const isKept = (/** @type {string} */ capability) => {
    const bound = lookUp(plan.bindings, capability) ?? []
    return !bound.length || bound.some((tool) => tools.includes(tool))
  }
  const powers = tools.flatMap((tool) => lookUp(plan.powers, tool) ?? [])
  const granted = [...new Set([...role.granted.filter(isKept), ...powers])].sort()
  const lacking = (/** @type {string[]} */ all) => all.filter((one) => !granted.includes(one))
  return {
    granted,
    notGranted: lacking([...role.granted, ...role.notGranted]).sort(),
    denied: lacking(role.denied),
  }
}

/**
 * An entry's id comes first, then `hub/name`, then the role's own name or id.
 * @param {Plan} plan
 * @param {string} selector
 */
export function findRole(plan, selector = '') {
  if (!SELECTOR.test(selector)) throw new Refusal('name a role first. `/rolehub list` has them')
  const roles = rolesOf(plan)
  const named = (/** @type {(role: Role) => string[]} */ namesOf) =>
    roles.filter(({ role }) =>
      namesOf(role).some((name) => [name, `${name}@${role.version}`].includes(selector)),
    )
  const found = [
    roles.filter(({ id }) => id === selector),
    named(({ hub, name }) => [`${hub}/${name}`]),
    named(({ name, id }) => [name, id]),
  ].find(({ length }) => length)
  if (found?.length === 1) return found[0]
  if (found) {
    const ids = found.map(({ id }) => id).join(', ')
    throw new Refusal(`\`${selector}\` fits several entries. Name one of them: ${ids}`)
  }
  if (lookUp(plan.entries, selector)) {
    throw new Refusal(`\`${selector}\` is no role. \`/ob select ${selector}\` selects that entry`)
  }
  throw new Refusal(
    `this plan has no role \`${selector}\`; \`/rolehub list\` shows those that it has. ` +
      `To add it, run \`obagent hub add ${selector}\` beside the policy, ${TO_INSTALL}`,
  )
}
