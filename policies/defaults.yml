# What every policy starts from. A change here needs a new revision, and a step in migrations.yml.
version: 1
defaultsRevision: 6

allowlists:
  readOnlyTools: [read, read_image, glob, grep, git_read]
  promptVariables: [cwd, model]
  models: ["*"]
  paths: []

gates:
  # No child gets one of these tools, whatever a policy does to this gate.
  agents:
    action: select
    tools: [
      "subagent*", list_subagent_models, send_message, interrupt_agent, list_agents,
      workflow, ralph, spawn_teammate, wait_agent, "team_task_*",
      agent_create, agent_list, agent_update,
    ]
  self_modification:
    action: deny
    tools: [plugin_manager, plugin_market, "cordis_*"]
  # These two need no sandbox, so a policy with no rules of its own runs on any machine.
  secret_files:
    read: [
      .env, ".env.*", id_dsa, id_ecdsa, id_ecdsa_sk, id_ed25519, id_ed25519_sk, id_rsa, ~/.ssh/,
      ~/.aws/credentials, ~/.aws/sso/, ~/.azure/, ~/.cargo/credentials.toml,
      ~/.claude/.credentials.json, ~/.config/gcloud/, ~/.config/gh/hosts.yml, ~/.docker/config.json,
      ~/.git-credentials, ~/.gnupg/, ~/.kube/config, ~/.local/share/opencode/auth.json, ~/.netrc,
      ~/.npmrc, ~/.pgpass, ~/.pypirc,
    ]
    except: [
      "**/.env.dist", "**/.env.example", "**/.env.sample", "**/.env.template",
      "**/.env.*.example", "**/.env.*.sample", "**/.env.*.template",
      "**/.env/bin/", "**/.env/[Ii]nclude/", "**/.env/[Ll]ib/", "**/.env/lib64/", "**/.env/Scripts/",
      "**/.env/pyvenv.cfg", "**/.env/share/", "~/.ssh/*.pub", ~/.ssh/config, ~/.ssh/known_hosts,
    ]
    sandbox: false
    message: It may hold secrets. Ask a person for what you need from it.
  # It also closes the installed policy, the files that it names, and git's hooks wherever they are.
  agent_files:
    write: [
      ./policy.yml, "*.plan.json", .obagent/, AGENTS.md, CLAUDE.md, CLAUDE.local.md,
      .agents/, .claude/, .dsh/, .opencode/, .mcp.json, opencode.json, opencode.jsonc,
      "**/.git/config", "**/.git/hooks/",
    ]
    appliesTo: children
    sandbox: false
    message: It governs agents. Tell the agent that started you what should change.

hubs:
  official:
    catalogUrl: https://raw.githubusercontent.com/ishuowang/agent-role-hub/main/catalog/index.json
    archiveUrlTemplate: https://github.com/ishuowang/agent-role-hub/releases/download/v{version}/{name}-{version}.role.tgz
    trustedPublishers: [io.github.ishuowang]
    allowedRedirectHosts: [release-assets.githubusercontent.com, objects.githubusercontent.com]

session:
  enabled: false
  locked: false
  childReplyToParent: true

authoring:
  enabled: true
  scope: own
  maxEntries: 16
  capabilities: [filesystem.read]

entries:
  code_review:
    name: Code review
    description: A read-only second opinion on a finished change.
    permission: readonly
    when: |-
      Call it once you have finished a batch of related edits, before you report the work as done.
      Say what the change is meant to do and which files or commits hold it. Check each finding
      yourself before acting on it, and ask for a second review only if the fixes were substantial.
    persona: |-
      You review a code change that another agent has made. You report; you do not edit.

      Learn what the change is meant to do, then read it, and enough of the code around it to know
      how it is called. Look first for wrong behaviour: missed cases, broken callers, lost data,
      unsafe handling of input, and tests that would pass if the code were wrong. Mention style
      only where it hides a fault or breaks a convention of this repository.

      List your findings, the most serious first. For each, give the file and line, the input or
      situation that triggers it, and the smallest fix. Keep what you confirmed apart from what you
      suspect, and say what you could not check. If you found nothing, say so in one line.
  general:
    name: General helper
    description: An all-purpose helper that works in the background and takes follow-ups.
    selected: true
    modes: [continuable]
    permission: full
    when: |-
      Call it for a self-contained task that can run while you do something else, or whose searching
      and reading would crowd your context. Give it the goal, what you already know, the files that
      it may change and what to report. Do small tasks yourself.
    persona: |-
      You carry out one task for another agent, which sees only what you report.

      Stay within the task and the files that it gives you: others may be working nearby. Where
      something is unclear, take the most cautious reading and say that you did. Check your work
      before you finish. If a tool or a permission is missing, report that; do not work around it.

      Begin your report with the result. Then say what you changed, how you checked it, and what is
      left undone or uncertain.
  agent_authoring:
    name: Agent authoring
    description: Lets the model make its own agents, within the policy's ceiling.
    selected: true
    opens: [agent_create, agent_list, agent_update]
    when: Use these to make or refine a specialist that you will call more than once.
  agents_control:
    name: Agent control
    description: Sends a message to a running child, or stops it.
    selected: true
    opens: [interrupt_agent, send_message]
    when: Use these to give a child that you started more instructions, or to stop its work.
  agents_list:
    name: Agent list
    description: Lists the selected agents and the children that were started.
    selected: true
    opens: [list_agents]
    when: Use it to see which agents you can call, and the id and state of each child.
  workflow:
    name: Workflow
    description: Runs a script that starts many children. The script is code, with a shell's powers.
    opens: [workflow]
    when: |-
      Use it when one step must be repeated over many items by many children. For a few tasks, call
      an agent for each.
  ralph:
    name: Ralph loop
    description: Repeats a task unattended, with a fresh child in each round.
    opens: [ralph]
    when: Use it only when the user asks for an unattended loop, and give it a clear test of being done.
  subagent_native:
    name: The host's own subagents
    description: The host's general delegation tools. Their children get all that `full` allows.
    opens: [subagent, subagent_fork]
    when: |-
      Use these for a task that no other agent here fits. Fork only when the child needs this
      conversation to do the task.
