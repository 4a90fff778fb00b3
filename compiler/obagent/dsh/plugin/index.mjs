// What DSH loads. Its agent loop waits for `obagentPolicy`, so a failure here stops DSH.

export const name = 'obagent'
export const inject = ['tools', 'systemPrompt', 'sessionProjections', 'workingDirectory']

/**
 * @param {import('./dsh.js').Context} ctx
 * @param {{state: string}} config
 */
export async function apply(ctx, config) {
  // Imported here, so that a damaged file gets a message that says what to do.
  const { enforce } = await import('./enforce.mjs').catch((error) => {
    throw new Error(
      `obagent: the plugin is damaged (${error.message}). Repair it with ` +
        '`obagent host install FILE`, or call `obagent.dsh.patch` again.',
    )
  })
  ctx.provide('obagentPolicy', enforce(ctx, config.state))
}
