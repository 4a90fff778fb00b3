// The role picker: a dialog with the plan's roles, and those that this conversation has started.
import { h, React, ui } from './dsh.js'
import { useReading } from './reading.js'
import { RoleCard } from './role-card.js'
import { matches, SearchBox } from './search.js'
import { StartForm } from './start-form.js'
import { nameOfPower } from './words.js'

/** @import { PublicRole, StartedRole } from '../public.js' */
/** @import { Conversation } from './conversation.js' */
/** @import { Translate } from './page.js' */
/** @typedef {{conversation: Conversation, onClose(): void, t: Translate}} Props */

const DOTS = /** @type {const} */ ({
  working: 'ongoing',
  idle: 'done',
  failed: 'error',
  stopped: 'warning',
  orphaned: 'warning',
  outdated: 'idle',
})

/** @param {Omit<Props, 'conversation'> & {conversation?: Conversation, ofParent?: boolean}} props */
export function Picker({ conversation, ofParent, onClose, t }) {
  return h(
    ui.Modal,
    {
      open: true,
      title: t('roles'),
      closeLabel: t('close'),
      className: 'obagent-picker',
      contentClassName: 'obagent-picker-content',
      onClose,
    },
    ofParent && h('p', { className: 'obagent-hint' }, t('ofParent')),
    conversation
      ? h(Content, { conversation, onClose, t })
      : h('p', { className: 'obagent-empty' }, t('noConversation')),
  )
}

/** @param {Props} props */
function Content({ conversation, onClose, t }) {
  const [query, onQuery] = React.useState('')
  const choose = (/** @type {string} */ role) => conversation.edit({ role })
  useReading(conversation.picker, { poll: true })
  const { value, failed } = conversation.picker
  const { roles = [], started = [], rooms = null } = value ?? {}
  const found = roles.filter((role) => matches(query, textsOf(role, t)))
  const role = found.find(({ id }) => id === conversation.draft.role) ?? found.at(0)
  return h(
    React.Fragment,
    null,
    h(SearchBox, { label: t('search'), query, onQuery }),
    failed && h('p', { className: 'obagent-problem', role: 'alert' }, t('unreadable')),
    value &&
      !role &&
      h('p', { className: 'obagent-empty' }, t(roles.length ? 'noMatch' : 'noRoles')),
    role &&
      h(
        'div',
        { className: 'obagent-columns' },
        h(RoleList, { roles: found, current: role.id, choose, t }),
        h(
          'div',
          { className: 'obagent-detail' },
          h(RoleCard, { role, t }),
          h(StartForm, { conversation, role, rooms, t }),
        ),
      ),
    started.length > 0 && h(StartedList, { conversation, started, onClose, t }),
  )
}

/**
 * Only granted capabilities count: a search for the network must not find roles that deny it.
 * @param {PublicRole} role
 * @param {Translate} t
 */
const textsOf = ({ id, name, hub, role, description, tags, granted }, t) => [
  ...[id, name, `${hub}/${role}`, description, ...tags],
  ...granted.flatMap((power) => [power, nameOfPower(power, t)]),
]

/** @param {{roles: PublicRole[], current: string, choose(id: string): void, t: Translate}} props */
function RoleList({ roles, current, choose, t }) {
  const options = roles.map(({ id, name, hub, role }) =>
    h(
      'label',
      { key: id },
      h('input', {
        type: 'radio',
        name: 'obagent-role',
        'aria-label': name,
        checked: id === current,
        onChange: () => choose(id),
      }),
      h('span', null, name),
      h('span', { className: 'obagent-note' }, `${hub}/${role}`),
    ),
  )
  return h(
    'div',
    { className: 'obagent-roles', role: 'radiogroup', 'aria-label': t('roles') },
    options,
  )
}

/** @param {Props & {started: StartedRole[]}} props */
function StartedList({ conversation, started, onClose, t }) {
  const rows = started.map(({ id, name, label, state, reason, room }) => {
    const onClick = () => {
      onClose()
      conversation.openChild(id)
    }
    const notes = [label !== name && name, room && t('inRoom', { room })].filter(Boolean)
    return h(
      'li',
      { key: id },
      h(
        'button',
        { type: 'button', onClick },
        h(ui.StateDot, { state: DOTS[state], size: 10 }),
        h('span', null, label),
        h('span', { className: 'obagent-note' }, notes.join(' · ')),
        h('span', { className: 'obagent-facts' }, t(state)),
        h(ui.IconChevronRightOutlineRegular, { size: 14 }),
      ),
      state !== 'working' &&
        state !== 'idle' &&
        h('p', { className: 'obagent-hint' }, h('span', null, reason), ' ', t(`next.${state}`)),
    )
  })
  return h(
    'section',
    { className: 'obagent-started', 'aria-label': t('started') },
    h('h3', null, t('started')),
    h('ul', null, rows.reverse()),
  )
}
