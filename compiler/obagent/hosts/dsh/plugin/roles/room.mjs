// Agent Team Room, if it is installed. Its own way to attach a session fails on DSH 0.2, so roles
// join through a member provider.
import { checkResumable, originOf } from '../child-id.mjs'
import { Refusal } from '../refusal.mjs'
import { REPLY_TOOL } from '../view.mjs'
import { loggedRoles } from './started.mjs'

/** @import { Activation, Agent, Call, Context } from '../dsh.js' */
/** @import { Governor } from '../governor.mjs' */
/** @import { Subject } from '../subjects.mjs' */
/** @import { Role, Rooms } from './types.js' */

/** Room stores this with each member. */
const PROVIDER = 'obagent'

/**
 * The provider has no `interrupt`, so removing a member or closing a room leaves the child alone.
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function serveRooms(ctx, governor) {
  ctx.inject(['rooms', 'subagents'], (scope) => {
    const isInToolCall = trackCalls(scope)
    scope.effect(() =>
      scope.rooms.registerMemberProvider({
        id: PROVIDER,
        async attach({ parent, descriptor: { sessionId } }) {
          const { label } = ownRole(governor.subjectOf(parent), sessionId)
          const connection = { protocol: 'dsh.session/v1', address: { sessionId }, sessionId }
          return { name: label, connection }
        },
        async deliver({ parent, member, message, signal }) {
          const subject = governor.subjectOf(parent)
          const { id } = ownRole(subject, member.connection.address.sessionId)
          // The compiler's checks count on this being the main agent's only way to a role.
          if (isInToolCall(parent) && subject.verdict(REPLY_TOOL) !== 'allow') {
            throw new Refusal(`the model may write to a role only while \`${REPLY_TOOL}\` is open`)
          }
          const content = [{ type: 'text', text: message }]
          return { deliveryId: await scope.subagents.sendMessage(parent, id, content, { signal }) }
        },
      }),
    )
  })
}

/**
 * Room doesn't say whether a message comes from its tools or from a person's command.
 * @param {Context} ctx
 * @returns {(agent: Agent) => boolean}
 */
function trackCalls(ctx) {
  /** @type {Set<Call>} */
  const calls = new Set()
  ctx.on('tools/execute', (call, next) => {
    calls.add(call)
    return next().finally(() => calls.delete(call))
  })
  return (agent) => [...calls].some((call) => call.agent === agent)
}

/**
 * @param {Subject} parent
 * @param {string} childId
 */
function ownRole(parent, childId) {
  const origin = originOf(childId)
  const child = loggedRoles(parent).find(({ id }) => id === childId)
  if (!origin || !child) throw new Refusal('that is no role that this conversation has started')
  checkResumable(parent.plan, origin)
  return child
}

/**
 * The open rooms that this conversation leads. Nothing, without Room.
 * @param {Subject} parent
 */
export const openRooms = ({ governor, agent }) =>
  governor.ctx
    .get('rooms')
    ?.listRooms(agent)
    .map(({ id, name }) => ({ id, name }))

/**
 * @param {Subject} parent
 * @param {string} room
 */
export function checkRoom(parent, room) {
  const rooms = openRooms(parent)
  if (!rooms) {
    throw new Refusal("--room needs the plugin dsh-agent-team-room, which DSH hasn't loaded")
  }
  if (rooms.some(({ id }) => id === room)) return
  const listed = rooms.map(({ id, name }) => `${id} (${name})`).join(', ') || 'none'
  throw new Refusal(`--room takes the id of an open room that this conversation leads: ${listed}`)
}

/**
 * Attach a new child. If that fails, nothing of it goes on.
 * @param {Subject} parent
 * @param {string} room
 * @param {Activation & {childId: string}} child
 * @param {Role} role
 * @param {AbortSignal} signal
 */
export async function joinRoom(parent, room, { childId, dispose }, role, signal) {
  const { agent, governor } = parent
  const rooms = /** @type {Rooms} */ (governor.ctx.get('rooms'))
  // Provenance for people to read. The child's id alone decides what it may do.
  const profile = {
    apiVersion: 'rolehub.dev/v1alpha1',
    kind: 'AgentRole',
    id: role.id,
    version: role.version,
    digest: `sha256:${role.bundleDigest}`,
  }
  try {
    const member = { providerId: PROVIDER, descriptor: { sessionId: childId }, profile }
    await rooms.attachMember(agent, room, member, signal)
    signal.throwIfAborted()
  } catch (error) {
    governor.stopReasons.set(childId, "a person started it for a room, which it couldn't join.")
    const undoing = [dispose(), leave(rooms, agent, room, childId)]
    const [stopped, left] = await Promise.allSettled(undoing)
    const lines = [
      `the role couldn't join the room, and is orphaned: ${messageOf(error)}`,
      `Session: ${childId}`,
      stopped.status === 'rejected'
        ? `It may still be running: ${messageOf(stopped.reason)}`
        : 'It was stopped.',
      left.status === 'rejected' && `The room may still list it: ${messageOf(left.reason)}`,
    ]
    throw new Refusal(lines.filter(Boolean).join('\n'))
  }
}

/**
 * @param {Rooms} rooms
 * @param {Agent} leader
 * @param {string} room
 * @param {string} childId
 */
async function leave(rooms, leader, room, childId) {
  const { members } = rooms.getRoom(leader, room)
  const member = members.find(({ connection }) => connection.sessionId === childId)
  if (member) await rooms.removeMember(leader, room, member.memberId, false)
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error))
