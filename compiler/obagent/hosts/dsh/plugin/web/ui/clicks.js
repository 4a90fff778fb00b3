// A click may unfold the dock or close the picker, and so put something else under the pointer.

const OURS = '.obagent-dock, .obagent-picker, .obagent-opener'

/**
 * Let the second click of a double-click count only on the control that the first one hit.
 * @returns {() => void} Stops it.
 */
export function ignoreStrayClicks() {
  /** @type {{control: Element, isOurs: boolean} | undefined} */
  let first
  /** @param {MouseEvent} event */
  const onClick = (event) => {
    const target = /** @type {Element} */ (event.target)
    const control = target.closest('button, label') ?? target
    const isOurs = control.closest(OURS) !== null
    if (event.detail === 1) first = { control, isOurs }
    if (event.detail < 2 || control === first?.control || !(isOurs || first?.isOurs)) return
    event.preventDefault()
    event.stopPropagation()
  }
  window.addEventListener('click', onClick, true)
  return () => window.removeEventListener('click', onClick, true)
}
