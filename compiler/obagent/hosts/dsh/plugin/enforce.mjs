// Joins the plugin's parts. Each one hooks itself into DSH and asks the governor about an agent.
import { addAuthoring } from './authoring/index.mjs'
import { checkCalls } from './calls.mjs'
import { addCommand } from './command.mjs'
import { confineShells } from './confine.mjs'
import { addGitRead } from './git-read.mjs'
import { filterInstructions } from './instructions.mjs'
import { holdToLimits } from './limits.mjs'
import { holdToModels } from './models.mjs'
import { offerTools } from './offer.mjs'
import { Governor } from './governor.mjs'
import { addPrompts } from './prompt.mjs'
import { addRoleCommand } from './roles/command.mjs'
import { serveRooms } from './roles/room.mjs'
import { serveSkills } from './roles/skills.mjs'
import { addRoster } from './roster.mjs'
import { filterSearches } from './searches.mjs'
import { followTerminals } from './terminals.mjs'

/** @type {((ctx: import('./dsh.js').Context, governor: Governor) => void)[]} */
const PARTS = [
  checkCalls,
  serveSkills, // Before the offer, which counts an agent's tools.
  offerTools,
  addPrompts,
  holdToModels,
  holdToLimits,
  filterSearches,
  filterInstructions,
  followTerminals,
  confineShells,
  addGitRead,
  addAuthoring,
  addRoster,
  addCommand,
  addRoleCommand,
  serveRooms,
]

/**
 * @param {import('./dsh.js').Context} ctx
 * @param {import('./judge.mjs').Judge} judge
 */
export async function enforce(ctx, judge) {
  const governor = new Governor(ctx, judge)
  await governor.checkStart()
  for (const part of PARTS) part(ctx, governor)
  return governor
}
