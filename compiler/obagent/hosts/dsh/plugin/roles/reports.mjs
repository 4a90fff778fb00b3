// What `/rolehub` tells of hubs and roles. A browser shows these texts, so they have no hub's URL
// and no prompt. The web interface shows the first line of each, and the rest on a click.
import { servedChild } from '../served.mjs'
import { grantOf, rolesOf, TO_INSTALL } from './catalog.mjs'
import { whyNotStart } from './start.mjs'
import { startedRoles } from './started.mjs'

/** @import { Subject } from '../subjects.mjs' */
/** @import { PlannedRole } from './catalog.mjs' */

/** @param {Subject} subject */
export function hubsReport({ plan }) {
  const roles = rolesOf(plan)
  const lines = Object.entries(plan.hubs).map(([name, hub]) => {
    const used = roles.filter(({ role }) => role.hub === name).length
    const community = hub.allowCommunityRoles ? 'allowed' : 'refused'
    return (
      `${name} (${hub.catalogUrl ? 'HTTPS' : 'folder'}): ${counted(used, 'role')} in the plan; ` +
      `trusted publishers: ${listed(hub.trustedPublishers)}; community roles ${community}`
    )
  })
  return [`This plan knows ${counted(lines.length, 'hub')}.`, ...lines].join('\n')
}

/** @param {Subject} subject */
export function listReport(subject) {
  const lines = rolesOf(subject.plan).map(({ id, entry, role }) => {
    const why = whyNotStart(subject, id)
    const note = why ? `can't be started: ${why}` : entry.description || role.description
    return `${id}: ${role.hub}/${role.name}@${role.version}, ${role.trust} - ${note}`
  })
  const more = `For more, run \`obagent hub list\` and \`obagent hub add ROLE\`, ${TO_INSTALL}.`
  return [`This plan has ${counted(lines.length, 'role')}.`, ...lines, more].join('\n')
}

/**
 * @param {Subject} subject
 * @param {PlannedRole} planned
 */
export function inspectReport(subject, { id, entry, role }) {
  const { model, limits = {} } = entry.child ? servedChild(subject.governor.ctx, entry.child) : {}
  const why = whyNotStart(subject, id)
  const { granted, notGranted, denied } = grantOf(subject, { id, entry, role })
  const starters = entry.when ? 'a person, or the main agent while it is selected' : 'a person'
  const facts = {
    Role: `${role.id}, ${role.trust}`,
    Tags: listed(role.tags),
    Granted: listed(granted),
    'Approved in advance': listed(role.approvedInAdvance ?? []),
    'Not granted': listed(notGranted),
    Denied: listed(denied),
    Tools: listed(subject.view.tools(id, 'continuable')),
    Skills: listed(Object.keys(role.skills)),
    Prompt: role.promptMode === 'append' ? "follows DSH's persona" : "replaces DSH's persona",
    Model: model ? `${model.provider}/${model.model}` : "the parent's",
    Limits: listed(Object.entries(limits).map((limit) => limit.join(' '))),
    'Started by': why ? `nobody here: ${why}` : starters,
    'Manifest digest': role.manifestDigest,
    'Bundle digest': role.bundleDigest,
  }
  return [
    `${id}: ${role.displayName}, ${role.hub}/${role.name}@${role.version}`,
    role.description,
    ...Object.entries(facts).map((fact) => fact.join(': ')),
  ].join('\n')
}

/** @param {Subject} subject */
export async function sessionsReport(subject) {
  const lines = (await startedRoles(subject)).map(({ id, entry, label, state, reason, room }) => {
    const standing = reason ? `${state} (${reason.replace(/\s+/g, ' ')})` : state
    const facts = [standing, `session ${id}`, ...(room ? [`room ${room}`] : [])]
    return `${JSON.stringify(label)}: ${[entry, ...facts].join(', ')}`
  })
  return [`This conversation has started ${counted(lines.length, 'role')}.`, ...lines].join('\n')
}

/** @param {string[]} names */
const listed = (names) => names.join(', ') || 'none'

/**
 * @param {number} count
 * @param {string} noun
 */
const counted = (count, noun) => `${count || 'no'} ${noun}${count === 1 ? '' : 's'}`
