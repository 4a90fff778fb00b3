// The shape of the plugin's own tools.
import { Refusal } from './refusal.mjs'

/** @import { Call, Fields, Tool } from './dsh.js' */
/** @typedef {{type: 'string' | 'boolean' | 'integer', description: string, enum?: string[]}} Field */

/**
 * A tool that answers with text. DSH doesn't check arguments against the schema, so this does.
 * @template Arguments
 * @param {{name: string, description: string, fields: Record<string, Field>, required: string[]}} spec
 * @param {(args: Arguments, call: Call) => Promise<string>} run
 * @returns {Tool}
 */
export function textTool({ name, description, fields, required }, run) {
  return {
    name,
    description,
    parameters: { type: 'object', properties: fields, required, additionalProperties: false },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    isConcurrencySafe: () => true,
    async execute(args, call) {
      // Models often spell an argument that they leave out as null.
      const given = Object.entries(args ?? {}).filter(([, value]) => value !== null)
      checkArguments(name, fields, required, Object.fromEntries(given))
      return run(/** @type {Arguments} */ (Object.fromEntries(given)), call)
    },
  }
}

/**
 * @param {string} tool
 * @param {Record<string, Field>} fields
 * @param {string[]} required
 * @param {Fields} args
 */
function checkArguments(tool, fields, required, args) {
  for (const key of new Set([...required, ...Object.keys(args)])) {
    if (!Object.hasOwn(fields, key)) {
      throw new Refusal(`\`${tool}\` takes ${Object.keys(fields).join(', ')}, but no \`${key}\``)
    }
    const { type, enum: choices } = fields[key]
    const value = args[key]
    const fits = type === 'integer' ? Number.isInteger(value) : typeof value === type
    if (!fits || choices?.includes(String(value)) === false) {
      const wanted = choices ? `one of ${choices.join(', ')}` : `of type ${type}`
      throw new Refusal(`\`${tool}\` needs \`${key}\` to be ${wanted}`)
    }
  }
}
