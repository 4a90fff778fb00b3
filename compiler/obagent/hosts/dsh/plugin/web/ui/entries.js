// The dock's checkboxes. DSH's native tools share one row, which unfolds.
import { h, React, ui } from './dsh.js'
import { matches } from './search.js'
import { nameOfPower, reasonOf, rulesOf } from './words.js'

/** @import { DockState, PublicEntry } from '../public.js' */
/** @import { Choice } from './conversation.js' */
/** @import { Translate } from './page.js' */
/** @typedef {{frozen: boolean, tick(id: string, ticked: boolean): void, t: Translate}} Shared */
/** @typedef {Shared & {entry: PublicEntry, ticked: boolean, along: boolean, saved: boolean}} RowProps */

const FIRST_ROWS = 20
const MARKS = /** @type {const} */ ({ role: 'role', 'model-made': 'modelMade' })

/** @param {Shared & {state: DockState, choice: Choice, query: string}} props */
export function EntryList({ state, choice, query, ...shared }) {
  const [unfolded, setUnfolded] = React.useState(false)
  // A click draws the rows in sight. The others follow, without holding up the page.
  const [most, setMost] = React.useState(FIRST_ROWS)
  React.useEffect(() => React.startTransition(() => setMost(Infinity)), [])
  const { t } = shared
  const along = new Set(state.along)
  const saved = new Set(state.selected)
  const found = state.entries.filter((entry) => !query || matches(query, textsOf(entry, t)))
  const natives = found.filter(({ kind }) => kind === 'native')
  const others = found.filter(({ kind }) => kind !== 'native')
  const row = (/** @type {PublicEntry} */ entry) => {
    const { id } = entry
    return h(Row, {
      key: id,
      entry,
      ticked: choice.selected.has(id),
      along: along.has(id),
      saved: saved.has(id),
      ...shared,
    })
  }

  const open = unfolded || query !== ''
  const Chevron = open ? ui.IconChevronDownOutlineRegular : ui.IconChevronRightOutlineRegular
  const count = natives.filter(({ id }) => choice.selected.has(id) || along.has(id)).length
  return h(
    'ul',
    { className: 'obagent-entries' },
    others.slice(0, most).map(row),
    natives.length > 0 &&
      h(
        'li',
        { className: 'obagent-natives' },
        h(
          'button',
          { type: 'button', 'aria-expanded': open, onClick: () => setUnfolded(!unfolded) },
          h(Chevron, { size: 16 }),
          t('natives'),
          h('span', { className: 'obagent-note' }, t('nativeCount', { count, of: natives.length })),
        ),
        open && h('ul', { ref: unfolded ? reveal : null }, natives.map(row)),
      ),
    found.length === 0 && h('li', { className: 'obagent-empty' }, t('noEntries')),
  )
}

/**
 * The natives come last, so they would unfold out of sight.
 * @param {HTMLElement | null} list
 */
const reveal = (list) => list?.parentElement?.scrollIntoView({ block: 'nearest' })

/**
 * @param {PublicEntry} entry
 * @param {Translate} t
 */
const textsOf = ({ id, name, kind, description, model, modes, powers }, t) => [
  ...[id, name, description, model],
  ...(kind === 'role' || kind === 'model-made' ? [kind, t(MARKS[kind])] : []),
  ...modes.map((mode) => t(mode)),
  ...powers.flatMap((power) => [power, nameOfPower(power, t)]),
]

// Each answer from the host brings new objects, but a click must redraw only its own row.
const Row = React.memo(
  EntryRow,
  (old, now) =>
    old.t === now.t && old.tick === now.tick && JSON.stringify(old) === JSON.stringify(now),
)

/** @param {RowProps} props */
function EntryRow({ entry, ticked, along, saved, frozen, tick, t }) {
  const { id, name, kind, description, modes, model, powers, unavailable } = entry
  const facts = modes.length
    ? [modes.map((mode) => t(mode)).join(' / '), model || t('inherits')]
    : []
  const rules = rulesOf(entry, t)
  return h(
    'li',
    { className: 'obagent-entry', title: description },
    h(
      'div',
      null,
      h(ui.Checkbox, {
        className: 'obagent-checkbox',
        label: name,
        checked: ticked,
        disabled: frozen || (unavailable !== '' && !ticked),
        onChange: (checked) => tick(id, checked),
      }),
      kind === 'role' && h(ui.Tag, null, t('role')),
      kind === 'model-made' && h(ui.Tag, { tone: 'info' }, t('modelMade')),
      entry.changed && !ticked && h(ui.Tag, { tone: 'warning' }, t('changed')),
      along && !ticked && h(ui.Tag, { tone: 'info' }, t('along')),
      saved && !ticked && h(ui.Tag, { className: 'obagent-late' }, t('stillOn')),
      h('span', { className: 'obagent-facts' }, facts.join(' · ')),
    ),
    h(
      'div',
      null,
      unavailable
        ? h('p', { className: 'obagent-warning' }, reasonOf(unavailable, t))
        : h('p', null, description),
      h('span', { className: 'obagent-tags' }, powerTags(powers, t)),
    ),
    rules && h('div', null, h('p', { className: 'obagent-rules' }, rules)),
  )
}

/**
 * @param {string[]} powers
 * @param {Translate} t
 */
function powerTags(powers, t) {
  // A shell reaches files, git and the network, and its tag says so.
  const implied =
    powers.includes('shell.execute') && /^(filesystem|source-control)\.|^network\.fetch$/
  return powers
    .filter((power) => !(implied && implied.test(power)))
    .map((power) => {
      const tone = power.endsWith('.read') ? 'neutral' : 'warning'
      return h(ui.Tag, { key: power, tone }, nameOfPower(power, t))
    })
}
