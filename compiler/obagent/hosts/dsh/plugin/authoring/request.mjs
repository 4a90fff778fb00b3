// The fields that a model writes.
import { readFileSync } from 'node:fs'
import { Refusal } from '../refusal.mjs'

/** @import { Entry } from '../plan.js' */
/** @import { Field } from '../tool.mjs' */
/** @import { Request } from './types.js' */

const MODES = ['one-shot', 'continuable']
const PROMPTS = ['whenPrompt', 'identityPrompt']
const HIDDEN_LIST = new URL('../../judge/obagent/diagnostics/hidden.json', import.meta.url)

/** @type {Record<keyof Request, Field>} */
export const FIELDS = {
  name: { type: 'string', description: 'A few words, for people.' },
  description: { type: 'string', description: 'One line, for people.' },
  whenPrompt: { type: 'string', description: 'For you: when to call it, and what to hand it.' },
  identityPrompt: {
    type: 'string',
    description: 'For the agent: its job, its method and the form of its report.',
  },
  modes: {
    type: 'array',
    items: { type: 'string', enum: MODES },
    description:
      'one-shot gives the tool subagent_<id>, which waits for the answer. continuable gives ' +
      'subagent_<id>_session, which runs in the background. A new agent is one-shot by default.',
  },
  capabilities: {
    type: 'array',
    items: { type: 'string' },
    description:
      'All that it may do, among those that agent_list shows. A new agent has filesystem.read ' +
      'by default.',
  },
}

/** @type {Partial<Request>} */
export const DEFAULTS = { description: '', modes: ['one-shot'], capabilities: ['filesystem.read'] }

/**
 * Say whether a stored value has the shape of some of a request's fields.
 * @param {unknown} value
 */
export function isRequest(value) {
  if (typeof value !== 'object' || !value || Array.isArray(value)) return false
  const isText = (/** @type {unknown} */ text) => typeof text === 'string' && !/\p{Cs}/u.test(text)
  return Object.entries(value).every(([key, field]) => {
    if (key === 'capabilities') return Array.isArray(field) && field.every(isText)
    if (key !== 'modes') return Object.hasOwn(FIELDS, key) && isText(field)
    return Array.isArray(field) && field.length && field.every((mode) => MODES.includes(mode))
  })
}

/** @param {Partial<Request>} fields */
export const isWhole = (fields) => Object.keys(FIELDS).every((key) => key in fields)

/** @param {string} id */
export function checkId(id) {
  if (/^[a-z][a-z0-9_]{1,46}$/.test(id)) return
  throw new Refusal('`id` must be 2 to 47 lowercase letters, digits and `_`, a letter first')
}

/**
 * Refuse fields that no plan would accept. Return the others in one order, with lists as sets.
 * @template {Partial<Request>} T
 * @param {T} given
 * @returns {T}
 */
export function tidy(given) {
  if (given.modes?.length === 0) throw new Refusal(`\`modes\` needs ${MODES.join(', ')} or both`)
  const keys = /** @type {(keyof Request)[]} */ (Object.keys(FIELDS))
  const fields = keys.flatMap((key) => {
    const value = given[key]
    if (typeof value === 'string') checkText(key, value)
    return value === undefined
      ? []
      : [[key, Array.isArray(value) ? [...new Set(value)].sort() : value]]
  })
  return Object.fromEntries(fields)
}

/**
 * @param {string} key
 * @param {string} text
 */
function checkText(key, text) {
  if (!text.trim() && key !== 'description') throw new Refusal(`\`${key}\` is blank`)
  if (text.includes('\n') && !PROMPTS.includes(key))
    throw new Refusal(`\`${key}\` must be one line`)
  const point = hiddenIn(text)?.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')
  if (point) throw new Refusal(`\`${key}\` has the invisible character U+${point}. Leave it out`)
}

/**
 * The first character that would hide from a reviewer, or reorder text. Joiners are part of words.
 * @param {string} text
 */
function hiddenIn(text) {
  const ranges = Object.values(JSON.parse(readFileSync(HIDDEN_LIST, 'utf8'))).flat()
  const hidden = ranges.map((range) => range.replace(/\w+/g, '\\u{$&}')).join('')
  return new RegExp(`(?![\\t\\n\\u200c\\u200d])[${hidden}]`, 'u').exec(text)?.[0]
}

/**
 * A plan's subagent in the terms of a request. One that has a `permission` has no capabilities.
 * @param {Entry} entry
 * @returns {Record<string, string | string[] | undefined>}
 */
export const fieldsOf = ({ name, description = '', when, child }) => ({
  name,
  description,
  whenPrompt: when?.lines.join('\n') ?? '',
  identityPrompt: child?.persona.lines.join('\n') ?? '',
  modes: Object.keys(child?.modes ?? {}).sort(),
  capabilities: child?.tools.length ? child.requires : [],
})
