// Filters and keys for the page of `obagent show --format html`, which also reads well without.

/**
 * @template {Element} T
 * @param {new () => T} type
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {T[]}
 */
const all = (type, selector, within = document) =>
  [...within.querySelectorAll(selector)].flatMap((found) => (found instanceof type ? found : []))

/** An id has `_` where a role's name has `-`. @param {string} text */
const folded = (text) => text.toLowerCase().replaceAll('-', '_')

/** @param {string} hash */
const byHash = (hash) => document.getElementById(hash.slice(1))

const [words] = all(HTMLInputElement, '#words')
const [onlyOn] = all(HTMLInputElement, '#only-on')
const [bar] = all(HTMLElement, '.bar')
const [count] = all(HTMLElement, '#count')
const columns = all(HTMLButtonElement, '#matrix thead button')
const cards = all(HTMLDetailsElement, '#agents details')
const agents = all(HTMLTableRowElement, '#matrix tbody tr').map((row, index) => ({
  row,
  card: cards[index],
  text: folded(
    all(HTMLElement, 'summary b, summary .dim, .words code, .when pre', cards[index])
      .map((part) => part.textContent)
      .concat(cards[index].dataset.words ?? '')
      .join(' '),
  ),
}))
const powers = all(HTMLDetailsElement, '.power').map((block) => ({
  block,
  holdings: all(HTMLElement, 'tbody tr', block).map((row) => ({
    row,
    links: all(HTMLAnchorElement, 'th a', row),
    rest: all(HTMLDetailsElement, 'th details', row),
  })),
}))
const rewinds = ['#matrix tbody th a', '#agents summary'].map((list) => roam(all(HTMLElement, list)))

function filter() {
  const wanted = folded(words.value).split(/\s+/)
  const picked = all(HTMLTableCellElement, '#matrix th:has([aria-pressed=true])')
  for (const { row, card, text } of agents) {
    const matches =
      wanted.every((word) => text.includes(word)) &&
      picked.every(({ cellIndex }) => row.cells[cellIndex].firstElementChild) &&
      (!onlyOn.checked || row.querySelector('.on'))
    row.hidden = card.hidden = !matches
  }
  const shown = agents.filter(({ row }) => !row.hidden)
  filterPowers(shown.length < agents.length)
  count.textContent = `${shown.length} of ${agents.length}`
  for (const note of all(HTMLElement, '.none')) note.hidden = shown.length > 0
  for (const rewind of rewinds) rewind()
}

/** Keep the picked powers, and in each the agents that are shown. @param {boolean} narrowed */
function filterPowers(narrowed) {
  const picked = columns.filter((column) => column.ariaPressed === 'true').map(({ value }) => value)
  for (const { block, holdings } of powers) {
    for (const { row, links, rest } of holdings) {
      for (const link of links) link.hidden = Boolean(byHash(link.hash)?.hidden)
      for (const more of rest) more.open = more.classList.toggle('flat', narrowed)
      row.hidden = links.every((link) => link.hidden)
    }
    const empty = narrowed && holdings.every(({ row }) => row.hidden)
    block.hidden = empty || (picked.length > 0 && !picked.includes(block.dataset.power ?? ''))
    block.open ||= !block.hidden && (narrowed || picked.length > 0)
  }
}

/** Filtering moves all that lies below, so return to the top of the list that was being read. */
function filterInView() {
  const lists = all(HTMLElement, '#powers, #where, #agents')
  const list = lists.findLast((each) => each.getBoundingClientRect().top < innerHeight / 2)
  filter()
  const section = list ?? lists[0]
  for (const panel of all(HTMLElement, '.panel', section)) panel.scrollTop = 0
  const items = all(HTMLElement, 'tbody th, .panel > details > summary, .none', section)
  const first = items.find((item) => !item.closest('[hidden]')) ?? section
  const { top, bottom } = first.getBoundingClientRect()
  if (top < bar.getBoundingClientRect().bottom || bottom > innerHeight) section.scrollIntoView()
}

function clearFilters() {
  words.value = ''
  onlyOn.checked = false
  for (const column of columns) column.ariaPressed = 'false'
  filter()
}

/** Show what a link names, though it is filtered out or closed. @param {string} hash */
function reveal(hash) {
  const target = byHash(hash)
  if (target?.closest('[hidden]')) clearFilters()
  target?.closest('details')?.setAttribute('open', '')
  target?.scrollIntoView()
  if (target instanceof HTMLDetailsElement) target.querySelector('summary')?.focus()
}

/**
 * Make a long list one stop for Tab, and move within it by the arrow keys, Home and End.
 * @param {HTMLElement[]} items
 * @returns {() => void} Puts the stop on the first item that is shown.
 */
function roam(items) {
  const shown = () => items.filter((item) => !item.closest('[hidden]'))
  /** @param {HTMLElement | undefined} stop */
  const stopAt = (stop) => items.forEach((item) => (item.tabIndex = item === stop ? 0 : -1))
  for (const item of items) {
    item.addEventListener('focus', () => stopAt(item))
    item.addEventListener('keydown', (event) => {
      const list = shown()
      const at = list.indexOf(item)
      const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: list.length - 1 }[event.key]
      if (to === undefined) return
      event.preventDefault()
      list[to]?.focus()
    })
  }
  return () => stopAt(shown()[0])
}

for (const control of all(HTMLElement, '#filters, #hint')) control.hidden = false
for (const input of [words, onlyOn]) input.addEventListener('input', filterInView)
for (const column of columns) {
  column.disabled = false
  column.addEventListener('click', () => {
    column.ariaPressed = String(column.ariaPressed !== 'true')
    filterInView()
  })
}
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') clearFilters()
  if (event.key === '/' && event.target !== words) {
    event.preventDefault()
    words.focus({ preventScroll: true })
  }
})
addEventListener('hashchange', () => reveal(location.hash))
addEventListener('click', (event) => {
  // Following a link to where one already is changes no hash.
  if (event.target instanceof HTMLAnchorElement && event.target.hash === location.hash) {
    setTimeout(reveal, 0, location.hash)
  }
})
filter()
reveal(location.hash)
