name: obagent
description: Check that each agent policy's plan is current, and show how a change moves its power.

inputs:
  policies:
    description: The policies, one path or glob pattern a line.
    default: policy.yml
  baseline:
    description: A policy that each of them must stay within, whatever it extends.
    default: ""
  fail-on:
    description: >-
      `widen` fails the step if any agent can do more than before, and `prompt` also if a prompt
      changes. `never` only reports.
    default: never
  base:
    description: The revision to compare with. By default, what the pull request or push builds on.
    default: ""
  working-directory:
    description: The folder, inside a checkout, that the paths are relative to.
    default: .
  python:
    description: The Python, 3.11 or later, to install obagent with. By default one is set up.
    default: ""

outputs:
  widened:
    description: "`true` if any policy widens or could not be compared, else `false`."
    value: ${{ steps.review.outputs.widened }}
  obagent:
    description: The path of the installed command, for later steps.
    value: ${{ steps.install.outputs.bin }}/obagent

# Inputs reach the scripts only through the environment. `-I` keeps Python from importing
# anything from the checkout, which whoever opened the pull request controls.
runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install obagent
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        PYTHON_IS_SET_UP: ${{ steps.python.outputs.python-path }}
      run: |
        bash "$GITHUB_ACTION_PATH/action/install.sh"

    - id: review
      name: Review the policies
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BIN: ${{ steps.install.outputs.bin }}
        INPUT_POLICIES: ${{ inputs.policies }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASE: ${{ inputs.base }}
      run: |
        "$BIN/python" -I -X utf8 "$GITHUB_ACTION_PATH/action/review.py"
