// Puts the plan's words into each agent's prompt. The plugin fills in live variables itself and
// turns DSH's templating off, so every other brace arrives as it was written.
import { EntryAgent, MainAgent, roleOf } from './subjects.mjs'

/** @import { Agent, Context, Section } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */

const NAME = 'obagent'
const HOST_PERSONA = { name: 'deployment:persona-prefix', order: 0 }
const AFTER_TOOL_ADVICE = 3200

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addPrompts(ctx, governor) {
  const slot = { name: NAME, order: AFTER_TOOL_ADVICE, text: '', interpolate: false }
  ctx.systemPrompt.section(slot)

  governor.onAgent((subject) => {
    if (!(subject instanceof MainAgent)) dropMessages(subject.agent, withheldFrom(subject))
    if (!(subject instanceof EntryAgent)) return
    const { systemPrompt } = subject.agent.ctx
    const follows = roleOf(subject)?.promptMode === 'append'
    if (!follows) systemPrompt.section({ ...HOST_PERSONA, text: '' })
    systemPrompt.section({ ...slot, order: HOST_PERSONA.order + 1 })
  })

  // A preset whose persona is "complete" drops all other sections, but keeps required context.
  const asContext = (/** @type {{agent?: Agent}} */ { agent }) => {
    const sections = agent && ctx.systemPrompt.layers.merge(agent, (layer) => layer.sections)
    const dropped = sections && [...sections.values()].some(({ complete }) => complete)
    return dropped ? governor.subjectOf(agent).prompt() : ''
  }
  ctx.systemPrompt.context({ ...slot, text: asContext, required: true })

  ctx.on(
    'system-prompt/assemble',
    async (_, { agent }, next) => {
      const assembly = await next()
      if (!agent) return assembly
      const subject = governor.subjectOf(agent)
      const { provider, model } = subject.child?.model ?? assembly.variables
      const { cwd = subject.cwd } = assembly.variables
      const variables = { ...assembly.variables, cwd, provider, model }
      subject.variables = { ...variables, parent: subject.parentId }
      return {
        ...assembly,
        variables,
        sections: fill(assembly.sections, subject.prompt()),
        contexts: fill(assembly.contexts, asContext({ agent })),
      }
    },
    { prepend: true },
  )
}

/**
 * The kinds of DSH's own messages that a child must not get.
 * @param {import('./subjects.mjs').Subject} subject
 */
function withheldFrom(subject) {
  // DSH takes a task for a person's words. It pastes in any conversation that the task links to,
  // and any skill of its own that the task names as `/name`.
  const kinds = ['session-reference']
  if (roleOf(subject) || subject.verdict('skill') === 'deny') kinds.push('skill-invocation')
  // It would tell a root at each step that it has moved to the session's own model.
  if (subject.child?.model) kinds.push('model-selection')
  return kinds
}

/**
 * @param {Agent} agent
 * @param {string[]} kinds
 */
function dropMessages(agent, kinds) {
  agent.ctx.on(
    'agent/pre-step',
    async (_, next) => {
      const step = await next()
      const messages = step.messages?.filter(({ source }) => !kinds.includes(source.kind))
      return { ...step, messages }
    },
    { prepend: true },
  )
}

/**
 * @param {Section[]} sections
 * @param {string} text
 */
const fill = (sections, text) =>
  sections.map((section) => (section.name === NAME ? { ...section, text } : section))
