# dsh-ob-agent's factory settings, at its last revision, where they differ from defaults.yml.
# `obagent import` takes what differs from these to be the user's own.
revision: 4
replacedBelow: 2  # Below this revision, each built-in entry went back to its factory form.

maxEntries: 24  # Built-in entries counted too.
readOnlyTools: [read, read_image, glob, grep]
gate:
  prefixes: [^subagent]
  tools: [
    send_message, interrupt_agent, list_agents, workflow, ralph,
    agent_create, agent_update, agent_list,
  ]

entries:
  code_review:
    permission: full
    model: {provider: opencode-go, model: hy4-preview}
  subagent_native:
    opens: [subagent_hy4]

# It stored its own names, descriptions and prompts with the user's. These begin their SHA-256.
texts:
  agent_authoring: [d8286f809e8d, 7b29511f4ced, ab41313c8d2f]
  agents_control: [73111fcd6d11, c4f95d970316, 1a1c7161f953]
  agents_list: [2bbfc89738a8, 9afe6ff8f7a3, 11d168bf5253]
  code_review: [1fa3244c050f, 7956ac93f9ce, 4cc370c374cc, 48e5f265acc5]
  general: [413bca45ec6f, d72dd26c8592, 92e3b4c232bc, bf5340363c57, 63ad55eb708e]
  ralph: [93f36433e895, 01e66ab78646, 1f2185e8390b]
  subagent_native: [bb46841c92a1, 6e3c57e613b4, 78b632c0ddf2]
  workflow: [02f7b02d6ca7, efd1481ca76c, b1fca17933f7]
