// Every word of the dock and the picker. DSH chooses the language.

/** @import { Translate } from './page.js' */
/** @typedef {keyof typeof en} Word */

const en = {
  agents: 'Agents',
  off: 'Off',
  turningOff: 'Turning agents off…',
  stillOn: 'Still on: saving…',
  unsaved: "DSH didn't confirm that change. The dock shows what is in force; try again.",
  made: '{name} [model-made]',
  offWhy: 'Turn the switch on to choose.',
  noneSelected: 'None selected',
  many: '{count} selected',
  comma: ', ',
  runsAs: 'This conversation runs as {name}',
  locked: 'Locked',
  lockedWhy: 'The switch and the selection are fixed.',
  unreadable: "Can't read this conversation's agents from DSH. Trying again…",
  presets: 'Presets',
  filter: 'Filter agents',
  noEntries: 'No agents to show.',
  natives: "DSH's own tools",
  nativeCount: '{count} of {of}',
  role: 'Role',
  modelMade: 'Model-made',
  changed: 'Changed elsewhere',
  along: 'On for follow-ups',
  'one-shot': 'One-shot',
  continuable: 'Continuable',
  inherits: 'same model',
  'only.read': 'Reads only {list}',
  'only.write': 'Writes only {list}',
  'only.run': 'Runs only {list}',
  'only.fetch': 'Fetches only from {list}',
  'no.read': 'Reads nothing',
  'no.write': 'Writes nothing',
  'no.run': 'Runs nothing',
  'no.fetch': 'Fetches nothing',
  gates: 'Gates: {list}',
  unavailable: 'Unavailable: {reason}',
  'reason.noTools': 'this host has none of its tools',
  'reason.noTool': 'this host has no tool for {capability}',

  'plan.workspace': "This workspace's plan, from {file}",
  'plan.default': 'The default plan, from {file}',
  'plan.built-in': 'The built-in defaults',
  'plan.patch': 'The plan that DSH was started with',
  'plan.replaced': 'Another plan is installed. It applies here once DSH restarts.',

  'filesystem.read': 'read',
  'filesystem.write': 'write',
  'shell.execute': 'shell: files, git, network',
  'network.fetch': 'network',
  'web.search': 'search',
  'source-control.read': 'git read',
  'source-control.write': 'git write',

  roles: 'Roles',
  close: 'Close',
  search: 'Search by name, hub, tag or capability',
  noConversation: 'Open a conversation to start a role in it.',
  noRoles: 'This plan has no roles. Add one with “obagent hub add”, then install the plan again.',
  noMatch: 'No role in this plan matches.',
  reference: 'Trusted publisher',
  community: 'Community',
  granted: 'Granted',
  notGranted: 'Not granted',
  denied: 'Denied',
  none: 'None',
  tags: 'Tags',
  rules: 'Rules',
  digest: 'Digest',
  label: 'Label',
  labelHint: 'Label (optional)',
  prompt: 'First prompt',
  promptHint: 'First prompt: what should it do?',
  room: 'Room',
  noRoom: 'No room',
  inRoom: 'in {room}',
  start: 'Start',
  started: 'In this conversation',
  working: 'Working',
  idle: 'Idle',
  orphaned: 'Orphaned',
  outdated: 'Outdated',
  failed: 'Failed',
  stopped: 'Stopped',
  'next.failed': 'Fix the cause, then open it and send a message.',
  'next.stopped': 'To go on, open it and send a message.',
  'next.orphaned': 'Start the role again, or open it to go on outside the room.',
  'next.outdated': 'You can still read it. For more work, start a role above.',
  hasStarted: 'Started. It is first in the list below.',
  startAnother: 'Start another',
  unstarted: "DSH didn't answer. If the role is not listed below, try again.",
  ofParent: 'A role has no roles of its own. These belong to the conversation that started it.',
}

/** @type {Record<Word, string>} */
const zh = {
  agents: '智能体',
  off: '已关闭',
  turningOff: '正在关闭智能体…',
  stillOn: '仍在生效，正在保存…',
  unsaved: 'DSH 未确认此更改。这里显示的是当前生效的状态，请重试。',
  made: '{name}［模型创建］',
  offWhy: '打开开关后即可选择。',
  noneSelected: '未选择',
  many: '已选 {count} 个',
  comma: '、',
  runsAs: '此会话以 {name} 身份运行',
  locked: '已锁定',
  lockedWhy: '开关和所选项均不可更改。',
  unreadable: '无法从 DSH 读取此会话的智能体，正在重试…',
  presets: '预设',
  filter: '筛选智能体',
  noEntries: '没有可显示的智能体。',
  natives: 'DSH 自带工具',
  nativeCount: '{count} / {of}',
  role: '角色',
  modelMade: '模型创建',
  changed: '已在别处修改',
  along: '已随可续聊项启用',
  'one-shot': '一次性',
  continuable: '可续聊',
  inherits: '沿用当前模型',
  'only.read': '仅可读取 {list}',
  'only.write': '仅可写入 {list}',
  'only.run': '仅可运行 {list}',
  'only.fetch': '仅可访问 {list}',
  'no.read': '不可读取文件',
  'no.write': '不可写入文件',
  'no.run': '不可运行命令',
  'no.fetch': '不可访问网站',
  gates: '规则：{list}',
  unavailable: '不可用：{reason}',
  'reason.noTools': '此宿主没有它所需的任何工具',
  'reason.noTool': '此宿主没有提供 {capability} 的工具',

  'plan.workspace': '此工作区的方案，来自 {file}',
  'plan.default': '默认方案，来自 {file}',
  'plan.built-in': '内置默认方案',
  'plan.patch': 'DSH 启动时指定的方案',
  'plan.replaced': '已安装另一份方案，重启 DSH 后在此生效。',

  'filesystem.read': '读文件',
  'filesystem.write': '写文件',
  'shell.execute': '命令行：文件、Git、网络',
  'network.fetch': '网络',
  'web.search': '搜索',
  'source-control.read': '读 Git',
  'source-control.write': '写 Git',

  roles: '角色',
  close: '关闭',
  search: '按名称、角色库、标签或能力搜索',
  noConversation: '请先打开一个会话，再在其中启动角色。',
  noRoles: '此方案中没有角色。请用“obagent hub add”添加，然后重新安装方案。',
  noMatch: '此方案中没有匹配的角色。',
  reference: '受信任的发布者',
  community: '社区',
  granted: '已授予',
  notGranted: '未授予',
  denied: '已禁止',
  none: '无',
  tags: '标签',
  rules: '限制',
  digest: '摘要',
  label: '名称',
  labelHint: '名称（可选）',
  prompt: '首条提示词',
  promptHint: '首条提示词：要它做什么？',
  room: '房间',
  noRoom: '不加入房间',
  inRoom: '位于 {room}',
  start: '启动',
  started: '此会话中的角色',
  working: '运行中',
  idle: '空闲',
  orphaned: '加入房间失败',
  outdated: '已过期',
  failed: '失败',
  stopped: '已停止',
  'next.failed': '排除原因后，打开它并发送消息。',
  'next.stopped': '打开它并发送消息即可继续。',
  'next.orphaned': '请重新启动该角色，或打开它在房间之外继续。',
  'next.outdated': '仍可查看。如需继续工作，请在上方启动角色。',
  hasStarted: '已启动，见下方列表第一项。',
  startAnother: '再启动一个',
  unstarted: 'DSH 没有响应。若下方未列出该角色，请重试。',
  ofParent: '角色不能再启动角色。以下内容属于启动它的会话。',
}

export const WORDS = { en, zh }

/**
 * A capability that a policy binds goes by its id.
 * @param {string} power
 * @param {Translate} t
 */
export const nameOfPower = (power, t) =>
  power.includes('.') && power in en ? t(/** @type {Word} */ (power)) : power

/**
 * The host gives its reasons in English. The common ones are translated.
 * @param {string} reason
 * @param {Translate} t
 */
export function reasonOf(reason, t) {
  const capability = reason.split(' ').at(-1) ?? ''
  const known = /** @type {const} */ (['reason.noTools', 'reason.noTool']).find(
    (word) => en[word].replace('{capability}', capability) === reason,
  )
  return t('unavailable', { reason: known ? t(known, { capability }) : reason })
}

const VERBS = /** @type {const} */ (['read', 'write', 'run', 'fetch'])

/**
 * @param {Pick<import('../public.js').PublicEntry, 'only' | 'gates'>} entry
 * @param {Translate} t
 */
export function rulesOf({ only, gates }, t) {
  const own = VERBS.flatMap((verb) => {
    const list = only[verb]?.join(t('comma'))
    return list === undefined ? [] : t(`${list ? 'only' : 'no'}.${verb}`, { list })
  })
  const named = gates.length ? [t('gates', { list: gates.join(t('comma')) })] : []
  return [...own, ...named].join(' · ')
}
