// A person can branch a child's conversation. DSH makes the branch a root, with the child's history.
import { originOf } from '../child-id.mjs'
import { Refusal } from '../refusal.mjs'

/** @import { Context, Session } from '../dsh.js' */

/**
 * The id of the child that a root's history comes from, through any number of branches.
 * @param {Context} ctx
 * @param {Session} session
 */
export async function childBehind(ctx, session) {
  let id = session.header.parentSession
  const isDescriptor = (/** @type {{type: string}} */ { type }) => type === 'subagent/descriptor'
  if (!id || !session.snapshotEvents().some(isDescriptor)) return undefined
  const known = (await ctx.get('sessionQuery')?.listSessions()) ?? []
  const headers = new Map(known.map(({ header }) => [header.id, header]))
  for (; id; id = headers.get(id)?.parentSession) {
    if (originOf(id) || headers.get(id)?.origin === 'subagent') return id
  }
  throw new Refusal("this is a branch of a child's conversation that is gone. Start a new one")
}
