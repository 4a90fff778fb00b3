// Starts a role with `/rolehub start`.
import { h, ui } from './dsh.js'
import { reasonOf } from './words.js'

/** @import { PickerState, PublicRole } from '../public.js' */
/** @import { Conversation } from './conversation.js' */
/** @import { Translate } from './page.js' */

const LONGEST_LABEL = 120

/**
 * @param {{conversation: Conversation, role: PublicRole, rooms: PickerState['rooms'], t: Translate}} props
 */
export function StartForm({ conversation, role, rooms, t }) {
  const { draft } = conversation
  const { label, prompt, outcome } = draft
  // A room may close while it is chosen.
  const room = rooms?.some(({ id }) => id === draft.room) ? draft.room : ''
  const busy = outcome === 'sending'
  const hasStarted = outcome === 'started'

  /** @param {'label' | 'room' | 'prompt'} name */
  const field = (name) => ({
    'aria-label': t(name),
    value: draft[name],
    readOnly: busy,
    onChange: (/** @type {{target: {value: string}}} */ { target }) =>
      conversation.edit({ [name]: target.value }),
  })
  /** @param {import('react').FormEvent} event */
  const onSubmit = async (event) => {
    event.preventDefault()
    if (busy || hasStarted) return
    conversation.edit({ role: role.id, outcome: 'sending' })
    const failure = await conversation.run(command(role.id, { label, room, prompt }))
    await conversation.picker.refresh()
    conversation.edit(failure ? { outcome: failure } : { label: '', prompt: '', outcome: 'started' })
  }

  const failure = typeof outcome === 'object' && draft.role === role.id && outcome
  const problem = role.unavailable
    ? reasonOf(role.unavailable, t)
    : failure && (failure.refusal ?? t('unstarted'))
  // A disabled button would drop the keyboard's focus.
  const start = { disabled: role.unavailable !== '', 'aria-disabled': busy || hasStarted }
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
      h(ui.Button, { type: 'submit', variant: 'primary', ...start }, t('start')),
    ),
    hasStarted &&
      h(
        'p',
        { className: 'obagent-done' },
        h(
          ui.Button,
          { type: 'button', size: 'sm', variant: 'outline', onClick: () => conversation.edit({}) },
          t('startAnother'),
        ),
        h('span', { role: 'status' }, t('hasStarted')),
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
