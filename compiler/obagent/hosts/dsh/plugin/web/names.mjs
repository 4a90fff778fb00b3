// Anyone may give two entries one name, and a model may take the name of one that people trust.

/** @param {string} name */
const asRead = (name) => name.normalize('NFKC').toLowerCase().replace(/\s+/g, '')

/**
 * Add its id to the name of each entry that shares it.
 * @template {{id: string, name: string}} T
 * @param {T[]} entries
 */
export function toldApart(entries) {
  /** @type {Map<string, number>} */
  const uses = new Map()
  for (const { name } of entries) uses.set(asRead(name), (uses.get(asRead(name)) ?? 0) + 1)
  return entries.map((one) =>
    uses.get(asRead(one.name)) === 1 ? one : { ...one, name: `${one.name} (${one.id})` },
  )
}
