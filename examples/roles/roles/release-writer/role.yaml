apiVersion: rolehub.dev/v1alpha1
kind: AgentRole
metadata:
  id: com.example/release-writer
  name: release-writer
  publisher: com.example
  version: 1.0.0
  displayName: Release Writer
  description: Drafts release notes from the commits since the last release.
  license: MIT
  tags: [releases, writing]
spec:
  prompt: {path: prompt.md, mode: append}
  skills:
    - {name: release-notes, path: skills/release-notes, required: true}
  capabilities:
    required:
      - {id: source-control.read, reason: Read the commits and their diffs.}
      - {id: filesystem.read, reason: Read the changelog and the code that changed.}
      - {id: room.message, reason: Hand the draft back.}
    optional:
      - {id: filesystem.write, reason: Put the draft into the changelog., approval: ask}
    denied:
      - {id: shell.execute, reason: Writing notes needs no commands.}
      - {id: external.publish, reason: A person publishes the release.}
  isolation: {scope: session, context: workspace, filesystem: workspace-write, network: denied}
  limits: {maxTurns: 20}
  secrets: []
  evals: {path: evals/cases.yaml}
