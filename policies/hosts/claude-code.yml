# Claude Code 2.1. compiler/obagent/plan/host.py explains each field.
name: claude-code
title: Claude Code
home: ~/.claude
features: [
  ask, closes-unknown-tools, continuable, fetch-sites, max-output-bytes, max-turns, timeout,
]
models: [
  "anthropic/claude-*", claude-code/fable, claude-code/haiku, claude-code/opus, claude-code/sonnet,
]
efforts: [low, medium, high, xhigh, max]
promptVariables: [cwd, model, provider]

# A tool is open only while all that it stands for are. One that is not here is closed.
aliases:
  # Files
  Read: [read]
  LSP: [read]
  Glob: [glob]
  Grep: [grep]
  Write: [write]
  Edit: [edit]
  NotebookEdit: [edit]
  EnterWorktree: [create_worktree, working_directory]
  ExitWorktree: [working_directory]
  # Running code
  Bash: [bash]
  Monitor: [bash, job_output]
  PowerShell: [pwsh]
  TaskStop: [job_kill]
  # The web and MCP
  WebFetch: [web_fetch]
  WebSearch: [web_search]
  ListMcpResourcesTool: [list_mcp_resources]
  ReadMcpResourceTool: [read_mcp_resource]
  ReadMcpResourceDirTool: [read_mcp_resource]
  # The conversation
  AskUserQuestion: [ask_user_question]
  EnterPlanMode: [exit_plan_mode]
  ExitPlanMode: [exit_plan_mode]
  SendUserFile: [present]
  ReportFindings: [present]
  PushNotification: [present]
  Skill: [skill]
  TodoWrite: [todo_write]
  TaskCreate: [todo_write]
  TaskGet: [todo_write]
  TaskList: [todo_write]
  TaskUpdate: [todo_write]
  GetGoal: [get_goal]
  SetGoal: [create_goal]
  PauseGoal: [update_goal]
  CronCreate: [schedule_create]
  ScheduleWakeup: [schedule_create]
  CronDelete: [schedule_delete]
  CronList: [schedule_list]
  # Other agents. `Agent` also starts the entries' children.
  Agent: [subagent]
  SendMessage: [send_message]
  ListAgents: [list_agents]
  Workflow: [workflow]
  # These can do nothing by themselves, so every agent has them.
  DeferredToolPlaceholder: []
  EndConversation: []
  StructuredOutput: []
  SubagentHandback: []
  ToolSearch: []
  WaitForMcpServers: []

# Each of these could switch the hook off, approve a call over it, or run in every agent's shell.
controls: [
  obagent, settings.json, plugins, dev-mods, "skills/*/.claude-plugin", shell-snapshots, session-env,
  .claude.json, ~/.claude.json, "**/.claude/settings.json", "**/.claude/settings.local.json",
  "**/.claude/skills/*/.claude-plugin",
]
# These can name hooks and servers.
leadsOut: [
  agents, commands, hooks, skills, "**/.claude/agents", "**/.claude/commands", "**/.claude/hooks",
  "**/.claude/skills", "**/.mcp.json",
]
confined: [Bash, Monitor, TaskStop]

arguments:
  Read: {read: [file_path]}
  LSP: {read: [filePath]}
  Glob: {search: [path]}
  Grep: {search: [path]}
  Write: {write: [file_path]}
  Edit: {write: [file_path]}
  NotebookEdit: {write: [notebook_path]}
  EnterWorktree: {read: [path]}
  SendUserFile: {read: [files]}
  Workflow: {read: [scriptPath]}
  Bash: {run: [command]}
  Monitor: {run: [command], fetch: [ws.url]}
  PowerShell: {run: [command], dialect: pwsh}
  WebFetch: {fetch: [url]}
