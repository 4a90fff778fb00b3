// Puts the plan's words into each agent's prompt. The plugin fills in live variables itself and
// turns DSH's templating off, so every other brace arrives as it was written.
import { EntryAgent, MainAgent } from './subjects.mjs'

/** @import { Agent, Context, Section } from './dsh.js' */
/** @import { Policy } from './policy.mjs' */

const NAME = 'obagent'
const HOST_PERSONA = { name: 'deployment:persona-prefix', order: 0 }
const AFTER_TOOL_ADVICE = 3200

/**
 * @param {Context} ctx
 * @param {Policy} policy
 */
export function addPrompts(ctx, policy) {
  const slot = { name: NAME, order: AFTER_TOOL_ADVICE, text: '', interpolate: false }
  ctx.systemPrompt.section(slot)

  policy.onAgent((subject) => {
    if (!(subject instanceof MainAgent)) dropUngrantedSkills(subject)
    if (!(subject instanceof EntryAgent)) return
    const { systemPrompt } = subject.agent.ctx
    const follows = subject.plan.entries[subject.id]?.role?.promptMode === 'append'
    if (!follows) systemPrompt.section({ ...HOST_PERSONA, text: '' })
    systemPrompt.section({ ...slot, order: HOST_PERSONA.order + 1 })
  })

  // A preset whose persona is "complete" drops all other sections, but keeps required context.
  const asContext = (/** @type {{agent?: Agent}} */ { agent }) => {
    const sections = agent && ctx.systemPrompt.layers.merge(agent, (layer) => layer.sections)
    const dropped = sections && [...sections.values()].some(({ complete }) => complete)
    return dropped ? policy.subjectOf(agent).prompt() : ''
  }
  ctx.systemPrompt.context({ ...slot, text: asContext, required: true })

  ctx.on(
    'system-prompt/assemble',
    async (_, { agent }, next) => {
      const assembly = await next()
      if (!agent) return assembly
      const subject = policy.subjectOf(agent)
      const { provider, model } = subject.child?.model ?? assembly.variables
      const variables = { ...assembly.variables, provider, model }
      subject.variables = { cwd: subject.cwd, ...variables, parent: subject.parentId }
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
 * `/name` in a task makes DSH paste that skill in, even for an agent that has no `skill` tool.
 * @param {import('./subjects.mjs').Subject} subject
 */
function dropUngrantedSkills(subject) {
  if (subject.verdict('skill') === 'deny') dropMessages(subject.agent, 'skill-invocation')
}

/**
 * Keep one kind of DSH's own messages from an agent.
 * @param {Agent} agent
 * @param {string} kind
 */
export function dropMessages(agent, kind) {
  agent.ctx.on(
    'agent/pre-step',
    async (_, next) => {
      const step = await next()
      return { ...step, messages: step.messages?.filter(({ source }) => source.kind !== kind) }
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
