import type { Call, Result } from '../dsh.js'
import type { Entry, Mode } from '../plan.js'

/** What a model asks for. It names capabilities, never tools. */
export interface Request {
  name: string
  description: string
  whenPrompt: string
  identityPrompt: string
  modes: Mode[]
  capabilities: string[]
}

/** What the names in the log say of the latest record of an entry or a proposal. */
export interface Head {
  id: string
  revision: number
  isProposal: boolean
  file: string
}

/** That record, read. `after` is whole for an entry. */
export type Stored =
  | { damage: string }
  | { damage?: undefined; digest: string; time: string; session: string | null; after: Request }

export interface NewRecord {
  action: 'create' | 'update' | 'propose' | 'refuse'
  id?: string
  session: string
  before: Partial<Request>
  after: Partial<Request>
  tool?: string
  asked?: Record<string, string>
  reason?: string
}

/** One revision that a session wrote, or that a person gave it. */
export interface Holding {
  digest: string
  selectedBy: 'model' | 'person' | null
}

/** A stored entry, as it stands for one session. */
export interface Row {
  id: string
  revision: number
  /** What `/ob select` takes for exactly this revision. */
  token: string
  digest?: string
  time?: string
  session?: string | null
  /** The session has this revision: its text may reach the session's model. */
  held: boolean
  /** The session had an earlier one. */
  stale: boolean
  selected: boolean
  problem?: string
  /** Only if there is no problem. */
  entry?: Entry
}

declare module '../dsh.js' {
  interface Events {
    'tools/result'(call: Call, result: Result): void
  }
}
