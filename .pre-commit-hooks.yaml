# A plan depends on prompt files, baselines and roles of any name, and on their deletion.
# So both hooks run on every commit, and take their policies from `args`.
- id: obagent-check
  name: obagent plans are current
  description: Fail if a policy is wrong, or if its plan is not what it compiles to.
  entry: obagent compile --check
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: obagent-compile
  name: obagent compile
  description: Bring each policy's plan up to date.
  entry: obagent compile
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
