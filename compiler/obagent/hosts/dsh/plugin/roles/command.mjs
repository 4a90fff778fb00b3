// `/rolehub`, with dsh-rolehub-bridge's verbs, over the roles of the session's plan.
import { Refusal } from '../refusal.mjs'
import { lookUp } from '../view.mjs'
import { optionsOf, wordsOf } from './arguments.mjs'
import { findRole, TO_INSTALL } from './catalog.mjs'
import { trackEndings } from './endings.mjs'
import { hubsReport, inspectReport, listReport, sessionsReport } from './reports.mjs'
import { startRole } from './start.mjs'
import { trackStarts } from './started.mjs'

/** @import { Context } from '../dsh.js' */
/** @import { Governor } from '../governor.mjs' */
/** @import { Subject } from '../subjects.mjs' */

const USAGE =
  'hubs | list | inspect ROLE | start ROLE [--label TEXT] [--room ID] [--prompt TEXT] | sessions'
const REPORTS = { hubs: hubsReport, list: listReport, sessions: sessionsReport }

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function addRoleCommand(ctx, governor) {
  trackStarts(ctx)
  trackEndings(ctx)
  ctx.inject(['commands'], ({ commands }) => {
    commands.register({
      name: 'rolehub',
      description: "List and start the plan's roles",
      input: { hint: USAGE },
      recordInput: false, // A role's first prompt stays out of its parent's log.
      async handler({ agent, rawInput, signal }) {
        try {
          return { kind: 'success', text: await run(governor.subjectOf(agent), rawInput, signal) }
        } catch (error) {
          // DSH's own refusals too, such as that of a ninth child at once.
          if (error instanceof Error) return { kind: 'error', text: error.message }
          throw error
        }
      },
    })
  })
}

/**
 * @param {Subject} subject
 * @param {string} input
 * @param {AbortSignal} signal
 */
async function run(subject, input, signal) {
  const [first, selector, ...rest] = wordsOf(input)
  const verb = first?.text ?? 'list'
  const report = lookUp(REPORTS, verb)
  if (report && !selector) return report(subject)
  if (verb === 'inspect' && !rest.length) {
    return inspectReport(subject, findRole(subject.plan, selector?.text))
  }
  if (verb === 'start') {
    return startRole(subject, findRole(subject.plan, selector?.text), optionsOf(rest), signal)
  }
  if (verb !== 'refresh') throw new Refusal(`use /rolehub ${USAGE}`)
  throw new Refusal(
    'DSH runs the roles that the plan has locked, and contacts no hub. `obagent hub refresh` ' +
      `fetches the catalogs. For newer versions, run \`obagent update\`, ${TO_INSTALL}`,
  )
}
