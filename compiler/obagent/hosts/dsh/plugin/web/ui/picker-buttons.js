// The two buttons that open the role picker.
import { h, React, ui } from './dsh.js'
import { Picker } from './picker.js'
import { useReading } from './reading.js'

/** @import { Conversation, Conversations } from './conversation.js' */
/** @import { SessionSlotProps, SlotProps, Translate } from './page.js' */

/**
 * In a conversation's header, if its plan has roles.
 * @param {SessionSlotProps & Conversations} props
 */
export function HeaderButton({ sessionId, useSessions, conversationOf, t }) {
  const isChild = useSessions(({ byId }) => byId[sessionId]?.origin === 'subagent')
  return isChild ? null : h(IfRoles, { conversation: conversationOf(sessionId), t })
}

/** @param {{conversation: Conversation, t: Translate}} props */
function IfRoles({ conversation, t }) {
  useReading(conversation.dock, {})
  return conversation.dock.value?.hasRoles && h(Opener, { place: 'header', conversation, t })
}

/**
 * At the foot of the sidebar, for the conversation in the main view. A child's is its parent's.
 * @param {SlotProps & Conversations & {wide: boolean}} props
 */
export function SidebarButton({ wide, useSessions, conversationOf, t }) {
  const shown = useSessions(({ byId }) =>
    Object.values(byId).find((one) => one.retainedBy.mainView),
  )
  const ofParent = shown?.origin === 'subagent'
  const id = ofParent ? shown.parentId : shown?.id
  const conversation = id ? conversationOf(id) : undefined
  return h(Opener, { place: wide ? 'sidebar' : 'rail', conversation, ofParent, t })
}

/**
 * @param {object} props
 * @param {'header' | 'sidebar' | 'rail'} props.place
 * @param {Conversation} [props.conversation]
 * @param {boolean} [props.ofParent]
 * @param {Translate} props.t
 */
function Opener({ place, conversation, ofParent, t }) {
  const [open, setOpen] = React.useState(false)
  const onClose = () => setOpen(false)
  return h(
    React.Fragment,
    null,
    h(
      'button',
      {
        type: 'button',
        className: `obagent-opener obagent-in-${place}`,
        title: t('roles'),
        'aria-label': t('roles'),
        'aria-haspopup': 'dialog',
        onClick: () => setOpen(true),
      },
      h(ui.IconUsersOutlineRegular, { size: { header: 14, sidebar: 16, rail: 18 }[place] }),
      place !== 'rail' && h('span', null, t('roles')),
    ),
    open && h(Picker, { key: conversation?.id, conversation, ofParent, onClose, t }),
  )
}
