// A DSH plugin for tests: as much of Agent Team Room 0.6.0's service as obagent uses, in memory.
// A room's `fault` makes it fail: "full" before a member is added, "disk" after, and "stuck"
// after, and again when the member is to be removed.
import { randomUUID } from 'node:crypto'

export const inject = ['tools']

export function apply(ctx) {
  const providers = new Map()
  const all = new Map()
  const led = (leader, id) => {
    if (all.get(id)?.leader !== leader.id) throw new Error(`you lead no room ${id}`)
    return all.get(id)
  }
  const interrupt = (parent, member) =>
    providers.get(member.providerId)?.interrupt?.({ parent, member })

  const rooms = {
    registerMemberProvider(provider) {
      if (providers.has(provider.id)) throw new Error(`${provider.id} is there already`)
      providers.set(provider.id, provider)
      return () => providers.delete(provider.id)
    },
    createRoom(leader, { name, fault }) {
      const room = { id: randomUUID(), name, fault, leader: leader.id, open: true, members: [] }
      all.set(room.id, room)
      return room
    },
    listRooms: (leader) => [...all.values()].filter((one) => one.open && one.leader === leader.id),
    getRoom: led,
    async attachMember(parent, id, { providerId, descriptor, profile }, signal) {
      const room = led(parent, id)
      await room.admission // A test may hold the door.
      if (room.fault === 'full') throw new Error('the room is full')
      const attached = await providers.get(providerId).attach({ parent, descriptor, signal })
      room.members.push({ memberId: randomUUID(), providerId, profile, ...attached })
      if (room.fault) throw new Error('the disk is full')
      return room.members.at(-1)
    },
    async sendMessage(parent, id, memberId, message, signal) {
      const member = led(parent, id).members.find((one) => one.memberId === memberId)
      return providers.get(member.providerId).deliver({ parent, member, message, signal })
    },
    async removeMember(parent, id, memberId, interrupting = true) {
      const { members, fault } = led(parent, id)
      if (fault === 'stuck') throw new Error('the room is busy')
      const index = members.findIndex((one) => one.memberId === memberId)
      const [member] = members.splice(index, 1)
      if (interrupting) await interrupt(parent, member)
    },
    async closeRoom(parent, id) {
      const room = led(parent, id)
      room.open = false
      for (const member of room.members) await interrupt(parent, member)
    },
  }
  ctx.provide('rooms', rooms)

  ctx.tools.register({
    name: 'room_send',
    description: 'Write to a member of a room.',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    async execute({ room_id, to_member_id, message }, { agent, signal }) {
      return (await rooms.sendMessage(agent, room_id, to_member_id, message, signal)).deliveryId
    },
  })
}
