# yaml-language-server: $schema=.obagent/policy.schema.json
#
# Which agents, files, commands and sites a model may use. After each edit, run
# `obagent compile` and commit the plan with this file. `obagent show` tells who can do what.
version: 1
defaultsRevision: 6

session:
  enabled: true  # The master switch: new sessions start with the selected entries on.

entries:
  code_review:  # Built in: a read-only second opinion.
    selected: true

  # An agent of your own:
  # docs_writer:
  #   when: Call it to bring the docs up to date after a change.
  #   persona: You write short, accurate documentation.
  #   capabilities: [filesystem.read, filesystem.write]
  #   only: {write: [docs/]}
  #   selected: true

# Gates hold for every agent. `.env` files and ssh keys are closed already.
# gates:
#   keys: {read: ["*.key", secrets/]}
#   pipelines: {write: [.github/workflows/]}
#   pushing: {action: ask, run: [git push]}
#   web: {fetch: ["*"], except: [docs.python.org, "*.github.com"]}
#   confirm_searches: {action: ask, capabilities: [web.search]}
