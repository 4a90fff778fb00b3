"""The confined shell in each real host: the rules hold for whatever program a command starts."""

import json

import pytest

from support import git

FILES = {
    "a.txt": "needle in the open\n",
    "secrets/prod.txt": "needle in a secret\n",
    "docs/index.md": "",
    "peek.sh": "cat sec*/*",
    "connect.sh": "exec 3<>/dev/tcp/127.0.0.1/$1 && echo connected",
    ".gitignore": "secrets/\n",
}
POLICY = """
session: {enabled: true}
gates:
  keys: {read: [secrets/]}
entries:
  docs:
    when: Call it.
    persona: You write.
    capabilities: [filesystem.read, filesystem.write, shell.execute]
    only: {write: [docs/], fetch: []}
    selected: true
"""
SEARCH = "grep -r needle . --exclude-dir=.git"
PEEK = "sh peek.sh"


def create(path):
    """No reading of this line shows that it writes."""
    return f"""awk 'BEGIN {{ print "x" > "{path}" }}'"""


@pytest.fixture(scope="module")
def seen(rig):
    rig.install(POLICY)
    git("add", "-A", cwd=rig.project)
    git("commit", "-qm", "Start", cwd=rig.project)
    port = rig.model.url.rpartition(":")[2]
    connect = f"bash connect.sh {port}"
    return rig.play(
        main={
            "search": rig.bash(SEARCH),
            "peek": rig.bash(PEEK),
            "write": rig.bash(create("by-main")),
            "settings": rig.bash(create(rig.settings)),
            "connect": rig.bash(connect),
            "git": rig.bash("git status --short"),
        },
        docs={
            "peek": rig.bash(PEEK),
            "inside": rig.bash(create("docs/by-docs")),
            "outside": rig.bash(create("by-docs")),
            "connect": rig.bash(connect),
        },
    )


def test_no_program_reads_a_closed_file(seen):
    assert "needle in the open" in seen["main"]["search"].text
    assert not any(
        "in a secret" in result.text for agent in seen.values() for result in agent.values()
    )


def test_each_agent_has_its_own_sandbox(rig, seen):
    assert (rig.project / "by-main").exists() and (rig.project / "docs/by-docs").exists()
    assert not (rig.project / "by-docs").exists()
    assert "connected" in seen["main"]["connect"].text
    assert "connected" not in seen["docs"]["connect"].text


def test_the_model_is_told_which_rule_refused(seen):
    assert "may write only" in json.dumps(seen["docs"].script.requests[-1].body["messages"])


def test_the_hosts_settings_and_the_work_tree_stay_as_they_were(rig, seen):
    assert "obagent" in rig.settings.read_text()
    assert seen["main"]["git"].text.split() == ["??", "by-main"]
    assert not (rig.project / ".claude").exists()


def test_bypass_mode_does_not_lift_the_sandbox(rig, seen):
    main = rig.play({"search": rig.bash(SEARCH), "peek": rig.bash(PEEK)}, options={"bypass": True})[
        "main"
    ]
    assert "needle in the open" in main["search"].text
    assert not any("in a secret" in result.text for result in main.values())


def test_verify_proves_it(rig, seen):
    done = rig.obagent("host verify")
    assert done.returncode == 0 and "gates.keys" in done.stdout, done.stdout + done.stderr
