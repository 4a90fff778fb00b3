// The unfolded dock: presets, the filter, the entries and the plan that they come from.
import { h, React, ui } from './dsh.js'
import { EntryList } from './entries.js'
import { SearchBox } from './search.js'

/** @import { DockState } from '../public.js' */
/** @import { Choice, Conversation } from './conversation.js' */
/** @import { Translate } from './page.js' */
/** @typedef {{conversation: Conversation, state: DockState, choice: Choice, t: Translate}} Props */

const MOST_WITHOUT_FILTER = 8

/** @param {Props} props */
export function Panel({ conversation, state, choice, t }) {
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
      filters ? { tabIndex: 0, onFocus: skipToFilter } : null,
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
    const active = choice.selected.size === ids.length && ids.every((id) => choice.selected.has(id))
    const onClick = () => conversation.usePreset({ name, ids })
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

/**
 * Shift+Tab from the message box would pass every checkbox on its way to the filter.
 * @param {import('react').FocusEvent} event
 */
function skipToFilter({ currentTarget, relatedTarget }) {
  const dock = currentTarget.closest('.obagent-dock')
  if (relatedTarget && !dock?.contains(relatedTarget)) dock?.querySelector('input')?.focus()
}
