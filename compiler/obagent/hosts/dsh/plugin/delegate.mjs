// Starts entries' children.
import { newChildId } from './child-id.mjs'
import { clip, textOf } from './limits.mjs'
import { contains, real } from './paths.mjs'
import { Refusal } from './refusal.mjs'
import { ROLE_MARK } from './roles/started.mjs'
import { servedChild } from './served.mjs'
import { textTool } from './tool.mjs'
import { childOf } from './view.mjs'

/** @import { Mode } from './plan.js' */
/** @import { Subject } from './subjects.mjs' */
/** @typedef {{description: string, prompt: string, childId?: string}} Task */

const HOW_IT_ANSWERS = {
  'one-shot': 'This call waits, and returns its answer.',
  continuable:
    'It works in the background: this call returns its id, and you hear when it is done.',
}
const WHAT_IT_KNOWS = {
  fresh: 'It sees nothing of this conversation, so include all that it needs.',
  fork: 'It sees the finished turns of this conversation, but not the current one.',
}

/**
 * @param {Subject} parent
 * @param {string} id
 * @param {Mode} mode
 * @param {string} name
 */
export function delegationTool(parent, id, mode, name) {
  const { context } = childOf(parent.plan, id)
  return textTool(
    {
      name,
      description: `Give a task to the agent \`${id}\`. ${HOW_IT_ANSWERS[mode]}`,
      fields: {
        description: { type: 'string', description: 'The task in a few words, for people.' },
        prompt: { type: 'string', description: `The whole task. ${WHAT_IT_KNOWS[context]}` },
      },
      required: ['description', 'prompt'],
    },
    async (/** @type {Task} */ task, { signal }) => {
      const child = await startChild(parent, id, mode, task, signal)
      const note = child.startsElsewhere
        ? `\n[obagent: your working directory is outside the workspace, so \`${id}\` started in ` +
          `${parent.setting.workspace} instead.]`
        : ''
      if (mode === 'continuable') return `started subagent ${child.childId}${note}`
      return (await answerOf(parent, id, child, signal)) + note
    },
  )
}

/**
 * The child gets its persona, tools and limits when DSH creates it, from its id.
 * @param {Subject} parent
 * @param {string} id
 * @param {Mode} mode
 * @param {Task} task
 * @param {AbortSignal} signal
 */
export async function startChild(parent, id, mode, task, signal) {
  const { description, prompt } = task
  const subagents = parent.governor.ctx.get('subagents')
  if (!subagents) throw new Refusal("this DSH profile can't start agents")
  if (!prompt.trim()) throw new Refusal('the prompt is empty')
  const { context, model } = servedChild(parent.governor.ctx, childOf(parent.plan, id))
  const { workspace } = parent.setting
  const { cwd } = parent
  const startsElsewhere = !contains(workspace, real(cwd))
  const mark = parent.plan.entries[id].role ? ROLE_MARK : ''
  const childId = task.childId ?? newChildId(parent.plan, id, mode) + mark
  const activation = await subagents.startActivation({
    provider: context === 'fork' ? 'fork' : 'spawn',
    label: description.trim() || id,
    childId,
    signal,
    delivery: mode === 'one-shot' ? 'caller' : 'parent',
    request: {
      parent: parent.agent,
      prompt: [{ type: 'text', text: prompt }],
      cwd: startsElsewhere ? workspace : cwd,
      agentOptions: model,
      maxDepth: 1,
    },
  })
  return { ...activation, childId, startsElsewhere }
}

/**
 * @param {Subject} parent
 * @param {string} id
 * @param {Awaited<ReturnType<typeof startChild>>} child
 * @param {AbortSignal} signal
 */
async function answerOf(parent, id, { childId, result, dispose }, signal) {
  const { stopReasons, ctx } = parent.governor
  const stop = () => void dispose().catch((error) => ctx.logger.warn(error))
  signal.addEventListener('abort', stop)
  if (signal.aborted) stop()
  try {
    const { output, stopReason } = await result
    const answer = clip(textOf(output), childOf(parent.plan, id).limits)
    if (stopReason === 'completed') return answer || `\`${id}\` finished without an answer.`
    const reason = stopReasons.get(childId) ?? `\`${id}\` stopped early (${stopReason}).`
    throw new Refusal(answer ? `${reason} Its last words:\n${answer}` : reason)
  } finally {
    signal.removeEventListener('abort', stop)
    stopReasons.delete(childId)
  }
}
