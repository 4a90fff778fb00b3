// What DSH loads. Its agent loop waits for the services provided here, so a failure stops DSH.
import { enforce } from './enforce.mjs'

// When a file of the plugin is damaged, none of it runs. But DSH prints the names of the
// services that it waits for.
const REPAIR_HINT = 'obagent (repair it with `obagent host install FILE`)'

export const name = 'obagent'
export const inject = ['tools', 'systemPrompt', 'sessionProjections', 'workingDirectory']

/**
 * @param {import('./dsh.js').Context} ctx
 * @param {{state: string}} config
 */
export async function apply(ctx, config) {
  ctx.provide('obagentPolicy', await enforce(ctx, config.state))
  ctx.provide(REPAIR_HINT, {})
}
