// Serves the modules in ui/ and what they show, behind DSH's own sign-in. Nothing here changes a
// session: the page does that with slash commands. In a profile with no browser, nothing runs.
import { readdirSync, readFileSync } from 'node:fs'
import { dockState } from './dock-state.mjs'
import { pickerState } from './picker-state.mjs'

/** @import { WebContext } from './host.js' */

const UI = new URL('ui/', import.meta.url)
const MEDIA_TYPES = { '.js': 'text/javascript', '.css': 'text/css' }
const PULSE_EVENTS = ['command/done', 'tool/result', 'turn/end', 'agent-preset/selected']

export const name = 'obagent-web'

/** @param {import('../dsh.js').Context} ctx */
export function apply(ctx) {
  ctx.inject(['obagentPolicy', 'connection', 'sessionController', 'sessionProjections'], (web) => {
    serveFiles(web)
    serveState(web, 'dock', dockState)
    serveState(web, 'picker', pickerState)
    addPulse(web)
  })
}

/**
 * @param {WebContext} ctx
 * @param {string} path
 * @param {(request: Request) => Promise<Response>} answer
 */
function serve(ctx, path, answer) {
  ctx.connection.fetch.register({
    path: `/api/obagent/${path}`,
    methods: ['GET'],
    requestBody: 'buffered',
    async fetch(request) {
      const response = await answer(request).catch((error) => {
        ctx.logger.warn(error) // Its message may hold a local path.
        return new Response(null, { status: 503 })
      })
      response.headers.set('cache-control', 'no-store')
      return response
    },
  })
}

/**
 * They are read now, so that a later install can't give the page another release than the host.
 * @param {WebContext} ctx
 */
function serveFiles(ctx) {
  for (const [suffix, type] of Object.entries(MEDIA_TYPES)) {
    const headers = { 'content-type': `${type}; charset=utf-8` }
    for (const file of readdirSync(UI).filter((name) => name.endsWith(suffix))) {
      const text = readFileSync(new URL(file, UI), 'utf8')
      serve(ctx, `ui/${file}`, async () => new Response(text, { headers }))
    }
  }
}

/**
 * @param {WebContext} ctx
 * @param {string} path
 * @param {(subject: import('../subjects.mjs').Subject) => object} describe
 */
function serveState(ctx, path, describe) {
  serve(ctx, path, async ({ url }) => {
    const session = new URL(url).searchParams.get('session') ?? ''
    const found = await ctx.sessionController.resolveAgent(session)
    if ('error' in found) throw found.error
    return Response.json(await describe(ctx.obagentPolicy.subjectOf(found.agent)))
  })
}

/**
 * A number that DSH pushes to each page when it is worth asking again. The state itself can't go
 * that way: DSH stores projections, and a stored one would outlive its plan.
 * @param {WebContext} ctx
 */
function addPulse(ctx) {
  const schema = { parse: (/** @type {number} */ count) => count }
  const pulse = {
    key: 'obagentPulse',
    stateVersion: 1,
    stateSchema: schema,
    init: () => 0,
    apply: (/** @type {number} */ count, /** @type {{type: string}} */ { type }) =>
      count + Number(PULSE_EVENTS.includes(type)),
    wire: { viewSchema: schema, view: schema.parse },
  }
  ctx.sessionProjections.register(pulse)
}
