# `extends: [obagent:read-only]`: no agent changes files or runs code.
version: 1
defaultsRevision: 6

allowlists:
  capabilities: [filesystem.read, source-control.read, network.fetch, web.search]

gates:
  read_only:
    capabilities: [filesystem.write, source-control.write, shell.execute]
    message: This project is read-only for agents.
  # Nothing says what an MCP tool does, so a person decides. Children get none.
  read_only_mcp:
    action: ask
    tools: ["mcp__*"]
    ifPresent: true
    message: This project is read-only for agents. Allow this call only if it changes nothing.
