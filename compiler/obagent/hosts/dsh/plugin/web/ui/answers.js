// The answers of `/ob` and `/rolehub`. DSH's own row cuts a long line off, and a new conversation
// has no transcript to put it in.
import { h, ui } from './dsh.js'

/** @import { Answer, Translate } from './page.js' */

export const COMMANDS = ['ob', 'rolehub']

/**
 * In the transcript: the whole first line, and the rest on a click.
 * @param {{node: {name: string, outcome: Answer | null}}} props
 */
export function AnswerRow({ node: { name, outcome } }) {
  const [first, ...rest] = (outcome?.text ?? '…').split('\n')
  const line = [h('strong', null, `/${name}`), ' · ', first]
  const props = { className: 'obagent-answer', 'data-kind': outcome?.kind }
  return rest.length
    ? h('details', props, h('summary', null, ...line), h('p', null, rest.join('\n')))
    : h('div', props, ...line)
}

/**
 * In the dock of a new conversation.
 * @param {{answer: Answer, onClose(): void, t: Translate}} props
 */
export function AnswerNote({ answer: { kind, text }, onClose, t }) {
  return h(
    'div',
    { className: 'obagent-answer', 'data-kind': kind },
    h('p', { role: kind === 'error' ? 'alert' : 'status' }, text),
    h(ui.Button, { size: 'sm', onClick: onClose }, t('close')),
  )
}
