// What the role picker shows. Each field is copied by name, so that nothing else gets out.
import { grantOf, nameOf, rolesOf } from '../roles/catalog.mjs'
import { openRooms } from '../roles/room.mjs'
import { whyNotStart } from '../roles/start.mjs'
import { startedRoles } from '../roles/started.mjs'
import { describe } from './dock-state.mjs'
import { toldApart } from './names.mjs'

/** @import { Subject } from '../subjects.mjs' */
/** @import { PickerState, PublicRole } from './public.js' */

/**
 * @param {Subject} subject
 * @returns {Promise<PickerState>}
 */
export async function pickerState(subject) {
  const rooms = openRooms(subject)?.map(({ id, name }) => ({ id, name })) ?? null
  const roles = toldApart(rolesOf(subject.setting.plan).map((one) => publicRole(subject, one)))
  const started = (await startedRoles(subject)).map(
    ({ id, entry, label, state, reason, room = '' }) => ({
      id,
      name: roles.find((role) => role.id === entry)?.name ?? entry,
      label,
      state,
      reason,
      room: rooms?.find((open) => open.id === room)?.name ?? room,
    }),
  )
  return { roles, started, rooms }
}

/**
 * @param {Subject} subject
 * @param {import('../roles/catalog.mjs').PlannedRole} planned
 * @returns {PublicRole}
 */
function publicRole(subject, planned) {
  const { id, entry, role } = planned
  const { description, only, gates } = describe(subject, entry, id)
  return {
    id,
    name: nameOf(planned),
    description,
    hub: role.hub,
    role: role.name,
    version: role.version,
    tags: role.tags,
    trust: role.trust,
    digest: role.bundleDigest,
    ...grantOf(subject, planned),
    only,
    gates,
    unavailable: whyNotStart(subject, id) ?? '',
  }
}
