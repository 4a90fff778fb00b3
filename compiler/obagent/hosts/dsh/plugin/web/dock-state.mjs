// What the dock shows. Each field is copied by name, so that nothing else in a plan gets out.
import { basename, join } from 'node:path'
import { real, withoutLocalPath } from '../paths.mjs'
import { servedChild } from '../served.mjs'
import { EntryAgent, MainAgent } from '../subjects.mjs'
import { binds, HOST_CHILDREN, lookUp, MODEL_MADE } from '../view.mjs'
import { toldApart } from './names.mjs'

/** @import { Entry, Mode } from '../plan.js' */
/** @import { Subject } from '../subjects.mjs' */
/** @import { DockState, PublicEntry } from './public.js' */

const BUILT_IN_GATES = ['agent_files', 'secret_files'] // They would be on every row.
const HOST_CHILD = "one of DSH's own children"
const MOST_LISTED = 6

/** @param {string[]} items */
const brief = (items) =>
  items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED), '…'] : items

/**
 * @param {Subject} subject
 * @returns {Promise<DockState>}
 */
export async function dockState(subject) {
  const { entries, session } = subject.setting.plan
  const { view } = subject
  const chooses = subject instanceof MainAgent
  // Ticking a role that only a person starts would change nothing.
  const listed = Object.entries(entries).filter(([, { opens }]) => chooses && opens.length)
  const made = (chooses && subject.authored?.list()) || []
  return {
    enabled: view.enabled,
    locked: session.locked || !chooses,
    runsAs: chooses ? '' : subject instanceof EntryAgent ? entries[subject.id].name : HOST_CHILD,
    selected: [
      ...view.selected.filter((id) => lookUp(entries, id)),
      ...made.filter(({ selected, problem }) => selected && !problem).map(({ token }) => token),
    ],
    along: view.active.filter((id) => !view.selected.includes(id)),
    entries: toldApart([
      ...listed.map(([id, entry]) => ({
        ...describe(subject, entry, id),
        id,
        kind: entry.kind,
        unavailable: view.unavailable(id) ?? '',
        changed: false,
      })),
      ...made.map(({ id, token, entry, problem, stale }) => ({
        ...describe(subject, entry ?? { name: id, opens: [] }, MODEL_MADE),
        id: token,
        kind: /** @type {const} */ ('model-made'),
        unavailable: problem ?? '',
        changed: stale,
      })),
    ]),
    presets: Object.entries(chooses ? session.presets : {}).map(([name, ids]) => ({ name, ids })),
    hasRoles: Object.values(entries).some(({ kind }) => kind === 'role'),
    plan: await describePlan(subject),
  }
}

/**
 * @param {Subject} subject
 * @param {Pick<Entry, 'name' | 'description' | 'opens' | 'child' | 'role'>} entry
 * @param {string} agent What rules call its child.
 * @returns {Omit<PublicEntry, 'id' | 'kind' | 'unavailable' | 'changed'>}
 */
export function describe({ plan, hostTools, governor }, { name, description, opens, child, role }, agent) {
  const { startedBy, tools: ofHostChildren } = plan.hostChildren
  const delegated = opens.some((tool) => startedBy.includes(tool)) ? ofHostChildren : []
  const tools = (child?.tools ?? [...opens, ...delegated]).filter((tool) => hostTools.has(tool))
  const rules = child || delegated.length ? Object.entries(plan.rules ?? {}) : []
  const gates = rules.flatMap(([name, { appliesTo }]) =>
    !BUILT_IN_GATES.includes(name) && binds(appliesTo, child ? agent : HOST_CHILDREN) ? name : [],
  )
  const only = Object.entries(child?.only ?? {})
  return {
    name,
    description: description || (role?.description ?? ''),
    powers: [...new Set(tools.flatMap((tool) => lookUp(plan.powers, tool) ?? []))].sort(),
    only: Object.fromEntries(only.map(([verb, list]) => [verb, brief(list.map(withoutLocalPath))])),
    gates: brief(gates),
    modes: /** @type {Mode[]} */ (Object.keys(child?.modes ?? {})),
    model: (child && servedChild(governor.ctx, child).model?.model) ?? '',
  }
}

/**
 * @param {Subject} subject
 * @returns {Promise<DockState['plan']>}
 */
async function describePlan({ governor, setting }) {
  const { copy, scope } = setting
  const isInstalled = real(governor.plans.state) === real(join(governor.home, 'obagent'))
  const installedAs = scope ? 'workspace' : copy.source ? 'default' : 'built-in'
  return {
    origin: isInstalled ? installedAs : 'patch',
    file: basename(copy.source ?? ''),
    digest: copy.sha256.slice(0, 12),
    replaced: await governor.plans.isReplaced(setting),
  }
}
