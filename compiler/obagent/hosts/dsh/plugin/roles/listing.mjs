// Keeps a new conversation that has started a role. DSH lists only those that have had a turn, and
// hands any other out again as new. Until the role has answered, there would be none.

/**
 * Give it an empty turn, which asks no model, and a title.
 * @param {import('../subjects.mjs').Subject} parent
 * @param {string} title
 */
export async function keepListed({ agent, governor: { ctx } }, title) {
  const { session } = agent
  const turns = ctx.sessionProjections.stateOf(session, 'turnBoundary')
  if (/** @type {{lastTurn: number}} */ (turns).lastTurn) return
  const stop = agent.ctx.on(
    'agent/pre-step',
    async ({ messages }, next) => {
      stop()
      return messages.length ? next() : { kind: 'enter', messages }
    },
    { prepend: true },
  )
  agent.wakeDriver()
  try {
    ctx.get('sessionTitle')?.rename(session, title)
  } catch (error) {
    ctx.logger.warn(error) // DSH takes no title of invisible characters alone.
  }
  await ctx.get('sessions')?.flush(session)
}
