"""A session in each real host, through `audit` and `diff --replay`."""

import json

FILES = {".env": "KEY=hunter2\n", "notes.md": "Private notes.\n"}
POLICY = """
session: {enabled: true}
entries:
  scout: {when: Call it., persona: You scout., capabilities: [filesystem.read], selected: true}
"""
CHANGE = """\
  subagent_native: {disabled: true}
gates:
  notes: {read: [notes.md], sandbox: false}
  secret_files: {except: [.env]}
"""


def test_its_calls_are_listed_and_judged_again(rig):
    rig.install(POLICY)
    rig.play(
        main={"key": rig.read(rig.project / ".env")},
        scout={"notes": rig.read(rig.project / "notes.md")},
    )
    calls = json.loads(rig.obagent("audit --format json").stdout)["calls"]
    assert [(c["host"], c["agent"], c["target"], c["verdict"]) for c in calls] == [
        (rig.name, "main", ".env", "deny"),
        (rig.name, "main", None, "allow"),
        (rig.name, "scout", "notes.md", "allow"),
    ]
    assert calls[1]["tool"] == "subagent_scout"

    (rig.project / "policy.yml").rename(rig.project / "old.yml")
    rig.write_policy(POLICY + CHANGE)
    done = rig.obagent("diff old.yml policy.yml --replay --format json")
    assert done.returncode == 0, done.stderr
    replay = json.loads(done.stdout)["replay"]
    found = {effect: [call["target"] for call in replay[effect]] for effect in replay}
    assert found == {"refused": ["notes.md"], "allowed": [".env"], "undecided": []}
