// `/ob`. It only judges and reports: selection.mjs reads the outcome from the session's log.
import { basename } from 'node:path'
import { Refusal } from './refusal.mjs'
import { changed, checkChoice, parseChoice } from './selection.mjs'
import { EntryAgent, MainAgent } from './subjects.mjs'

/** @import { Context } from './dsh.js' */
/** @import { Governor } from './governor.mjs' */
/** @import { Subject } from './subjects.mjs' */
/** @import { SessionView } from './view.mjs' */

const USAGE = 'on | off | select ID,…|PRESET | add ID,… | remove ID,… | status'

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addCommand(ctx, governor) {
  ctx.inject(['commands'], ({ commands }) => {
    commands.register({
      name: 'ob',
      description: 'Choose which agents and gated tools this session may use',
      input: { hint: USAGE },
      async handler({ agent, rawInput }) {
        try {
          return { kind: 'success', text: await run(governor.subjectOf(agent), rawInput.trim()) }
        } catch (error) {
          if (error instanceof Refusal) return { kind: 'error', text: error.message }
          throw error
        }
      },
    })
  })
}

/**
 * @param {Subject} subject
 * @param {string} input
 */
async function run(subject, input) {
  const change = parseChoice(input)
  if (!change && input !== '' && input !== 'status') throw new Refusal(`use /ob ${USAGE}`)
  if (!(subject instanceof MainAgent)) {
    const who = subject instanceof EntryAgent ? `\`${subject.id}\`` : "one of DSH's own children"
    if (change) throw new Refusal(`this session runs as ${who}, whose tools are fixed`)
    return [`This session runs as ${who}.`, ...(await aboutPlan(subject))].join('\n')
  }
  if (!change) return status(subject)
  const { authored, setting } = subject
  const names = change.names ?? change.edits?.map(([name]) => name) ?? []
  const stored = names.filter((name) => authored.stores(name))
  checkChoice(setting.plan, { names: names.filter((name) => !stored.includes(name)) })
  if (change.names) authored.select(stored)
  else if (!stored.length) authored.refresh()
  else if (change.edits?.every(([, selected]) => selected)) authored.select(stored, [])
  else authored.select([], stored)
  const view = subject.viewUnder(changed(subject.choice(), change))
  const problems = view.selected.filter((id) => view.unavailable(id)).map((id) => line(view, id))
  return [summary(view), ...problems].join('\n')
}

/** @param {MainAgent} subject */
async function status(subject) {
  const modelMade = modelMadeLines(subject)
  const { view, setting } = subject
  const { plan } = setting
  const presets = Object.entries(plan.session.presets)
  return [
    summary(view),
    ...Object.keys(plan.entries).map((id) => line(view, id)),
    ...modelMade,
    ...presets.map(([name, ids]) => `Preset ${name}: ${ids.join(', ') || 'nothing'}`),
    ...(await aboutPlan(subject)),
  ].join('\n')
}

/** @param {MainAgent} subject */
function modelMadeLines(subject) {
  try {
    return subject.authored.list().map(({ id, token, selected, held, stale, problem, entry }) => {
      const why = problem ?? (held && subject.view.unavailable(id))
      const note = why ? `unavailable: ${why}` : entry?.description
      const origin = stale
        ? 'made by a model; changed since it was selected here'
        : 'made by a model'
      return `[${selected ? 'x' : ' '}] ${token} (${origin})${note ? ` - ${note}` : ''}`
    })
  } catch (error) {
    if (error instanceof Refusal) return [error.message]
    throw error
  }
}

/**
 * The one line that the web interface shows until it is clicked.
 * @param {SessionView} view
 */
function summary({ enabled, active, selected, plan }) {
  const state = `obagent is ${enabled ? 'on' : 'off'}${plan.session.locked ? ' and locked' : ''}.`
  const [label, ids] = enabled ? ['Active', active] : ['Selected for when it is on', selected]
  return `${state} ${label}: ${ids.join(', ') || 'nothing'}.`
}

/**
 * @param {SessionView} view
 * @param {string} id
 */
function line(view, id) {
  const mark = view.selected.includes(id) ? 'x' : view.opened.has(id) ? '+' : ' '
  const why = view.unavailable(id)
  const note = why ? `unavailable: ${why}` : view.plan.entries[id].description
  return `[${mark}] ${id}${note ? ` - ${note}` : ''}`
}

/** @param {Subject} subject */
async function aboutPlan({ governor, setting }) {
  const { copy } = setting
  // This goes to the browser and into the session's log, so it has no local path.
  const source = copy.source ? `, from ${basename(copy.source)}` : ''
  const lines = [`Plan ${copy.sha256.slice(0, 12)}${source}`]
  if (await governor.plans.isReplaced(setting)) {
    lines.push('Another plan is installed now. It governs this session once DSH has restarted.')
  }
  return lines
}
