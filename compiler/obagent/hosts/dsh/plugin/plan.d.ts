// The parts of a plan that the plugin reads. obagent/plan/model.py describes them all.

export type Audience = 'all' | 'main' | 'children'
export type Mode = 'one-shot' | 'continuable'
export type Verdict = 'allow' | 'ask' | 'deny'
export type Variables = Record<string, string | undefined>

export interface Decision {
  verdict: Verdict
  rules: string[]
  reason: string
}

export interface Text {
  lines: string[]
  variables?: Record<string, string>
}

export interface Rule {
  action: 'ask' | 'deny'
  appliesTo: Audience | string[]
  read?: string[]
  write?: string[]
  run?: string[]
  fetch?: string[]
  except?: string[]
}

export type Verb = 'read' | 'write' | 'run' | 'fetch'

export interface Gate {
  action: 'select' | 'ask' | 'deny'
  appliesTo: Audience | string[]
  tools: string[]
  except?: string[]
  message?: string
}

export interface Model {
  provider: string
  model: string
  reasoningEffort?: string
}

export interface Limits {
  maxTurns?: number
  timeoutSeconds?: number
  maxTokens?: number
  maxOutputBytes?: number
}

export interface Child {
  persona: Text
  modes: Partial<Record<Mode, string | null>>
  context: 'fresh' | 'fork'
  model?: Model
  fallbacks?: (Model | null)[]
  tools: string[]
  requires?: string[]
  replies?: boolean
  limits?: Limits
  only?: Partial<Record<Verb, string[]>>
}

export interface Entry {
  kind: 'subagent' | 'native' | 'role'
  name: string
  description?: string
  selected: boolean
  when?: Text
  opens: string[]
  alsoSelects?: string[]
  child?: Child
  role?: import('./roles/types.js').Role
  /** A model made it. No installed plan has such an entry. */
  authored?: true
  digest: string
}

export interface Plan {
  format: string
  session: {
    enabled: boolean
    locked: boolean
    childReplyToParent: boolean
    presets: Record<string, string[]>
    models?: string[]
  }
  segments: Record<string, { appliesTo: Audience; text: Text }>
  prompts: Record<'idle' | 'roster' | 'parallel' | 'followUp' | 'reply', Text>
  deny: Record<string, Gate>
  rules?: Record<string, Rule>
  bindings: Record<string, string[]>
  powers: Record<string, string[]>
  allowlists: { models: string[]; paths: string[] }
  entries: Record<string, Entry>
  hostChildren: { startedBy: string[]; tools: string[] }
  authoring: {
    enabled: boolean
    scope: 'own' | 'all'
    maxEntries: number
    capabilities: Record<string, string[]>
    maxLengths: Record<string, number>
    guide: Text
  }
  hubs: Record<string, import('./roles/types.js').Hub>
}
