// Roles as a plan holds them (obagent/plan/role.py), and the parts of Agent Team Room 0.6.0 in use.
import type { Agent } from '../dsh.js'
import type { Text } from '../plan.js'

export interface Hub {
  catalogUrl?: string
  trustedPublishers: string[]
  allowCommunityRoles: boolean
}

export interface Skill {
  description: string
  files: Record<string, Text>
  images?: Record<string, string>
}

export interface Role {
  hub: string
  id: string
  name: string
  version: string
  displayName: string
  description: string
  tags: string[]
  trust: 'reference' | 'community'
  manifestDigest: string
  bundleDigest: string
  promptMode: 'append' | 'replace'
  skills: Record<string, Skill>
  granted: string[]
  notGranted: string[]
  denied: string[]
  approvedInAdvance?: string[]
}

interface Address {
  sessionId: string
}

interface MemberProvider {
  id: string
  attach(request: { parent: Agent; descriptor: Address }): Promise<{
    name: string
    connection: { protocol: string; address: Address; sessionId: string }
  }>
  deliver(request: {
    parent: Agent
    member: { connection: { address: Address } }
    message: string
    signal: AbortSignal
  }): Promise<{ deliveryId: string }>
}

export interface Rooms {
  registerMemberProvider(provider: MemberProvider): () => void
  listRooms(leader: Agent): { id: string; name: string }[]
  getRoom(
    leader: Agent,
    id: string,
  ): { members: { memberId: string; connection: { sessionId?: string } }[] }
  attachMember(
    leader: Agent,
    id: string,
    member: { providerId: string; descriptor: Address; profile: Record<string, string> },
    signal: AbortSignal,
  ): Promise<unknown>
  removeMember(leader: Agent, id: string, memberId: string, interrupt: boolean): Promise<unknown>
}
