// The three tools with which a model makes agents, and the record of what it was refused.
import { textOf } from '../limits.mjs'
import { Refusal } from '../refusal.mjs'
import { MainAgent } from '../subjects.mjs'
import { textTool } from '../tool.mjs'
import { listing } from './listing.mjs'
import { FIELDS } from './request.mjs'
import { storeOf } from './store.mjs'
import { create, update } from './writes.mjs'

/** @import { Call, Context, Result } from '../dsh.js' */
/** @import { Governor } from '../governor.mjs' */
/** @import { Field } from '../tool.mjs' */

/** What the log keeps of a refused call. */
const MOST_ARGUMENTS = 16
const MOST_CHARACTERS = 5000

/** @type {Field} */
const ID = {
  type: 'string',
  description: '2 to 47 lowercase letters, digits and _, a letter first.',
}

/** @type {(Parameters<typeof textTool>[0] & {run(subject: MainAgent, args: any): string})[]} */
const TOOLS = [
  {
    name: 'agent_create',
    description: 'Make an agent that you can give tasks to, from your next request on.',
    fields: {
      id: ID,
      ...FIELDS,
      enableNow: { type: 'boolean', description: 'Select it in this session. True by default.' },
    },
    required: ['id', 'name', 'whenPrompt', 'identityPrompt'],
    run: create,
  },
  {
    name: 'agent_update',
    description: 'Change an agent that you made. Fields that you leave out stay as they are.',
    fields: { id: ID, ...FIELDS },
    required: ['id'],
    run: update,
  },
  {
    name: 'agent_list',
    description: 'List the agents, what a new one may be given, and how many more you may make.',
    fields: {},
    required: [],
    run: listing,
  },
]

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addAuthoring(ctx, governor) {
  for (const { run, ...spec } of TOOLS) {
    ctx.tools.register(
      textTool(spec, async (args, { agent }) => {
        const subject = governor.subjectOf(agent)
        if (!(subject instanceof MainAgent)) throw new Refusal('only the main agent makes agents')
        subject.authored.refresh()
        return run(subject, args)
      }),
    )
  }

  // Other processes write to the store too, so each request and each call looks at it again.
  const first = /** @type {const} */ ({ prepend: true })
  ctx.on(
    'system-prompt/assemble',
    async (_, { agent }, next) => {
      const subject = agent && governor.subjectOf(agent)
      if (subject instanceof MainAgent) subject.authored.refresh()
      return next()
    },
    first,
  )
  ctx.on(
    'tools/pre-execute',
    async ({ agent, name }, next) => {
      const subject = governor.subjectOf(agent)
      if (!(subject instanceof MainAgent)) return next()
      subject.authored.refresh()
      const [, id] = /^subagent_(\w+?)(?:_session)?$/.exec(name) ?? []
      const others = subject.hostTools.has(name) || subject.view.delegationTools.has(name)
      const why = id && !others && subject.authored.whyLost(id)
      if (why) throw new Refusal(`\`${id}\` can't be used: ${why}`)
      return next()
    },
    first,
  )

  ctx.on('tools/result', (call, result) => {
    if (result.isError && ['agent_create', 'agent_update'].includes(call.name)) {
      logRefusal(governor, call, result)
    }
  })
}

/**
 * Whoever refused it: the ceiling, a gate or a person.
 * @param {Governor} governor
 * @param {Call} call
 * @param {Result} result
 */
function logRefusal(governor, { agent, name: tool, arguments: args }, { content }) {
  const given = Object.entries(args ?? {})
  // A call that names no field asks for no write. `host verify` makes such calls.
  if (!given.some(([key]) => key === 'id' || Object.hasOwn(FIELDS, key))) return
  const asked = Object.fromEntries(
    given.slice(0, MOST_ARGUMENTS).map(([key, value]) => [excerpt(key), excerpt(value)]),
  )
  const reason = excerpt(textOf(content).replace(/^Error: (obagent: )?|\n.*/gs, ''))
  const subject = governor.subjectOf(agent)
  const record = { session: subject.agent.id, before: {}, after: {}, tool, reason, asked }
  storeOf(governor.home, subject.setting.workspace).append(() => ({ action: 'refuse', ...record }))
}

/** @param {unknown} value */
function excerpt(value) {
  const text = typeof value === 'string' ? value : JSON.stringify(value)
  const kept = text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text
  return Buffer.from(kept).toString() // Half a character would make the record unreadable.
}
