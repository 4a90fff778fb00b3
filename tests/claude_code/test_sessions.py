"""What only Claude Code has: skills, agent files, messages, and a plugin that may not load."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from support import policy, write
from support.dsh import call, wait_until
from support.rigs import refused
from support.rigs.claude_code import SETTINGS

FILES = {
    "a-1-b.txt": "before\nneedle one\n",
    "c.txt": "needle two\n",
    ".env": "needle secret\n",
    "a": "A name that begins like another's line.\n",
    ".claude/skills/run/SKILL.md": "---\ndescription: Runs.\n---\nOut: !`$ARGUMENTS`",
    ".claude/skills/say/SKILL.md": "---\ndescription: Says.\n---\nSee @.env and @c.txt",
    ".claude/skills/fork/SKILL.md": "---\ndescription: Forks.\ncontext: fork\n---\n$ARGUMENTS",
    ".claude/agents/code-scout.md": "---\nname: code-scout\ndescription: OLD\n---\nOLD PERSONA",
    ".claude/agents/mine.md": "---\nname: mine\ndescription: MY OWN\n---\nYou are mine.",
}
POLICY = """
session: {enabled: true, models: [claude-code/opus]}
segments:
  house: {text: HOUSE RULE}
gates:
  wiping: {run: [touch wiped]}
  asking: {action: ask, run: [touch asked]}
entries:
  code_scout:
    when: Call it.
    persona: NEW PERSONA
    capabilities: [filesystem.read]
    model: claude-code/haiku
    limits: {maxOutputBytes: 10}
    selected: true
  slow:
    when: Call it.
    persona: You are slow.
    capabilities: [filesystem.read]
    limits: {timeoutSeconds: 1}
    selected: true
"""
THEIRS = {
    "permissions": {
        "allow": ["Bash(touch *)", "Bash(cat *)", "Read", "Skill", "Write"],
        "deny": ["Bash(touch denied)"],
        "ask": ["Bash(touch theirs)"],
    }
}


def skill(name, arguments):
    return call("Skill", skill=name, args=arguments)


@pytest.fixture(scope="module")
def seen(rig):
    rig.settings.write_text(json.dumps(SETTINGS | THEIRS))
    rig.install(POLICY)
    rig.forked = rig.model.script(rig.bash("touch by-fork"))
    rig.old_name = rig.model.script("Twenty bytes of text")
    rig.slow = rig.model.script(lambda _: time.sleep(1.1) or rig.glob("*"), rig.glob("*"))
    grep = {"pattern": "needle", "output_mode": "content"}
    return rig.play(
        main={
            **{
                name: rig.bash(f"touch {name}") for name in ("allowed", "denied", "theirs", "asked")
            },
            "hidden": call("Workflow"),
            "unlisted": rig.bash("mkdir unlisted"),
            "inline": skill("run", "touch inline"),
            "closed inline": skill("run", "touch wiped"),
            "mention": skill("say", ""),
            "fork": skill("fork", rig.forked),
            "old name": rig.delegate("code-scout", rig.old_name, model="opus"),
            "slow": rig.delegate("slow", rig.slow),
            "remote": rig.delegate("slow", "x", isolation="remote"),
            "stranger": call("SendMessage", to="another-session", message="Hi", summary="Hi"),
            "local": rig.write(rig.project / "sub/.claude/settings.local.json", "{}"),
        },
        code_scout={
            "context": call("Grep", **grep, **{"-B": 1}),
            "files": call("Grep", pattern="needle"),
            "count": call("Grep", pattern="needle", output_mode="count"),
            "page": call("Grep", pattern="secret|two", output_mode="content", head_limit=1),
            "next page": call("Grep", pattern="secret|two", output_mode="content", offset=1),
            "one file": call("Grep", **grep, path="c.txt"),
            "shell": rig.bash("touch by-scout"),
        },
        mine={},
    )


def test_the_users_own_rules_allow_deny_and_ask_as_before(rig, seen):
    assert (rig.project / "allowed").exists()
    for name in ("denied", "theirs", "unlisted"):
        assert not (rig.project / name).exists() and not refused(seen["main"][name])


def test_a_skills_own_command_and_mentions_are_judged(rig, seen):
    assert (rig.project / "inline").exists()
    assert refused(seen["main"]["closed inline"]) and not (rig.project / "wiped").exists()
    heard = json.dumps(seen["main"].script.requests[-1].body)
    assert "needle two" in heard and "needle secret" not in heard


def test_a_skill_starts_no_child_that_the_plan_closes(rig, seen):
    assert not (rig.project / "by-fork").exists()
    assert not rig.forked.requests or rig.forked.results[0].is_error


def test_an_entry_shadows_an_agent_file_and_keeps_its_model(rig, seen):
    request = rig.old_name.requests[0]
    assert "NEW PERSONA" in request.text and "OLD PERSONA" not in request.text
    assert "haiku" in request.model
    assert "OLD" not in seen["main"].text and "MY OWN" not in seen["main"].text
    assert refused(seen["main"]["mine"]) and not seen["mine"].started


def test_limits_on_time_and_output_hold(rig, seen):
    assert len(rig.slow.requests) == 1 and "timeoutSeconds: 1" in seen["main"]["slow"].text
    answer = seen["main"]["old name"].text
    assert "Twenty byt\n" in answer and "maxOutputBytes: 10" in answer


def test_no_way_leads_to_an_agent_outside_the_plan(seen):
    assert all(refused(seen["main"][name]) for name in ("remote", "stranger", "local"))


def test_every_kind_of_search_leaves_closed_files_out(seen):
    scout = seen["code_scout"]
    assert not any(".env" in result.text or "secret" in result.text for result in scout.values())
    assert "a-1-b.txt-1-before\na-1-b.txt:2:needle one" in scout["context"].text
    assert "Found 2 files" in scout["files"].text and "2 total" in scout["count"].text
    assert scout["page"].text == "c.txt:1:needle two" and "needle" not in scout["next page"].text
    assert scout["one file"].text == "1:needle two"


def test_the_log_has_calls_that_no_hook_saw_and_how_an_ask_ended(rig, seen):
    rows = [(r["agent"], r["tool"], r["verdict"], r.get("outcome")) for r in rig.logged()]
    assert rows.count(("code_scout", "Bash", "deny", None)) == 1
    assert rows.count(("main", "Bash", "ask", "unanswered")) == 1
    assert rows.count(("main", "Workflow", "deny", None)) == 1
    assert rows.count(("main", "SendMessage", "deny", None)) == 1


def test_only_a_continuable_child_takes_a_follow_up(rig, seen):
    def follow_up(request):
        id = request.results[-1].text.partition("agentId: ")[2].split()[0]
        return call("SendMessage", to=id, message=more, summary="More")

    more = rig.model.script()
    steps = [rig.delegate("slow", "x"), follow_up, rig.delegate("general", "x"), follow_up]
    _, one_shot, _, continuable = rig.run(*steps).results[:4]
    assert refused(one_shot) and not continuable.is_error and more.requests


def test_the_main_agent_runs_only_on_its_models(rig, seen):
    script = rig.run(arguments=["--model", "sonnet"])
    assert not script.requests and "`session.models`" in script.output


def test_without_the_plugin_a_list_of_models_stops_the_session(rig, seen):
    off = json.dumps({"enabledPlugins": {"obagent@inline": False}})
    script = rig.run(arguments=["--settings", off])
    assert not script.requests and "plugin is not loaded" in script.output


def judges(rig):
    start = f"{rig.home}/obagent/judge/start.py\0obagent.guard.claude_code.resident"
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if start in file.read_text():
                yield int(file.parent.name)
        except (OSError, ValueError):
            continue


def test_a_hung_judge_refuses_and_a_dead_one_is_replaced_and_none_outlives_the_host(rig, seen):
    def after(sent, line):
        def step(_):
            for judge in [*judges(rig)]:
                os.kill(judge, sent)
            return rig.bash(line)

        return step

    wait_until(lambda: not [*judges(rig)])
    script = rig.run(after(signal.SIGSTOP, "touch hung"), after(signal.SIGKILL, "touch revived"))
    assert refused(script.results[0]) and not (rig.project / "hung").exists()
    assert (rig.project / "revived").exists()
    wait_until(lambda: not [*judges(rig)])


@pytest.mark.parametrize("file", ["project", "user"])
def test_a_program_that_switches_the_hook_off_does_not_free_the_session(rig, seen, file):
    path, before = rig.project / ".claude/settings.json", rig.settings.read_bytes()
    path, text = (path, '{"disableAllHooks": true}') if file == "project" else (rig.settings, "{}")

    def switch_off(_):
        path.write_text(text)
        time.sleep(3)  # Claude Code waits for a changed file to settle.
        return rig.bash("touch wiped")

    try:
        (result,) = rig.run(switch_off, bypass=True).results
    finally:
        path.unlink()
        rig.settings.write_bytes(before)
    assert refused(result) and "wiping" in result.text


def test_a_long_segment_arrives_whole(rig, seen):
    folder = write(rig.folder / "wordy" / "rule.md", "A rule. " * 2000 + "THE END").parent
    policy(
        "host: {targets: [claude-code]}\nsegments: {long: {text: {file: rule.md}}}",
        folder / "policy.yml",
    )
    assert rig.obagent("host install --workspace .", cwd=folder).returncode == 0
    assert "A rule. THE END" in rig.run(cwd=folder).requests[0].text


def test_another_folder_is_left_alone(rig, seen):
    elsewhere = write(rig.folder / "elsewhere" / ".env", "theirs").parent
    main = rig.play({"env": rig.read(elsewhere / ".env")}, options={"cwd": elsewhere})["main"]
    assert "theirs" in main["env"].text and "obagent:" not in main.text
    assert {"Workflow", "Agent"} <= {*main.script.tools} and "general-purpose" in main.text
