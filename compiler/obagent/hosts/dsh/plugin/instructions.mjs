// DSH gives an agent the AGENTS.md of its working folder, wherever its parent has gone.
import { MainAgent } from './subjects.mjs'

/**
 * A child gets none from a folder that it can't read.
 * @param {import('./dsh.js').Context} _
 * @param {import('./governor.mjs').Governor} governor
 */
export function filterInstructions(_, governor) {
  governor.onAgent((subject) => {
    if (subject instanceof MainAgent) return
    subject.agent.ctx.on(
      'agent/pre-step',
      async (_, next) => {
        const step = await next()
        const others = step.messages?.filter(({ source }) => source.kind !== 'agent-instructions')
        const { cwd, setting } = subject
        const inDoubt = others?.length !== step.messages?.length && cwd !== setting.workspace
        return inDoubt && (await subject.isClosed(cwd)) ? { ...step, messages: others } : step
      },
      { prepend: true },
    )
  })
}
