# The platform team's ceiling for every repository. A service may tighten it, and never loosen it.
version: 1
defaultsRevision: 6

allowlists:
  capabilities: [filesystem.read, filesystem.write, source-control.read]
  models: ["deepseek-official/*"]
  paths: []

gates:
  no_web_search:
    capabilities: [web.search]
    message: Search queries would leave the company.

segments:
  confidentiality:
    text: You work on {{ service }}. Never put a secret or customer data into a file or a message.

entries:
  code_review: {selected: true, permission: readonly}
  ralph: {disabled: true}

authoring:
  scope: own
  maxEntries: 4
  capabilities: [filesystem.read]

checks:
  nobody_searches: {agent: "*", cannot: [web.search]}
