// The services that only DSH's web profile has.
import type { Agent, Context } from '../dsh.js'
import type { Governor } from '../governor.mjs'

interface WebServices {
  obagentPolicy: Governor
  sessionController: { resolveAgent(id: string): Promise<{ agent: Agent } | { error: Error }> }
  connection: {
    fetch: {
      register(route: {
        path: string
        methods: ['GET']
        requestBody: 'buffered'
        fetch(request: Request): Promise<Response>
      }): void
    }
  }
}

export type WebContext = Context & WebServices

declare module '../dsh.js' {
  interface Optional extends WebServices {}
}
