# OpenCode 1.19. compiler/obagent/plan/host.py explains each field.
name: opencode
title: OpenCode
home: ~/.config/opencode
# A plugin can't ask a person, and `webfetch` follows redirects unseen.
features: [closes-unknown-tools, continuable, max-output-bytes, max-tokens, max-turns, timeout]
unserved: ["claude-code/*", "deepseek-official/*"]
promptVariables: [cwd, model, provider]

# A tool is open only while all that it stands for are. One that is not here is closed.
aliases:
  # Files. Some models get `apply_patch` in place of `edit` and `write`.
  read: [read]
  glob: [glob]
  grep: [grep]
  write: [write]
  edit: [edit]
  apply_patch: [edit, write]
  # Running code
  bash: [bash]
  # The web and MCP
  webfetch: [web_fetch]
  websearch: [web_search]
  list_mcp_resources: [list_mcp_resources]
  list_mcp_resource_templates: [list_mcp_resource_templates]
  read_mcp_resource: [read_mcp_resource]
  # The conversation
  question: [ask_user_question]
  plan_exit: [exit_plan_mode]
  skill: [skill]
  todowrite: [todo_write]
  # Other agents. It also starts the entries' children.
  task: [subagent]
  # These can do nothing by themselves, so every agent has them.
  invalid: []
  StructuredOutput: []

# Each of these is code that runs inside OpenCode, or can name some.
controls: [
  obagent, config, config.json, opencode.json, opencode.jsonc, plugin, plugins, tool, tools,
  node_modules, package.json, ~/.opencode, ~/.cache/opencode, /etc/opencode,
  "**/opencode.json", "**/opencode.jsonc", "**/.opencode/plugin", "**/.opencode/plugins",
  "**/.opencode/tool", "**/.opencode/tools", "**/.opencode/node_modules",
  "**/.opencode/package.json",
]
# A slash command's inline shell meets no hook, and a skill is a slash command too.
leadsOut: [command, commands, skill, skills, "**/.opencode", "**/.agents/skills", "**/.claude/skills"]
confined: [bash]

arguments:
  read: {read: [filePath]}
  lsp: {read: [filePath]}
  glob: {search: [path]}
  grep: {search: [path]}
  write: {write: [filePath]}
  edit: {write: [filePath]}
  apply_patch: {write: [files.path]}  # The judge takes these from `patchText`.
  bash: {run: [command], folder: workdir}
  webfetch: {fetch: [url]}
