# DeepSeek Harness 0.2, over all its profiles and bundles. A plan speaks these tools' names on every
# host. compiler/obagent/plan/host.py explains each field.
name: dsh
title: DSH
home: ~/.dsh
inventory: dsh-0.2
features: [
  ask, authoring, continuable, dock, fetch-sites, fork, governs-everywhere, max-output-bytes,
  max-tokens, max-turns, replies, role-picker, role-skills, timeout,
]
unserved: ["claude-code/*"]
promptVariables: [cwd, model, provider]  # obagent's plugin adds cwd.

tools: [
  # Files
  read, read_image, glob, grep, write, edit, str_replace_editor, working_directory, create_worktree,
  # Running code
  bash, pwsh, run_code, job_kill, job_list, job_output,
  terminal_close, terminal_list, terminal_open, terminal_read, terminal_send, terminal_signal,
  # The web and MCP
  web_fetch, web_search, list_mcp_resources, list_mcp_resource_templates, read_mcp_resource,
  # The conversation
  ask_user_question, exit_plan_mode, present, skill, todo_write,
  create_goal, get_goal, update_goal,
  schedule_create, schedule_delete, schedule_list, schedule_update,
  session_event_read, session_event_search, session_event_trace, session_search, session_trace,
  # Other agents
  subagent, subagent_fork, list_subagent_models, send_message, interrupt_agent, list_agents,
  workflow, ralph, spawn_teammate, wait_agent,
  team_task_create, team_task_get, team_task_list, team_task_update,
  # DSH itself
  plugin_manager, plugin_market, cordis_inspect_list, cordis_inspect_query,
  load_workspace_dependencies,
  # Added by obagent's plugin
  git_read, agent_create, agent_list, agent_update,
]

bindings:
  filesystem.read: [glob, grep, read, read_image]
  filesystem.write: [edit, write]
  network.fetch: [web_fetch]
  shell.execute: [
    bash, pwsh, run_code, job_kill, job_list, job_output,
    terminal_close, terminal_list, terminal_open, terminal_read, terminal_send, terminal_signal,
  ]
  source-control.read: [git_read]
  web.search: [web_search]

alsoHave:
  create_worktree: [filesystem.write, source-control.write]
  plugin_manager: [shell.execute]
  plugin_market: [network.fetch]
  str_replace_editor: [filesystem.read, filesystem.write]
  workflow: [shell.execute]

fullExtras: [skill, todo_write]
startsChildren: [ralph, spawn_teammate, "subagent*", workflow]

# Sessions' logs hold selections.
controls: [
  obagent, cordis.patch.yml, .env, profiles, "profiles/*/cordis.patch.yml", sessions, storages,
]

confined: [
  bash, pwsh, run_code, workflow, create_worktree, job_kill, job_list, job_output,
  terminal_close, terminal_list, terminal_open, terminal_read, terminal_send, terminal_signal,
]

arguments:
  read: {read: [file_path]}
  read_image: {read: [file_path]}
  glob: {search: [path]}
  grep: {search: [path]}
  git_read: {search: [path]}
  write: {write: [file_path]}
  edit: {write: [file_path]}
  str_replace_editor: {write: [path], readsIf: {command: view}}
  subagent: {start: [cwd]}
  subagent_fork: {start: [cwd]}
  working_directory: {read: [cd]}
  present: {read: [files.path]}
  bash: {run: [command], folder: workdir}
  pwsh: {run: [command], folder: workdir, dialect: pwsh}
  terminal_open: {read: [cwd]}
  terminal_send: {run: [text], dialect: terminal}
  web_fetch: {fetch: [url]}
  plugin_market: {fetch: [target]}
