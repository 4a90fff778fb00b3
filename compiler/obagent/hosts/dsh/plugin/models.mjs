// Holds every agent but the main one to its entry's model and to `allowlists.models`.
import { Refusal } from './refusal.mjs'
import { MainAgent } from './subjects.mjs'
import { matches } from './view.mjs'

/** @import { Context } from './dsh.js' */
/** @import { Model, Plan } from './plan.js' */
/** @import { Governor } from './governor.mjs' */

/**
 * @param {Context} _
 * @param {Governor} governor
 */
export function holdToModels(_, governor) {
  governor.onAgent((subject) => {
    if (subject instanceof MainAgent) return
    const { agent, plan } = subject
    const pinned = subject.child?.model
    if (subject.parentId) checkModel(plan, pinned ?? agent.options)

    agent.ctx.on(
      'agent/request',
      async (_, next) => {
        const config = { ...(await next()) }
        // An effort that was chosen for one model may not exist on another.
        if (pinned && route(pinned) !== route(config)) delete config.reasoningEffort
        checkModel(plan, pinned ?? config)
        return { ...config, ...pinned }
      },
      { prepend: true },
    )
  })
}

/** @param {Model} model */
const route = ({ provider, model }) => `${provider}/${model}`

/**
 * @param {Plan} plan
 * @param {Model} model
 */
function checkModel({ allowlists: { models } }, model) {
  if (matches(route(model), models)) return
  const allowed = models.join(', ') || 'none'
  throw new Refusal(`the model ${route(model)} is not in \`allowlists.models\` (${allowed})`)
}
