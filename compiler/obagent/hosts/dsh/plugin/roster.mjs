// `list_agents` opens with what is selected, and lists only children that can go on.
import { originOf } from './child-id.mjs'
import { render } from './view.mjs'

/** @import { Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */

const TOOL = 'list_agents'

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addRoster(ctx, governor) {
  // DSH records one-shot children as continuable too.
  ctx.on('tools/execute', async ({ name }, next) => {
    const result = await next()
    if (name !== TOOL || !Array.isArray(result.value)) return result
    return { ...result, value: result.value.filter(({ id }) => originOf(id)?.mode !== 'one-shot') }
  })

  ctx.on('tools/post-execute', async ({ name, agent }, result, next) => {
    const decision = await next()
    if (name !== TOOL || result.isError || decision.kind !== 'accept') return decision
    const { view, variables, plan } = governor.subjectOf(agent)
    const bullets = view.bullets(variables)
    const heading = render(bullets ? plan.prompts.roster : plan.prompts.idle, variables)
    const text = [heading, bullets, 'Started so far:'].filter(Boolean).join('\n\n')
    return {
      ...decision,
      content: [{ type: 'text', text }, ...(decision.content ?? result.content)],
    }
  })
}
