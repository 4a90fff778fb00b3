// The shape of the plugin's own tools.
import { Refusal } from './refusal.mjs'

/** @import { Call, Fields, Tool } from './dsh.js' */
/**
 * @typedef {{type: 'string' | 'boolean' | 'integer', enum?: string[]}} Scalar
 * @typedef {Scalar | {type: 'array', items: Scalar}} Shape
 * @typedef {Shape & {description: string}} Field
 */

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
      const taken = Object.keys(fields).join(', ')
      throw new Refusal(`\`${tool}\` takes ${taken && `${taken}, but `}no \`${key}\``)
    }
    if (!fits(args[key], fields[key])) {
      throw new Refusal(`\`${tool}\` needs \`${key}\` to be ${inWords(fields[key])}`)
    }
  }
}

/**
 * @param {unknown} value
 * @param {Shape} shape
 * @returns {boolean}
 */
function fits(value, shape) {
  if (shape.type === 'array') {
    return Array.isArray(value) && value.every((item) => fits(item, shape.items))
  }
  const typed = shape.type === 'integer' ? Number.isInteger(value) : typeof value === shape.type
  return typed && shape.enum?.includes(String(value)) !== false
}

/**
 * @param {Shape} shape
 * @returns {string}
 */
function inWords(shape) {
  if (shape.type === 'array') return `a list whose items are each ${inWords(shape.items)}`
  return shape.enum ? `one of ${shape.enum.join(', ')}` : `of type ${shape.type}`
}
