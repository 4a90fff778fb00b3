// The little that obagent uses of Claude Code's interface for plugins, and what the judge answers.

export type Fields = Record<string, any>
export type Engine = Record<string, Fields>
export type Next = ((event: Fields) => any) & { called?: boolean }
export type Hook = ($: Engine, event: Fields, next: Next) => unknown
export interface On {
  (event: string, hook: Hook): { catch(hook: Hook): void }
  (event: string, matcher: Fields, hook: Hook): { catch(hook: Hook): void }
}

export interface Subagent {
  definition: { name: string; tools: string[]; model: string }
  limits: { timeoutSeconds?: number; maxOutputBytes?: number }
}

export interface Setup {
  state: string
  longPrompt: string | null
  entries: string[]
  subagents: Record<string, Subagent | undefined>
  ownChildren: boolean
  watched: string[]
  asks: boolean
  prefix: string | null
}
