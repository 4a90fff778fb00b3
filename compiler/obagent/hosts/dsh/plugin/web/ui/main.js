// Puts the dock, the picker's two buttons and our commands' answers into DSH's slots.
import { AnswerRow, COMMANDS } from './answers.js'
import { ignoreStrayClicks } from './clicks.js'
import { Conversation } from './conversation.js'
import { Dock } from './dock.js'
import { HeaderButton, SidebarButton } from './picker-buttons.js'
import { WORDS } from './words.js'

const NAME = 'obagent'
const ANSWERS = 'conversation.chat.commandview'
const SLOTS = {
  'conversation.input.dock': Dock,
  'conversation.session.header.actions': HeaderButton,
  'sidebar.footer.action': SidebarButton,
}

export const inject = [
  'slots',
  'locale',
  'remote',
  'remote.commands',
  'uiWorkspace',
  'conversation',
]

/** @param {import('./page.js').Page} ctx */
export async function apply(ctx) {
  await addStyle(ctx)
  ctx.effect(() => ctx.locale.register(NAME, WORDS))
  ctx.effect(ignoreStrayClicks)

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
  for (const key of COMMANDS) {
    ctx.slots.inject(ANSWERS, () => ctx.slots.register({ name: ANSWERS, key }, AnswerRow))
  }
  ctx.on('command/executed', (id, name, answer) => {
    if (COMMANDS.includes(name)) conversationOf(id).show(answer)
  })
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
