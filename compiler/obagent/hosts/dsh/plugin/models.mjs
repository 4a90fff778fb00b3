// Holds a root to `session.models`, and every agent but the main one to its entry's model and
// to `allowlists.models`.
import { Refusal } from './refusal.mjs'
import { MainAgent } from './subjects.mjs'
import { matches } from './view.mjs'

/** @import { Context } from './dsh.js' */
/** @import { Model } from './plan.js' */
/** @import { Governor } from './governor.mjs' */
/** @typedef {Record<string, string[]>} Lists The models that each section of the plan allows. */

/**
 * @param {Context} _
 * @param {Governor} governor
 */
export function holdToModels(_, governor) {
  governor.onAgent((subject) => {
    const { agent, plan } = subject
    /** @type {Lists} */
    const lists = {
      ...(!(subject instanceof MainAgent) && { allowlists: plan.allowlists.models }),
      ...(!subject.parentId && plan.session.models && { session: plan.session.models }),
    }
    if (!Object.keys(lists).length) return
    const pinned = subject.child?.model
    if (subject.parentId) checkModel(lists, pinned ?? agent.options)

    agent.ctx.on(
      'agent/request',
      async (_, next) => {
        const config = { ...(await next()) }
        // An effort that was chosen for one model may not exist on another.
        if (pinned && route(pinned) !== route(config)) delete config.reasoningEffort
        checkModel(lists, pinned ?? config)
        return { ...config, ...pinned }
      },
      { prepend: true },
    )
  })
}

/** @param {Model} model */
const route = ({ provider, model }) => `${provider}/${model}`

/**
 * @param {Lists} lists
 * @param {Model} model
 */
function checkModel(lists, model) {
  for (const [section, models] of Object.entries(lists)) {
    if (matches(route(model), models)) continue
    const allowed = models.join(', ') || 'none'
    throw new Refusal(`the model ${route(model)} is not in \`${section}.models\` (${allowed})`)
  }
}
