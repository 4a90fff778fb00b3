// Answers the questions in view_vectors.json with the plugin's view, as test_view.py does in Python.
import { SessionView } from '../../compiler/obagent/hosts/dsh/plugin/view.mjs'

export function answer(
  plan,
  { select = null, enabled = null, hostTools, agents, calls, variables },
) {
  try {
    const view = new SessionView(plan, select, enabled, new Set(hostTools))
    const agent = (name) => {
      const [id, mode = null] = name.split('/')
      return { tools: view.tools(id, mode), prompt: view.prompt(id, mode, variables) }
    }
    const each = (keys, value) =>
      Object.fromEntries(keys.map((key) => [key, value(key)]).filter(([, found]) => found))
    return {
      enabled: view.enabled,
      selected: view.selected,
      active: view.active,
      unavailable: each(Object.keys(plan.entries), (id) => view.unavailable(id)),
      verdicts: each(calls, (tool) => view.verdict(tool)),
      agents: each(agents, agent),
    }
  } catch (error) {
    if (!error.reason) throw error
    return { refused: error.reason.includes('locked') ? 'session-locked' : 'unknown-entry' }
  }
}
