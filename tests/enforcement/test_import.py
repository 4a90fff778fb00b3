"""What runs in a real host under a project's own files, and under the plan made of them."""

import json
from pathlib import Path

import pytest

from support import write
from support.rigs import refused
from support.rigs.claude_code import ClaudeCodeRig
from support.rigs.opencode import OpenCodeRig

PATHS = "a.txt a.key sub/b.key top.txt sub/top.txt vault/a sub/vault/a a/b/c sub/a/b/c".split()
LINES = [
    "touch ok",
    "touch no 1",
    "touch nob",
    "mkdir -p x/y",
    "mkdir z",
    "ls a.txt",
    "ls -l a.txt",
]


def agent(fields, prompt="You help."):
    return f"---\ndescription: Helps.\n{fields}\n---\n{prompt}\n"


CLAUDE_CODE = {
    ".claude/settings.json": {
        "permissions": {
            "deny": [
                "Read(./*.key)",
                "Read(/top.txt)",
                "Read(vault/**)",
                "Read(a/b/**)",
                "Edit(/locked/**)",
                "Bash(touch no:*)",
                "Bash(mkdir -p*)",
                "Agent(banned)",
            ],
            "ask": ["Bash(ls -l *)"],
        }
    },
    ".claude/agents/code-scout.md": agent("name: code-scout\ntools: Read, Grep"),
    ".claude/agents/scribe.md": agent("name: scribe\ndisallowedTools: Bash"),
    ".claude/agents/runner.md": agent("name: runner\ntools: Bash\nmodel: haiku"),
    ".claude/agents/banned.md": agent("name: banned"),
}
SCOUT = {
    "*": "deny",
    "read": {"*": "allow", "*.key": "deny", "top.txt": "deny", "*vault/*": "deny"},
}
OPENCODE = {
    "opencode.json": {
        "permission": {
            "read": {"*.key": "deny", "top.txt": "deny", "*vault/*": "deny"},
            "edit": {"*locked/*": "deny", "sub/*": "allow"},
            "bash": {
                "ls *": "allow",
                "*": "deny",
                "true": "allow",
                "touch *": "allow",
                "touch no *": "deny",
                "mkdir z": "allow",
                "ls a.txt": "allow",
            },
            "task": {"banned": "deny"},
        },
        "agent": {"scribe": {"tools": {"bash": False}}},
    },
    ".opencode/agents/code-scout.md": agent(f"mode: subagent\npermission: {json.dumps(SCOUT)}"),
    ".opencode/agents/scribe.md": agent("permission: {edit: {'*': deny, 'docs/*': allow}}"),
    ".opencode/agents/runner.md": agent("permission: {edit: deny, bash: {'mkdir *': deny}}"),
    ".opencode/agents/banned.md": agent("mode: subagent"),
}
PROJECTS = [(ClaudeCodeRig, CLAUDE_CODE), (OpenCodeRig, OPENCODE)]
AGENTS = ["code-scout", "scribe", "runner", "banned"]


def play(rig, names):
    """Return the calls that ran, and all that was seen."""

    def calls(who):
        reads = {f"read {path}": rig.read(rig.project / path) for path in PATHS}
        writes = {
            f"write {folder}": rig.write(rig.project / folder / f"{who}-{id(names)}")
            for folder in ("docs", "locked", "sub/locked")
        }
        return reads | writes | {f"run {line}": rig.bash(f"{line} || true") for line in LINES}

    seen = rig.play(calls("main"), **{name: calls(name) for name in names})
    ran = {
        (who.replace("-", "_"), name)
        for who, results in seen.items()
        for name, result in results.items()
        # To OpenCode, a call of a tool that is not on offer is no error.
        if " " in name and not result.is_error and "unavailable tool" not in result.text
    }
    return ran, seen


@pytest.fixture(scope="module", params=PROJECTS, ids=lambda project: project[0].name)
def moved(request, tmp_path_factory):
    kind, own = request.param
    files = {
        name: text if isinstance(text, str) else json.dumps(text) for name, text in own.items()
    }
    with kind(tmp_path_factory.mktemp("rig"), dict.fromkeys(PATHS, "hello\n") | files) as rig:
        before, _ = play(rig, AGENTS)
        assert (done := rig.obagent("import .")).returncode == 0, done.stderr
        # Only the plan may refuse from here on. The agents' files stay.
        (rig.project / next(iter(own))).unlink()
        done = rig.obagent(f"host install --host {rig.name} --workspace . --yes")
        assert done.returncode == 0, done.stderr
        after, seen = play(rig, [name.replace("-", "_") for name in AGENTS])
        # Whoever edits an original changes nothing.
        for name in [name for name in own if name.endswith(".md")]:
            write(rig.project / name, agent(f"name: {Path(name).stem}", "EDITED"))
        originals = rig.play(**{name: {"shell": rig.bash(f"touch by-{name}")} for name in AGENTS})
        yield before, after, seen, originals, [path.name for path in rig.project.glob("by-*")]


def test_the_same_calls_run(moved):
    before, after, *_ = moved
    assert (after - before, before - after) == (set(), set())
    assert {who for who, _ in after} == {"main", "code_scout", "scribe", "runner"}
    assert ("main", "run touch nob") in after and ("main", "run touch no 1") not in after


def test_no_agent_is_there_twice_and_no_original_escapes(moved):
    *_, seen, originals, touched = moved
    assert "code-scout" not in json.dumps(seen["main"].script.requests[0].body)
    assert not seen["banned"].started and refused(seen["main"]["banned"])
    assert touched == ["by-runner"]
    assert not any("EDITED" in child.text for child in originals.values() if child.started)
