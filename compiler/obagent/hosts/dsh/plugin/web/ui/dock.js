// The dock above the message box: one line with the master switch, which unfolds.
import { isExactly } from './conversation.js'
import { h, React, ui } from './dsh.js'
import { EntryList } from './entries.js'
import { useReading } from './reading.js'
import { SearchBox } from './search.js'

/** @import { DockState } from '../public.js' */
/** @import { Choice, Conversation, Conversations } from './conversation.js' */
/** @import { SessionSlotProps, Translate } from './page.js' */
/** @typedef {{conversation: Conversation, state: DockState, choice: Choice, t: Translate}} Props */

const MOST_WITHOUT_FILTER = 8
const MOST_NAMES_IN_SUMMARY = 12

/** @param {SessionSlotProps & Conversations} props */
export function Dock({ sessionId, useSessions, useProjection, conversationOf, t }) {
  const pulse = useProjection('obagentPulse')
  const isChild = useSessions(({ byId }) => byId[sessionId]?.origin === 'subagent')
  const conversation = conversationOf(sessionId)
  return isChild ? null : h(Card, { key: sessionId, conversation, pulse, t })
}

/** @param {{conversation: Conversation, pulse: unknown, t: Translate}} props */
function Card({ conversation, pulse, t }) {
  const [open, setOpen] = React.useState(false)
  const fold = React.useRef(/** @type {HTMLButtonElement | null} */ (null))
  useReading(conversation.dock, { pulse, poll: open })
  const { dock, choice, saving } = conversation
  const state = dock.value
  const problem = dock.failed ? t('unreadable') : conversation.refusal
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
  const Chevron = open ? ui.IconChevronDownOutlineRegular : ui.IconChevronUpOutlineRegular
  return h(
    'section',
    { className: 'obagent-dock', 'aria-label': t('agents'), 'aria-busy': saving, onKeyDown },
    state &&
      h(
        'div',
        { className: 'obagent-bar' },
        h(ui.Switch, { label: t('agents'), checked: choice.enabled, disabled, onChange }),
        h(
          'button',
          { ref: fold, type: 'button', 'aria-expanded': open, onClick: () => setOpen(!open) },
          h('strong', null, t('agents')),
          h('span', { className: 'obagent-summary' }, summary(state, choice, t)),
          state.locked && h(ui.Tag, null, t('locked')),
          h(Chevron, { size: 14 }),
        ),
      ),
    problem && h('p', { className: 'obagent-problem', role: 'alert' }, problem),
    open && state && h(Panel, { conversation, state, choice, t }),
  )
}

/**
 * @param {DockState} state
 * @param {Choice} choice
 * @param {Translate} t
 */
function summary({ runsAs, entries }, { enabled, selected }, t) {
  if (runsAs) return t('runsAs', { name: runsAs })
  if (!enabled) return t('off')
  const usable = entries.filter(({ id, unavailable }) => selected.has(id) && !unavailable)
  if (usable.length > MOST_NAMES_IN_SUMMARY) return t('many', { count: usable.length })
  usable.sort((a, b) => Number(a.kind === 'native') - Number(b.kind === 'native'))
  return usable.map(({ name }) => name).join(t('comma')) || t('noneSelected')
}

/** @param {Props} props */
function Panel({ conversation, state, choice, t }) {
  const [query, onQuery] = React.useState('')
  const { entries, presets, locked, plan } = state
  const filters = entries.length > MOST_WITHOUT_FILTER
  const frozen = locked || !choice.enabled || conversation.dock.failed
  const origin = t(`plan.${plan.origin}`, { file: plan.file })
  return h(
    'div',
    { className: 'obagent-panel' },
    (filters || presets.length > 0) &&
      h(
        'div',
        { className: 'obagent-controls' },
        presets.length > 0 && h(Presets, { conversation, state, choice, frozen, t }),
        filters && h(SearchBox, { label: t('filter'), query, onQuery }),
      ),
    h(EntryList, {
      state,
      choice,
      frozen,
      query: filters ? query : '',
      tick: conversation.tick,
      t,
    }),
    h(
      'footer',
      null,
      h('span', null, origin, ' · ', h('code', null, plan.digest)),
      locked && h('span', null, t('lockedWhy')),
      !locked && !choice.enabled && h('span', null, t('offWhy')),
      plan.replaced && h('span', { className: 'obagent-warning' }, t('plan.replaced')),
    ),
  )
}

/** @param {Props & {frozen: boolean}} props */
function Presets({ conversation, state, choice, frozen, t }) {
  const pills = state.presets.map(({ name, ids }) => {
    const active = isExactly(choice.selected, ids)
    const onClick = () => conversation.select(ids)
    return h(
      ui.Pill,
      { key: name, active, 'aria-pressed': active, disabled: frozen, onClick },
      name,
    )
  })
  return h(
    'div',
    { className: 'obagent-pills', role: 'group', 'aria-label': t('presets') },
    h('span', { 'aria-hidden': true }, t('presets')),
    pills,
  )
}
