// The dock above the message box: one line with the master switch, which unfolds.
import { AnswerNote } from './answers.js'
import { h, React, ui } from './dsh.js'
import { Panel } from './panel.js'
import { useReading } from './reading.js'

/** @import { DockState } from '../public.js' */
/** @import { Conversation, Conversations } from './conversation.js' */
/** @import { SessionSlotProps, Translate } from './page.js' */

const MOST_NAMES_IN_SUMMARY = 12

/** @param {SessionSlotProps & Conversations} props */
export function Dock({ sessionId, useSessions, useProjection, conversationOf, t }) {
  const pulse = useProjection('obagentPulse')
  const isChild = useSessions(({ byId }) => byId[sessionId]?.origin === 'subagent')
  const isNew = useSessions(({ byId }) => byId[sessionId]?.blank)
  const conversation = conversationOf(sessionId)
  return isChild ? null : h(Card, { key: sessionId, conversation, isNew, pulse, t })
}

/** @param {{conversation: Conversation, isNew: boolean, pulse: unknown, t: Translate}} props */
function Card({ conversation, isNew, pulse, t }) {
  const [open, setOpen] = React.useState(false)
  const fold = React.useRef(/** @type {HTMLButtonElement | null} */ (null))
  const { dock, choice, saving, turningOff, failure, answer } = conversation
  const state = dock.value
  // A ticked entry comes into force by itself when its tools arrive.
  const waits = state?.entries.some(({ id, unavailable }) => unavailable && choice.selected.has(id))
  useReading(dock, { pulse, poll: open || waits })
  useHeldMessageBox(conversation, turningOff ? t('turningOff') : '')
  const problem = dock.failed ? t('unreadable') : failure && (failure.refusal ?? t('unsaved'))
  if (!state && !problem) return null

  /** @param {import('react').KeyboardEvent} event */
  const onKeyDown = (event) => {
    if (!open || event.key !== 'Escape' || event.nativeEvent.isComposing) return
    event.stopPropagation()
    setOpen(false)
    fold.current?.focus()
  }
  /** @param {boolean} enabled */
  const onChange = (enabled) => {
    conversation.turn(enabled)
    setOpen(enabled)
  }
  const disabled = !state || state.locked || dock.failed
  const checked = choice.enabled || turningOff
  const Chevron = open ? ui.IconChevronDownOutlineRegular : ui.IconChevronUpOutlineRegular
  return h(
    'section',
    { className: 'obagent-dock', 'aria-label': t('agents'), 'aria-busy': saving, onKeyDown },
    state &&
      h(
        'div',
        { className: 'obagent-bar' },
        h(ui.Switch, { label: t('agents'), checked, disabled, onChange }),
        h(
          'button',
          { ref: fold, type: 'button', 'aria-expanded': open, onClick: () => setOpen(!open) },
          h('strong', null, t('agents')),
          h('span', { className: 'obagent-summary' }, summary(conversation, state, t)),
          state.locked && h(ui.Tag, null, t('locked')),
          h(Chevron, { size: 14 }),
        ),
      ),
    problem && h('p', { className: 'obagent-problem', role: 'alert' }, problem),
    isNew && answer && h(AnswerNote, { answer, onClose: () => conversation.show(), t }),
    open && state && h(Panel, { conversation, state, choice, t }),
  )
}

/**
 * Keep the person from sending while there is a reason.
 * @param {Conversation} conversation
 * @param {string} reason
 */
function useHeldMessageBox({ ctx, id }, reason) {
  React.useLayoutEffect(() => {
    if (!reason) return undefined
    ctx.conversation.blocks.set(id, { reason })
    return () => ctx.conversation.blocks.set(id)
  }, [ctx, id, reason])
}

/**
 * It never names less than is in force: an entry stays until the host has confirmed that it went.
 * @param {Conversation} conversation
 * @param {DockState} state
 * @param {Translate} t
 */
function summary({ choice, turningOff, dock }, { runsAs, entries, selected }, t) {
  if (runsAs) return t('runsAs', { name: runsAs })
  if (dock.failed) return ''
  if (turningOff) return t('turningOff')
  if (!choice.enabled) return t('off')
  const ids = new Set([...choice.selected, ...selected])
  const usable = entries.filter(({ id, unavailable }) => ids.has(id) && !unavailable)
  if (usable.length > MOST_NAMES_IN_SUMMARY) return t('many', { count: usable.length })
  usable.sort((a, b) => Number(a.kind === 'native') - Number(b.kind === 'native'))
  const names = usable.map(({ name, kind }) => (kind === 'model-made' ? t('made', { name }) : name))
  return names.join(t('comma')) || t('noneSelected')
}
