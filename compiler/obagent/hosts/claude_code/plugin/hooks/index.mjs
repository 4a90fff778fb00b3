// Does what only Claude Code's own process can. It approves nothing, and the hook refuses the calls
// that need it while it is not watching.
import { publish, watchCalls } from './calls.mjs'
import { setup, start } from './judge.mjs'
import { holdToLimits } from './limits.mjs'
import { shapeOffers } from './offers.mjs'

/** @param {import('./claude.js').On} on */
export function register(on) {
  on('session.start', async ($, e, next) => {
    if (!(await start($))) return next(e)
    shapeOffers(on)
    watchCalls(on)
    holdToLimits(on)
    const subagents = Object.values(setup.subagents)
    await Promise.all(subagents.map((each) => $.agent.register(each?.definition)))
    await publish($)
    return next(e)
  })
}
