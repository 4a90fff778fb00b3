# What DSH's tools can do.

# RoleHub's capability ids, each with the tools that give it. A policy may bind an empty one.
bindings:
  browser.operate: []
  external.publish: []
  filesystem.read: [glob, grep, read, read_image]
  filesystem.write: [edit, write]
  issues.read: []
  issues.write: []
  legal.commit: []
  memory.read: []
  memory.write: []
  money.spend: []
  network.fetch: [web_fetch]
  room.delegate: []
  secrets.use: []
  shell.execute: [
    bash, pwsh, run_code, job_kill, job_list, job_output,
    terminal_close, terminal_list, terminal_open, terminal_read, terminal_send, terminal_signal,
  ]
  source-control.read: [git_read]
  source-control.write: []
  web.search: [web_search]

# Needs no tool, and is always allowed.
toolless: [room.message]

implies:
  shell.execute:
    [filesystem.read, filesystem.write, network.fetch, source-control.read, source-control.write]

# Tools that have a power, though asking for that capability does not give them.
alsoHave:
  create_worktree: [filesystem.write, source-control.write]
  plugin_manager: [shell.execute]
  workflow: [shell.execute]

# No tool with one of these powers, or with one named `<anything>.write`, is read-only.
acting: [browser.operate, external.publish, legal.commit, money.spend, room.delegate, shell.execute]

# `permission: full` gives these as well as all that is bound.
fullExtras: [skill, todo_write]

startsChildren: [ralph, spawn_teammate, "subagent*", workflow]
