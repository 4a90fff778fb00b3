// `agent_create` and `agent_update`. Each is judged against the store as it is when it lands.
import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../refusal.mjs'
import { lookUp, REPLY_TOOL } from '../view.mjs'
import { excessOf, places, problemOf } from './ceiling.mjs'
import { terms } from './listing.mjs'
import { checkId, DEFAULTS, fieldsOf, tidy } from './request.mjs'

/** @import { Entry } from '../plan.js' */
/** @import { MainAgent } from '../subjects.mjs' */
/** @import { Request } from './types.js' */

/**
 * @param {MainAgent} subject
 * @param {Request & {id: string, enableNow?: boolean}} args
 */
export function create(subject, { id, enableNow = true, ...given }) {
  const { agent, authored, hostTools, setting } = subject
  checkId(id)
  const after = tidy({ ...DEFAULTS, ...given })
  const stored = authored.store.append((heads) => {
    const place = places(setting.plan, heads).size
    const taken = heads.has(id) && !lookUp(setting.plan.entries, id)
    const problem = taken
      ? 'that id is taken. Choose another, or use agent_update if the agent is yours'
      : problemOf(setting.plan, id, after, place, hostTools)
    if (problem) throw beyond(subject, `\`${id}\` was not made: ${problem}.`)
    return { action: 'create', id, session: agent.id, before: {}, after }
  })
  authored.keep(id, stored, enableNow && !setting.plan.session.locked ? 'model' : null)
  return `Made \`${id}\`. ${outcome(subject, id)}`
}

/**
 * @param {MainAgent} subject
 * @param {Partial<Request> & {id: string}} args
 */
export function update(subject, { id, ...given }) {
  const { agent, authored, hostTools, setting } = subject
  checkId(id)
  const changes = tidy(given)
  const planned = lookUp(setting.plan.entries, id)
  if (planned) return propose(subject, id, planned, changes)
  const stored = authored.store.append((heads) => {
    const head = heads.get(id)
    const old = head && authored.store.read(head)
    if (!old || old.damage !== undefined || !authored.has(id, old)) {
      const why = authored.whyLost(id) ?? 'no agent of this session has that id'
      throw new Refusal(
        `\`${id}\` can't be changed: ${why}. You can change the agents that you made here, and ` +
          'those that a person selected here. agent_list shows them',
      )
    }
    const after = { ...old.after, ...changes }
    checkDiffers(old.after, after)
    const place = Number(places(setting.plan, heads).get(id))
    const problem = problemOf(setting.plan, id, after, place, hostTools)
    if (problem) throw beyond(subject, `\`${id}\` was not changed: ${problem}.`)
    return { action: 'update', id, session: agent.id, before: old.after, after }
  })
  authored.keep(id, stored)
  return `Changed \`${id}\`. Children started before can't be given more work. ${outcome(subject, id)}`
}

/**
 * @param {MainAgent} subject
 * @param {string} id
 * @param {Entry} entry
 * @param {Partial<Request>} changes
 */
function propose(subject, id, entry, changes) {
  const { agent, authored, setting } = subject
  if (setting.plan.authoring.scope !== 'all' || entry.kind !== 'subagent') {
    throw new Refusal(
      `\`${id}\` belongs to the plan, and only a person can change it. ` +
        'Make an agent of your own with agent_create, or tell the user',
    )
  }
  const excess = excessOf(setting.plan, changes)
  if (excess) throw beyond(subject, `nothing was proposed: ${excess}.`)
  authored.store.append((heads) => {
    const head = heads.get(id)
    const old = head?.isProposal ? authored.store.read(head) : undefined
    if (old && (old.damage !== undefined || old.session !== agent.id)) {
      throw new Refusal(`another proposal for \`${id}\` is waiting for a person. Tell the user`)
    }
    const after = { ...old?.after, ...changes }
    const now = fieldsOf(entry)
    const before = Object.fromEntries(Object.keys(after).map((key) => [key, now[key]]))
    checkDiffers(old?.after ?? before, after)
    return { action: 'propose', id, session: agent.id, before, after }
  })
  return (
    `\`${id}\` belongs to the plan, so it is unchanged and this was saved as a proposal. ` +
    `A person can take it up with \`obagent authored adopt ${id}\`.`
  )
}

/**
 * @param {object} before
 * @param {object} after
 */
function checkDiffers(before, after) {
  if (!isDeepStrictEqual(before, after)) return
  throw new Refusal('that would change nothing. Give at least one field a new value')
}

/**
 * @param {MainAgent} subject
 * @param {string} reason
 */
const beyond = (subject, reason) => new Refusal(`${reason}\n${terms(subject)}`)

/**
 * What the model can do with an entry that it has just written.
 * @param {MainAgent} subject
 * @param {string} id
 */
function outcome({ authored, plan, view }, id) {
  const why = authored.whyLost(id) ?? view.unavailable(id)
  if (why) return `It can't run here: ${why}.`
  if (plan.session.locked) return 'The plan is locked, so it runs only once a person adopts it.'
  if (!view.selected.includes(id)) return `It is not selected; a person can add it with /ob select.`
  const { opens, child } = plan.entries[id]
  const mute = child?.modes.continuable && view.verdict(REPLY_TOOL) === 'deny'
  const note = mute ? ` ${REPLY_TOOL} is closed in this session, so it takes no follow-ups.` : ''
  return `From your next request, call it with ${opens.join(' or ')}.${note}`
}
