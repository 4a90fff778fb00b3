# yaml-language-server: $schema=.obagent/policy.schema.json
#
# Which agents and tools a model may use. After each edit, run `obagent compile`
# and commit the plan with this file. `obagent show` tells who can do what.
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
  #   selected: true

# Gates close tools, for the main agent too:
# gates:
#   confirm_searches: {action: ask, capabilities: [web.search]}
