// What the role picker shows. Each field is copied by name, so that nothing else gets out.
import { rolesOf } from '../roles/catalog.mjs'
import { openRooms } from '../roles/room.mjs'
import { whyNotStart } from '../roles/start.mjs'
import { startedRoles } from '../roles/started.mjs'

/**
 * @param {import('../subjects.mjs').Subject} subject
 * @returns {import('./public.js').PickerState}
 */
export function pickerState(subject) {
  const { plan } = subject.setting
  const rooms = openRooms(subject)?.map(({ id, name }) => ({ id, name })) ?? null
  const roles = rolesOf(plan)
  const names = new Map(
    roles.map(({ id, entry, role }) => [id, entry.name === id ? role.displayName : entry.name]),
  )
  return {
    roles: roles.map(({ id, entry, role }) => ({
      id,
      name: names.get(id) ?? id,
      description: entry.description || role.description,
      hub: role.hub,
      role: role.name,
      version: role.version,
      tags: role.tags,
      trust: role.trust,
      digest: role.bundleDigest,
      granted: role.granted,
      notGranted: role.notGranted,
      denied: role.denied,
      unavailable: whyNotStart(subject, id) ?? '',
    })),
    started: startedRoles(subject).map(({ id, entry, label, state, room = '' }) => ({
      id,
      name: names.get(entry) ?? entry,
      label,
      state,
      room: rooms?.find((open) => open.id === room)?.name ?? room,
    })),
    rooms,
  }
}
