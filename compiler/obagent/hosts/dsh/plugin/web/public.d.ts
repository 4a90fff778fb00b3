// All that obagent tells a browser. Add no hub URL, local path, receipt or prompt.
import type { Mode, Verb } from '../plan.js'
import type { State } from '../roles/started.mjs'

export interface PublicEntry {
  /** The word that `/ob select` takes. */
  id: string
  kind: 'subagent' | 'native' | 'role' | 'model-made'
  name: string
  description: string
  powers: string[]
  /** Its `only`, with no absolute path. */
  only: Partial<Record<Verb, string[]>>
  /** The first of the policy's own gates on files, commands and sites that bind it. */
  gates: string[]
  modes: Mode[]
  /** Empty: the parent's. */
  model: string
  /** Why it can't be used, or empty. */
  unavailable: string
  /** A model-made entry that was selected here, and that another conversation has changed since. */
  changed: boolean
}

export interface DockState {
  enabled: boolean
  locked: boolean
  /** Who a root is under OBAGENT_AGENT, or in a branch of a child's conversation. Else empty. */
  runsAs: string
  selected: string[]
  /** In force though not selected, because a selected entry needs them. */
  along: string[]
  entries: PublicEntry[]
  presets: { name: string; ids: string[] }[]
  hasRoles: boolean
  plan: {
    origin: 'workspace' | 'default' | 'built-in' | 'patch'
    /** The source's name, without its folder. */
    file: string
    digest: string
    /** Another plan is installed, and takes over when DSH restarts. */
    replaced: boolean
  }
}

export interface PublicRole extends Pick<PublicEntry, 'only' | 'gates'> {
  id: string
  name: string
  description: string
  hub: string
  role: string
  version: string
  tags: string[]
  trust: 'reference' | 'community'
  digest: string
  granted: string[]
  notGranted: string[]
  denied: string[]
  /** Why it can't start, or empty. */
  unavailable: string
}

export interface StartedRole {
  id: string
  name: string
  label: string
  state: State
  /** Why it is neither working nor idle, or empty. */
  reason: string
  room: string
}

export interface PickerState {
  roles: PublicRole[]
  started: StartedRole[]
  /** Null without the Room plugin. */
  rooms: { id: string; name: string }[] | null
}
