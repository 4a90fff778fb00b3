// React and DSH's components. The page has them already, and lends them through `require`.

/** @type {typeof import('react')} */
export let React
/** @type {typeof import('react').createElement} */
export let h
/** @type {import('./page.js').Components} */
export let ui

/**
 * client.js calls this before it loads any other module.
 * @param {import('./page.js').Require} require
 */
export function borrow(require) {
  React = require('react')
  h = React.createElement
  ui = require('@deepseek-ai/dsh-client-ui-primitives')
}
