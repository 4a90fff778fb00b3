"""The hook's own command, as the settings have it, with what no well-behaved host would send."""

import json

import pytest

FILES = {".env": "secret"}


@pytest.fixture(scope="module")
def hook(rig):
    rig.install("gates: {wiping: {run: [git clean]}}")
    command = json.loads(rig.settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def run(text):
        done = rig.execute(["sh", "-c", command], input=text, env={"CLAUDE_PID": "4194303"})
        assert "Traceback" not in done.stderr
        return "deny" if done.returncode == 2 or '"deny"' in done.stdout else done.stdout

    return run


def event(tool, **arguments):
    return json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments})


def test_an_open_call_gets_no_answer_so_that_the_users_rules_decide(hook):
    assert hook(event("Bash", command="git status")) == ""
    assert hook(event("Write", file_path="a.txt", content="\ud800" + "x" * 5_000_000)) == ""


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[" * 100_000,
        '{"hook_event_name": "PreToolUse", "tool_input": 3}',
        event("Read", file_path=[{}]),
        event("Read", file_path=".env/../.env"),
        event("Bash", command="echo \ud800; git clean"),
        event("SomeNewTool"),
    ],
    ids=range(7),
)
def test_what_cannot_be_judged_is_refused(hook, text):
    assert hook(text) == "deny"
