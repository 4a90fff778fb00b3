// A person starts a role. The prompt goes to the child, and nowhere else.
import { newChildId } from '../child-id.mjs'
import { startChild } from '../delegate.mjs'
import { Refusal } from '../refusal.mjs'
import { MainAgent } from '../subjects.mjs'
import { nameOf } from './catalog.mjs'
import { keepListed } from './listing.mjs'
import { checkRoom, joinRoom } from './room.mjs'
import { joining, ROLE_MARK, ROOM_MARK, startNotice } from './started.mjs'

/** @import { Subject } from '../subjects.mjs' */
/** @import { Options } from './arguments.mjs' */
/** @import { PlannedRole } from './catalog.mjs' */

const NO_TASK_YET = 'You have no task yet. Say in one sentence what you can do, and wait.'

/**
 * The switch and the selection say what the main agent may call, so a person needs neither. But
 * a lock makes them the list of all that runs.
 * @param {Subject} parent
 * @param {string} id
 * @returns {string | undefined}
 */
export function whyNotStart(parent, id) {
  if (!(parent instanceof MainAgent)) {
    return 'only a main agent has children, and this is none. Start it from a new conversation'
  }
  const { view, plan } = parent
  const unavailable = view.unavailable(id)
  if (unavailable) return unavailable
  if (!plan.session.locked || view.active.includes(id)) return undefined
  return view.enabled
    ? "this plan is locked, and the role's entry lacks `selected: true`"
    : 'this plan is locked with the switch off'
}

/**
 * @param {Subject} parent
 * @param {PlannedRole} planned
 * @param {Options} options
 * @param {AbortSignal} signal
 */
export async function startRole(parent, { id, entry, role }, options, signal) {
  const { label = nameOf({ id, entry, role }), prompt = NO_TASK_YET, room } = options
  const why = whyNotStart(parent, id)
  if (why) throw new Refusal(`\`${id}\` can't be started: ${why}`)
  if (room) checkRoom(parent, room)

  const childId = newChildId(parent.plan, id, 'continuable') + (room ? ROOM_MARK : ROLE_MARK)
  const task = { description: label, prompt, childId }
  joining.add(childId)
  try {
    const child = await startChild(parent, id, 'continuable', task, signal)
    await keepListed(parent, label)
    if (room) await joinRoom(parent, room, child, role, signal)
  } finally {
    joining.delete(childId)
  }
  return startNotice(`\`${id}\` (${role.hub}/${role.name}@${role.version}).`, childId, room)
}
