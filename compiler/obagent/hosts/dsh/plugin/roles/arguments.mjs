// Reads what follows `/rolehub`. DSH logs a refusal in the parent's session, and any stray word
// may be part of a prompt, so no refusal quotes the input.
import { Refusal } from '../refusal.mjs'
import { lookUp } from '../view.mjs'

/** @typedef {{label?: string, room?: string, prompt?: string}} Options */

/** The most characters in each option's text. */
const LENGTHS = { '--label': 120, '--room': 240, '--prompt': 200_000 }
const LONGEST_INPUT = 1_000_000
/** An escaped character, a run of plain ones, or any other. */
const PIECES = /\\([\\"'\s])|[^\\"'\s]+|[^]/g

/**
 * Split at blanks outside quotes. A backslash keeps the quote, blank or backslash after it, and is
 * itself kept before anything else, as in `\d` or `C:\src`.
 * @param {string} input
 * @returns {{text: string, bare: boolean}[]} A bare word has no quote or escape.
 */
export function wordsOf(input) {
  if (input.length > LONGEST_INPUT) {
    throw new Refusal(`a command may have ${LONGEST_INPUT} characters at most`)
  }
  const words = []
  let word
  let quote = ''
  for (const [piece, escaped] of input.matchAll(PIECES)) {
    if (!quote && !piece.trim()) {
      word = undefined
      continue
    }
    if (!word) words.push((word = { text: '', bare: true }))
    const delimits = quote ? piece === quote : piece === '"' || piece === "'"
    if (delimits) quote = quote ? '' : piece
    else word.text += escaped ?? piece
    if (delimits || escaped) word.bare = false
  }
  if (quote) throw new Refusal(`a ${quote} is not closed. Write \\${quote} for one inside a text`)
  return words
}

/**
 * @param {ReturnType<typeof wordsOf>} words Flags, each followed by its text.
 * @returns {Options}
 */
export function optionsOf(words) {
  /** @type {Record<string, string>} */
  const options = {}
  for (let index = 0; index < words.length; index += 2) {
    const flag = words[index].text
    const value = words.at(index + 1)
    const longest = lookUp(LENGTHS, flag)
    if (!longest) {
      throw new Refusal(
        '`start` takes one role, then --label, --room or --prompt, each with one text. ' +
          'Put a text of several words in straight quotes: --prompt "like this"',
      )
    }
    const name = flag.slice(2)
    if (name in options) throw new Refusal(`${flag} is given twice`)
    if (!value?.text.trim() || (value.bare && value.text.startsWith('--'))) {
      throw new Refusal(`${flag} needs a text`)
    }
    if (value.text.length > longest) {
      throw new Refusal(`${flag} may have ${longest} characters at most`)
    }
    options[name] = value.text
  }
  return options
}
