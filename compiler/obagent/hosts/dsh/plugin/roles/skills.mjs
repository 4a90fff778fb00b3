// A role's `skill` tool. It takes the place of DSH's, and serves only what the plan holds.
import { basename, extname, posix } from 'node:path'
import { Refusal } from '../refusal.mjs'
import { roleOf } from '../subjects.mjs'
import { textTool } from '../tool.mjs'
import { lookUp } from '../view.mjs'

/** @import { Block, Context, Tool } from '../dsh.js' */
/** @import { Governor } from '../governor.mjs' */
/** @import { Skill } from './types.js' */
/** @typedef {{name: string, file?: string, part?: number}} Request */

const TOOL = 'skill'
const MAIN_FILE = 'SKILL.md'
/** DSH moves a longer result into a file, which a role may have no tool to read. */
const PARTS = /[^]{1,20000}/gu

/**
 * @param {Context} ctx
 * @param {Governor} governor
 */
export function serveSkills(ctx, governor) {
  governor.onAgent((subject) => {
    const role = roleOf(subject)
    if (!role || !subject.child?.tools.includes(TOOL)) return
    subject.agent.ctx.tools.register(skillTool(ctx, role.skills))
  })
}

/**
 * @param {Context} ctx
 * @param {Record<string, Skill>} skills
 * @returns {Tool<Block[]>}
 */
function skillTool(ctx, skills) {
  const tool = textTool(
    {
      name: TOOL,
      description: [
        'Load one of your skills, or a file that it mentions. Load a skill before a task that ' +
          'fits it or names it, as in /name. Your skills:',
        ...Object.entries(skills).map(([name, { description }]) => `- ${name}: ${description}`),
      ].join('\n'),
      fields: {
        name: { type: 'string', description: 'The skill.', enum: Object.keys(skills) },
        file: { type: 'string', description: `A path within the skill. By default, ${MAIN_FILE}.` },
        part: { type: 'integer', description: 'Which part of a long file. By default, 1.' },
      },
      required: ['name'],
    },
    async (/** @type {Request} */ request) => textOf(skills[request.name], request),
  )
  return {
    ...tool,
    output: { schema: { type: 'array' }, render: (_, blocks) => blocks },
    async execute(args, call) {
      const text = await tool.execute(args, call) // This checks the arguments.
      const request = /** @type {Request} */ (args)
      const path = pathOf(request)
      const image = lookUp(skills[request.name].images ?? {}, path)
      const shown = image === undefined ? [] : [await show(ctx, path, image)]
      return [{ type: 'text', text }, ...shown]
    },
  }
}

/** @param {Request} request */
const pathOf = ({ file }) => posix.normalize(file || MAIN_FILE)

/**
 * @param {Skill} skill
 * @param {Request} request
 */
function textOf({ files, images = {} }, request) {
  const { name, part = 1 } = request
  const path = pathOf(request)
  if (Object.hasOwn(images, path)) return `The image ${path}:`
  const others = Object.keys({ ...files, ...images }).filter((other) => other !== MAIN_FILE)
  const file = lookUp(files, path)
  if (!file) {
    throw new Refusal(`\`${name}\` has no such file. It has: ${[MAIN_FILE, ...others].join(', ')}`)
  }
  const parts = file.lines.join('\n').match(PARTS) ?? ['']
  if (!(part - 1 in parts)) throw new Refusal(`\`part\` must be from 1 to ${parts.length}`)
  const notes = [
    parts.length > 1 && `This is \`part\` ${part} of ${parts.length}.`,
    path === MAIN_FILE && others.length && `This skill also has, as \`file\`: ${others.join(', ')}`,
  ].filter(Boolean)
  return parts[part - 1] + notes.map((note) => `\n[${note}]`).join('')
}

/**
 * DSH puts a note in its place for a model that can't see.
 * @param {Context} ctx
 * @param {string} path
 * @param {string} base64
 */
async function show(ctx, path, base64) {
  const attachments = ctx.get('attachments')
  if (!attachments) throw new Refusal("this DSH profile can't show images")
  const attachment = await attachments.saveImage({
    data: Buffer.from(base64, 'base64'),
    mediaType: `image/${extname(path).slice(1).toLowerCase().replace('jpg', 'jpeg')}`,
    name: basename(path),
  })
  return { type: 'image', attachment }
}
