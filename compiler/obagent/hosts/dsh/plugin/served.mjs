// An entry may list several models, since a plan is for several hosts.

/** @import { Child } from './plan.js' */

/**
 * The child with the first of its models whose provider DSH has. With none, it fails to start.
 * @param {import('./dsh.js').Context} ctx
 * @param {Child} child
 * @returns {Child}
 */
export function servedChild(ctx, child) {
  if (!child.fallbacks?.length) return child
  const providers = (ctx.get('llm')?.listProviders() ?? []).map(({ id }) => id)
  const models = [child.model, ...child.fallbacks]
  const first = models.findIndex((model) => !model || providers.includes(model.provider))
  return { ...child, model: models[Math.max(first, 0)] ?? undefined }
}
