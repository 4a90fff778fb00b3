// The search box of the dock and of the picker.
import { h, ui } from './dsh.js'

/**
 * Say whether each word of the query occurs in one of the texts.
 * @param {string} query
 * @param {string[]} texts
 */
export function matches(query, texts) {
  const all = texts.join('\n').toLowerCase()
  const words = query.toLowerCase().split(/\s+/)
  return words.every((word) => all.includes(word))
}

/** @param {{label: string, query: string, onQuery(query: string): void}} props */
export function SearchBox({ label, query, onQuery }) {
  return h(ui.Input, {
    className: 'obagent-search',
    icon: h(ui.IconSearchOutlineRegular, { size: 14 }),
    role: 'searchbox',
    placeholder: label,
    'aria-label': label,
    value: query,
    onChange: ({ target }) => onQuery(target.value),
    ...{ 'data-modal-autofocus': true },
  })
}
