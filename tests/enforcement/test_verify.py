"""What a newcomer types, with only one host on the machine."""

import json

FILES = {"a.txt": "hello\n"}
POLICY = """
session: {enabled: true}
segments:
  house: {text: "You work in {{cwd}}."}
gates:
  no_search: {tools: [web_search]}
  fetching: {action: ask, tools: [web_fetch], appliesTo: main}
entries:
  scout: {when: Call it., persona: You scout., model: MODEL, limits: {maxTurns: 1}}
"""


def test_verify_starts_every_agent_and_finds_the_plan_in_force(rig):
    rig.install(POLICY.replace("MODEL", rig.models[1]))
    before = len(rig.model.requests)
    done = rig.obagent("host verify")
    assert done.returncode == 0, done.stdout + done.stderr
    for agent in ("main, in a new session", "scout", "code_review", "general"):
        assert f"ok    {agent}" in done.stdout
    assert "own children" in done.stdout and rig.models[1] in done.stdout
    assert len(rig.model.requests) == before  # The user's own model is asked nothing.


def test_status_is_whole(rig):
    rig.install("")
    done = rig.obagent("host status --format json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert rig.name in json.dumps(json.loads(done.stdout))
