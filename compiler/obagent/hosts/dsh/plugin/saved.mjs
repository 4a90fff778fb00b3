// Where DSH saves long results. The folders change with each start of DSH.
import { createHash } from 'node:crypto'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/**
 * The folders with this agent's results and its parent's, and with any shell's output.
 * @param {import('./subjects.mjs').Subject} subject
 */
export function savedResults({ agent, parentId = agent.id, governor }) {
  const stores = [join(tmpdir(), 'dsh-spill-*'), governor.ctx.get('spillStore')?.root ?? []].flat()
  const owners = [agent.id, parentId].map(
    (id) => `session-${createHash('sha256').update(id).digest('hex').slice(0, 12)}`,
  )
  const results = stores.flatMap((store) => owners.map((owner) => join(store, owner)))
  return [...results, join(tmpdir(), 'dsh-subprocess-*')]
}
