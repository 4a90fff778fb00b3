apiVersion: rolehub.dev/v1alpha1
kind: AgentRole
metadata:
  id: com.example/scribe
  name: scribe
  publisher: com.example
  version: 1.0.0
  displayName: Scribe
  description: Does the work of a scribe, with care.
  license: MIT
  tags:
  - office
spec:
  prompt:
    path: prompt.md
    mode: append
  skills:
  - name: take-notes
    path: skills/take-notes
    required: true
  capabilities:
    required:
    - id: filesystem.read
      reason: The work calls for filesystem.read.
    - id: room.message
      reason: The work calls for room.message.
    optional: []
    denied: []
  isolation:
    scope: session
    context: workspace
    filesystem: workspace-write
    network: unrestricted
  limits:
    maxTurns: 12
  secrets: []
  evals:
    path: evals/cases.yaml
