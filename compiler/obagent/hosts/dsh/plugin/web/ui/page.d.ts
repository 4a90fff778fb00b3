// The parts of DSH 0.2.1's page that the dock and the picker use.
import type * as React from 'react'
import type { Word } from './words.js'

export type Translate = (word: Word, values?: Record<string, string | number>) => string
type Dispose = () => void
type Props<Own> = React.FC<React.PropsWithChildren<Own & { className?: string }>>
type Icon = React.FC<{ size?: number }>
type Toggle = { checked: boolean; disabled?: boolean; onChange(checked: boolean): void }
type Native<Tag extends 'button' | 'input'> = React.ComponentProps<Tag>

export type Tone = 'outline' | 'neutral' | 'success' | 'info' | 'warning' | 'danger'

export interface Components {
  Button: Props<Native<'button'> & { variant?: 'primary' | 'outline'; size?: 'sm' }>
  Checkbox: Props<Toggle & { label: string }>
  Input: Props<Native<'input'> & { icon?: React.ReactNode }>
  Modal: Props<{
    open: boolean
    title: string
    closeLabel: string
    contentClassName?: string
    onClose(): void
  }>
  Pill: Props<Native<'button'> & { active?: boolean }>
  StateDot: Props<{ state: 'ongoing' | 'done' | 'idle' | 'warning' | 'error'; size?: number }>
  Switch: Props<Toggle & { label: string }>
  Tag: Props<{ tone?: Tone }>
  IconChevronDownOutlineRegular: Icon
  IconChevronRightOutlineRegular: Icon
  IconChevronUpOutlineRegular: Icon
  IconSearchOutlineRegular: Icon
  IconUsersOutlineRegular: Icon
}

export interface Require {
  (name: 'react'): typeof React
  (name: '@deepseek-ai/dsh-client-ui-primitives'): Components
}

interface SessionSummary {
  id: string
  origin?: string
  parentId?: string
  /** It has had no turn yet. */
  blank: boolean
  retainedBy: { mainView?: number }
}

/** What DSH gives a component in any slot. */
export interface SlotProps {
  t: Translate
  useSessions<T>(pick: (sessions: { byId: Record<string, SessionSummary> }) => T): T
}

/** What it gives one in a conversation's slot. */
export interface SessionSlotProps extends SlotProps {
  sessionId: string
  useProjection(key: string): unknown
}

export interface Answer {
  kind: 'success' | 'error'
  text?: string
}

type Executed = { ok: true; value?: { result: Answer } } | { ok: false }

export interface Page {
  plugin(plugin: unknown): PromiseLike<unknown>
  effect(start: () => Dispose): void
  on(event: 'connection/reset', listener: () => void): Dispose
  on(event: 'command/executed', listener: (id: string, name: string, answer: Answer) => void): Dispose
  conversation: { blocks: { set(id: string, block?: { reason: string }): void } }
  locale: { register(namespace: string, words: Record<string, Record<string, string>>): Dispose }
  remote: {
    commands: {
      execute(id: string, line: string, files: [], signal: AbortSignal): Promise<Executed>
    }
  }
  slots: {
    inject(slot: string, register: () => Dispose): void
    register(
      cell:
        | { name: string; id: string; order: number; locale: string; inject(): object }
        | { name: string; key: string },
      component: React.FC<never>,
    ): Dispose
  }
  uiWorkspace: {
    openSession(child: { parentSessionId: string; childSessionId: string; mode: string }): void
  }
}

declare global {
  interface Window {
    __ModuleLoader__: {
      load(module: { id: string; factory(require: Require): { apply(ctx: Page): void } }): void
    }
  }
}
