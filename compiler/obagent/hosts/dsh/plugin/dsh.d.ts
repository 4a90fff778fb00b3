// The parts of DSH 0.2.1 that the plugin uses.
import type { Model, Variables } from './plan.js'
import type { Rooms } from './roles/types.js'

export type Dispose = () => void
/** What a model or another plugin supplies: check it before use. */
export type Fields = Record<string, unknown>

export interface Block {
  type: string
  text?: string
}

export interface Message {
  content: Block[]
  source: { kind: string; senderSessionId?: string }
}

export interface Session {
  header: { id: string; cwd?: string; origin?: string; parentSession?: string }
  snapshotEvents(): SessionEvent[]
}

export interface SessionEvent {
  seq: number
  type: string
  data: {
    commandId: string
    name?: string
    args?: string
    kind?: string
    text?: string
    reason?: {
      kind: string
      error?: { message: string; code: string; status?: number }
      reason?: { kind: string; reason?: string }
    }
    childId?: string
    childCreatedAt?: number
    label?: string
  }
}

export interface RequestConfig extends Model {
  maxTokens?: number
}

export interface Agent {
  id: string
  ctx: Context
  session: Session
  options: Model
  status: 'idle' | 'running'
  cancel(cause: { kind: 'hook'; reason: string }): void
  /** Opens a turn, whether or not a message waits. */
  wakeDriver(): void
}

export interface Call {
  callId: string
  name: string
  arguments: Fields | null
  agent?: Agent
  /** The call of `run_code` that made this one. */
  parent?: unknown
  signal: AbortSignal
}

export interface Result {
  isError: boolean
  value?: unknown
  content: Block[]
}

export interface Tool<Value = string> {
  name: string
  description: string
  parameters: Fields
  output: { schema: Fields; render(args: Fields, value: Value): Block[] }
  isConcurrencySafe(): boolean
  execute(args: Fields | null, call: Call): Promise<Value>
}

export interface Section {
  name: string
  text: string
  interpolate?: boolean
}

export interface Assembly {
  sections: Section[]
  contexts: Section[]
  tools: { name: string }[]
  variables: Variables
}

interface SectionSource {
  name: string
  order: number
  text: string | ((context: { agent?: Agent }) => string)
  interpolate?: boolean
  required?: boolean
  complete?: boolean
}

export interface Activation {
  result: Promise<{ output: Block[]; stopReason: string }>
  dispose(): Promise<void>
}

export interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

interface Subagents {
  startActivation(spec: Fields): Promise<Activation>
  sendMessage(from: Agent, to: string, text: Block[], how: { signal: AbortSignal }): Promise<string>
}

type Next<T> = () => Promise<T>
type Around<Arguments extends unknown[], T> = (...args: [...Arguments, Next<T>]) => Promise<T>

interface Events {
  'agent/created'(event: { agent: Agent; source: string }): void
  'agent/disposed'(event: { agent: Agent }): void
  'agent/status'(event: { status: 'idle' | 'running' }): void
  'agent/error'(event: { error: Error }): void
  'agent/pre-step': Around<[{ messages: Message[] }], { kind: string; messages?: Message[] }>
  'agent/request': Around<[unknown], RequestConfig>
  'session/event'(session: Session, event: SessionEvent): void
  'subagent/end'(event: { id: string; stopReason: string }): void
  'system-prompt/assemble': Around<[Assembly, { agent?: Agent }], Assembly>
  'tools/change'(): void
  'tools/result'(call: Call, result: Result): void
  'tools/pre-execute': Around<[Call], { kind: string; reason?: string }>
  'tools/execute': Around<[Call], Result>
  'tools/post-execute': Around<[Call, Result], { kind: string; content?: Block[] }>
}

type Renderer = (schemas: { name: string }[], format: unknown) => string

/** Services that a profile may lack, or that the plugin need not wait for. */
interface Optional {
  agents: { get(id: string): Agent | undefined }
  approval: { effectivePolicy(session: Session): 'ask' | 'never' }
  attachments: {
    saveImage(image: { data: Buffer; mediaType: string; name: string }): Promise<unknown>
  }
  dshHomePath(): string
  launchEnvironment: { get(name: string): { value: string; source: string } | undefined }
  llm: { listProviders(): { id: string }[] }
  loader: { import(name: string): Promise<Record<'renderToolsSdk' | 'renderToolsSdkPy', Renderer>> }
  ptcRuntime: { language: string; programFormat: unknown }
  rooms: Rooms
  sessionQuery: {
    listSessions(): Promise<Pick<Session, 'header'>[]>
    readSession(id: string): Promise<{ events: SessionEvent[] }>
  }
  sessions: { flush(session: Session): Promise<unknown> }
  sessionTitle: { rename(session: Session, title: string): unknown }
  spillStore: { root?: string }
  subagents: Subagents
  web: {
    config: { fetchProvider: { get(): string | undefined } }
    fetchProviderEnv?: string
    fetchProviders: Map<string, { id: string; available(): boolean }>
  }
}

export interface Context {
  on<E extends keyof Events>(event: E, listener: Events[E], options?: { prepend: true }): Dispose
  get<S extends keyof Optional>(service: S): Optional[S] | undefined
  inject<S extends string>(
    services: S[],
    apply: (ctx: Context & Pick<Optional, S & keyof Optional>) => void,
  ): void
  provide(service: string, value: unknown): void
  effect(start: () => Dispose): void
  logger: { warn(message: unknown): void }
  commands: {
    register(command: {
      name: string
      description: string
      input: { hint: string }
      recordInput?: boolean
      handler(input: {
        agent: Agent
        rawInput: string
        signal: AbortSignal
      }): CommandResult | Promise<CommandResult>
    }): Dispose
  }
  sessionProjections: {
    register<State>(projection: {
      key: string
      stateVersion: number
      stateSchema: { parse(value: State): State }
      init(header: unknown, inheritedEvents: number): State
      apply(state: State, event: SessionEvent): State
    }): Dispose
    stateOf(session: Session, key: string): unknown
  }
  systemPrompt: {
    section(section: SectionSource): Dispose
    context(context: SectionSource): Dispose
    layers: {
      merge<T>(agent: Agent, pick: (layer: { sections: Map<string, SectionSource> }) => T): T
    }
  }
  tools: {
    register<Value>(tool: Tool<Value>): Dispose
    guard(guard: (call: Call) => string | undefined): Dispose
    restrict(filter: { deny: string[] }): Dispose
    presentAs(mode: 'native'): Dispose
    sdkSchemas(agent: Agent): { name: string }[]
    view(agent: Agent): { visible: Map<string, unknown>; restrictableNames: Set<string> }
  }
  workingDirectory: { get(session: Session): string }
}
