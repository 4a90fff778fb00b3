// Puts the dock and the picker's two buttons into DSH's slots.
import { Conversation } from './conversation.js'
import { Dock } from './dock.js'
import { HeaderButton, SidebarButton } from './picker-buttons.js'
import { WORDS } from './words.js'

const NAME = 'obagent'
const SLOTS = {
  'conversation.input.dock': Dock,
  'conversation.session.header.actions': HeaderButton,
  'sidebar.footer.action': SidebarButton,
}

export const inject = ['slots', 'locale', 'remote', 'remote.commands', 'uiWorkspace']

/** @param {import('./page.js').Page} ctx */
export async function apply(ctx) {
  await addStyle(ctx)
  ctx.effect(() => ctx.locale.register(NAME, WORDS))

  /** @type {Map<string, Conversation>} */
  const conversations = new Map()
  const conversationOf = (/** @type {string} */ id) => {
    const conversation = conversations.get(id) ?? new Conversation(ctx, id)
    conversations.set(id, conversation)
    return conversation
  }
  for (const [name, component] of Object.entries(SLOTS)) {
    // Between DSH's goal bar (10) and its queue (20), which must touch the message box.
    const cell = { name, id: NAME, order: 15, locale: NAME, inject: () => ({ conversationOf }) }
    ctx.slots.inject(name, () => ctx.slots.register(cell, component))
  }
}

/** @param {import('./page.js').Page} ctx */
function addStyle(ctx) {
  return new Promise((onload, onerror) => {
    const href = new URL('style.css', import.meta.url).href
    const link = document.createElement('link')
    Object.assign(link, { rel: 'stylesheet', href, onload, onerror })
    ctx.effect(() => {
      document.head.append(link)
      return () => link.remove()
    })
  })
}
