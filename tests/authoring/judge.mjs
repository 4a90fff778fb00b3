// Reads a store with the plugin's code, as test_vectors.py does in Python.
import { judged } from '../../compiler/obagent/hosts/dsh/plugin/authoring/holdings.mjs'
import { storeOf } from '../../compiler/obagent/hosts/dsh/plugin/authoring/store.mjs'

export const problems = (home, workspace, plan) =>
  judged(storeOf(home, workspace), plan, new Set(), () => true).map(({ head, problem }) => [
    head.id,
    problem ?? null,
  ])
