# `extends: [obagent:no-network]`: no agent has a tool that reaches the network.
# That closes the shell, which can run curl, and MCP servers, which can be anywhere.
version: 1
defaultsRevision: 6

gates:
  no_network:
    capabilities: [network.fetch, web.search, browser.operate]
    tools: ["mcp__*", "list_mcp_*", read_mcp_resource]
    ifPresent: true
    message: Agents have no network access in this project.
