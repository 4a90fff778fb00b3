// What DSH loads. Its agent loop waits for the services provided here, so a failure stops DSH.
import { fileURLToPath } from 'node:url'
import { enforce } from './enforce.mjs'
import { Judge } from './judge.mjs'
import { real } from './paths.mjs'

// When a file of the plugin is damaged, none of it runs. But DSH prints the names of the
// services that it waits for.
const REPAIR_HINT = 'obagent (repair it with `obagent host install FILE`)'

// DSH applies a plugin well after it has loaded it, which is time enough for the judge to start.
const early = new Judge(real(fileURLToPath(new URL('..', import.meta.url)))).startEarly()

export const name = 'obagent'
export const inject = ['tools', 'systemPrompt', 'sessionProjections', 'workingDirectory']

/**
 * @param {import('./dsh.js').Context} ctx
 * @param {{state: string}} config
 */
export async function apply(ctx, config) {
  const judge = real(config.state) === early.state ? early : new Judge(config.state)
  ctx.provide('obagentPolicy', await enforce(ctx, judge))
  ctx.provide(REPAIR_HINT, {})
}
