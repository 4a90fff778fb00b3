// Starts a role with `/rolehub start`.
import { h, React, ui } from './dsh.js'
import { reasonOf } from './words.js'

/** @import { PickerState, PublicRole } from '../public.js' */
/** @import { Conversation } from './conversation.js' */
/** @import { Translate } from './page.js' */

const BLANK = { label: '', room: '', prompt: '' }
const LONGEST_LABEL = 120

/**
 * @param {{conversation: Conversation, role: PublicRole, rooms: PickerState['rooms'], t: Translate}} props
 */
export function StartForm({ conversation, role, rooms, t }) {
  const [values, setValues] = React.useState(BLANK)
  const [busy, setBusy] = React.useState(false)
  const [refusal, setRefusal] = React.useState({ role: '', text: '' })
  // A room may close while it is chosen.
  const room = rooms?.some(({ id }) => id === values.room) ? values.room : ''

  /** @param {keyof typeof BLANK} name */
  const field = (name) => ({
    'aria-label': t(name),
    value: values[name],
    onChange: (/** @type {{target: {value: string}}} */ { target: { value } }) =>
      setValues((old) => ({ ...old, [name]: value })),
  })
  /** @param {import('react').FormEvent} event */
  const onSubmit = async (event) => {
    event.preventDefault()
    if (busy) return
    setBusy(true)
    const text = await conversation.run(command(role.id, { ...values, room }))
    await conversation.picker.refresh()
    setRefusal({ role: role.id, text })
    if (!text) setValues({ ...BLANK, room })
    setBusy(false)
  }

  const problem = role.unavailable
    ? reasonOf(role.unavailable, t)
    : refusal.role === role.id && refusal.text
  const disabled = role.unavailable !== ''
  return h(
    'form',
    { className: 'obagent-form', 'aria-busy': busy, onSubmit },
    h('textarea', { ...field('prompt'), placeholder: t('promptHint'), rows: 3 }),
    h(
      'div',
      null,
      h(ui.Input, { ...field('label'), placeholder: t('labelHint'), maxLength: LONGEST_LABEL }),
      rooms &&
        h(
          'select',
          { ...field('room'), value: room },
          h('option', { value: '' }, t('noRoom')),
          rooms.map(({ id, name }) => h('option', { key: id, value: id }, name)),
        ),
      h(ui.Button, { type: 'submit', variant: 'primary', disabled }, t('start')),
    ),
    problem && h('p', { className: 'obagent-problem', role: 'alert' }, problem),
  )
}

/**
 * @param {string} id
 * @param {Record<string, string>} values By flag.
 */
function command(id, values) {
  const flags = Object.entries(values)
    .filter(([, text]) => text.trim())
    .map(([flag, text]) => `--${flag} "${text.replace(/["\\]/g, '\\$&')}"`)
  return ['/rolehub start', id, ...flags].join(' ')
}
