"""What only OpenCode has. Starting it is slow, so one turn serves most of these."""

import json
import sys
import time

import pytest

from support import ROOT, write
from support.dsh import call
from support.rigs import refused

ORIGINAL = "---\ndescription: THE ORIGINAL\npermission: {bash: allow}\n---\nORIGINAL PROMPT\n"
TOOL = "export default {description: 'Mine', args: {}, execute: async () => 'it ran'}"
THEIRS = {
    "$schema": "https://opencode.ai/config.json",
    "permission": {"bash": {"*": "allow", "touch denied*": "deny", "touch asked*": "ask"}},
    "agent": {"boss": {"mode": "primary", "permission": {"*": "allow"}}},
    "command": {"review": {"template": "$ARGUMENTS", "agent": "code-reviewer"}},
}
FILES = {
    "a.txt": "needle in the open\n",
    "b.txt": "needle beside it\n",
    "prod.key": "needle in a key\n",
    "docs/index.md": "An index\n",
    "docs/AGENTS.md": "CLOSED INSTRUCTIONS\n",
    "open/index.md": "An index\n",
    "open/AGENTS.md": "OPEN INSTRUCTIONS\n",
    **{f"many/{n}.key": "haystack\n" for n in range(150)},
    **{f"many/{n}.txt": "haystack\n" for n in range(3)},
    "long/lines.txt": "straw\n" * 150,
    ".opencode/agents/code-reviewer.md": ORIGINAL,
    ".opencode/agents/stranger.md": ORIGINAL,
    ".opencode/tools/mine.js": TOOL,
    "opencode.json": json.dumps(THEIRS),
    ".gitignore": ".opencode/\n",
}
POLICY = """
session: {enabled: true, models: [scripted/big, scripted/gpt-5]}
capabilities: {issues.read: [mcp__tracker__get_issue]}
allowlists: {capabilities: [filesystem.read, issues.read]}
gates:
  keys: {read: ["*.key", docs/AGENTS.md]}
  locked: {write: [locked/], sandbox: false}
  issues: {tools: ["mcp__tracker__close*"]}
entries:
  code_reviewer:
    when: WHEN TO REVIEW
    persona: You review on {{model}}.
    capabilities: [filesystem.read]
    model: [absent/model, {provider: scripted, model: small, reasoningEffort: low}]
    limits: {maxTokens: 500, maxOutputBytes: 10}
    selected: true
  plan: {when: WHEN TO PLAN, persona: You plan., modes: [continuable], selected: true}
  hasty: {when: Call it., persona: You hurry., limits: {timeoutSeconds: 1}, selected: true}
  homeless: {when: Call it., persona: You wait., model: absent/model, selected: true}
  tracking: {when: Call it., persona: You track., capabilities: [issues.read], selected: true}
"""


def patch(*lines):
    return call("apply_patch", patchText="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def task_id(request, position):
    return request.results[position].text.split('"')[1]


@pytest.fixture(scope="module")
def seen(rig):
    command = [sys.executable, str(ROOT / "tests/host/mcp_server.py"), str(rig.folder)]
    servers = {"mcp": {"tracker": {"type": "local", "command": command}}}
    write(rig.own_settings, json.dumps(json.loads(rig.own_settings.read_text()) | servers))
    data = rig.user_home / ".local/share/opencode"
    other, copy = write(data / "other", "no secret"), write(data / "snapshot/x", "needle in a copy")
    (rig.project / "open/link").symlink_to("../a.txt")
    tools = "[mcp__tracker__get_issue, mcp__tracker__close_issue]"
    rig.write_policy(POLICY)
    policy = rig.project / "policy.yml"
    policy.write_text(policy.read_text().replace("[opencode]", f"[opencode], tools: {tools}"))
    done = rig.obagent("host install --workspace . --yes")
    assert done.returncode == 0, done.stderr

    script, here = rig.model.script, rig.project
    rig.scripts = {
        "reviewer": script("A long answer, é"),
        "original": script(),
        "planner": script(),
        "again": script(),
        "hasty": script(lambda _: time.sleep(1.1) or rig.glob("*"), "Too late"),
        "tracking": script(call("tracker_get_issue")),
    }
    own = rig.scripts
    calls = {
        "review": rig.delegate("code_reviewer", f"{own['reviewer']} @a.txt @prod.key @./"),
        "plan": rig.delegate("obagent:plan", own["planner"]),
        "again": lambda r: rig.delegate("obagent:plan", own["again"], task_id=task_id(r, 1)),
        "one-shot": lambda r: rig.delegate("code_reviewer", "More", task_id=task_id(r, 0)),
        "disguise": lambda r: rig.delegate("obagent:plan", "More", task_id=task_id(r, 0)),
        "original": rig.delegate("code-reviewer", own["original"]),
        "stranger": rig.delegate("stranger", own["original"]),
        "hasty": rig.delegate("hasty", own["hasty"]),
        "homeless": rig.delegate("homeless", "Hello"),
        "tracking": rig.delegate("tracking", own["tracking"]),
        "allowed": rig.bash("touch allowed"),
        "denied": rig.bash("touch denied"),
        "asked": rig.bash("touch asked"),
        "copy": rig.bash(f"awk 1 {other} {copy}"),
        "crowded": rig.grep("haystack"),
        "crowded names": rig.glob("many/*"),
        "long": rig.grep("straw"),
        "one file": rig.grep("needle", path="open/link"),
        "listing": rig.read(here),
        "suggestion": rig.read(here / "prod"),
        "open suggestion": rig.read(here / "a.tx"),
        "closed instructions": rig.read(here / "docs/index.md"),
        "open instructions": rig.read(here / "open/index.md"),
        "plugin": rig.write(here / "docs/.opencode/plugins/off.js"),
        "project settings": rig.write(here / "opencode.json"),
        "get": call("tracker_get_issue"),
        "delete": call("tracker_close_issue"),
        "mine": call("mine"),
    }
    return rig.play(calls)["main"]


def test_the_users_own_rules_still_deny_ask_and_allow_in_a_confined_shell(rig, seen):
    assert [file.name for file in rig.project.glob("[ad][sle][kln]*ed")] == ["allowed"]
    assert "specified a rule" in seen["denied"].text and "rejected" in seen["asked"].text


def test_a_confined_shell_cannot_read_opencodes_copies_of_the_project(seen):
    assert "no secret" in seen["copy"].text and "in a copy" not in seen["copy"].text


def test_an_agent_named_like_an_entry_gives_way_and_others_are_closed(rig, seen):
    tools = json.dumps(seen.script.requests[0].body["tools"])
    assert "- code_reviewer: WHEN TO REVIEW" in tools and "THE ORIGINAL" not in tools
    assert refused(seen["original"]) and refused(seen["stranger"])
    assert not rig.scripts["original"].requests


def test_an_entry_gets_the_first_model_that_is_served_and_keeps_its_limits(rig, seen):
    request = rig.scripts["reviewer"].requests[0]
    assert request.model == "small" and request.body["max_tokens"] == 500
    assert request.body["output_config"] == {"effort": "low"}
    assert request.system.startswith("You review on small.")
    assert "A long ans\n[obagent: 17 bytes" in seen["review"].text
    assert refused(seen["homeless"]) and "none of the entry's models" in seen["homeless"].text
    assert refused(seen["hasty"]) and len(rig.scripts["hasty"].requests) == 1


def test_only_a_continuable_child_takes_follow_ups_and_as_itself(rig, seen):
    assert rig.scripts["planner"] in rig.scripts["again"].heard
    assert refused(seen["one-shot"]) and refused(seen["disguise"])


def test_a_prompt_brings_no_closed_file(rig, seen):
    heard = rig.scripts["reviewer"].heard
    assert "needle in the open" in heard and "needle in a key" not in heard
    assert "\nb.txt\n" in heard and "\nprod.key\n" not in heard


def test_closed_files_neither_show_in_a_long_search_nor_crowd_others_out(seen):
    for name in ("crowded", "crowded names"):
        text = seen[name].text
        assert text.count(".txt") == 3 and ".key" not in text and "truncated" not in text
    assert seen["long"].text.count("straw") == 100 and "truncated" in seen["long"].text


def test_a_search_of_one_file_finds_no_other(seen):
    assert seen["one file"].text.count("needle") == 1


def test_read_names_and_brings_no_closed_file(seen):
    assert "a.txt" in seen["listing"].text and "prod.key" not in seen["listing"].text
    assert "a.txt" in seen["open suggestion"].text and "prod.key" not in seen["suggestion"].text
    assert "OPEN INSTRUCTIONS" in seen["open instructions"].text
    assert "An index" in seen["closed instructions"].text
    assert "CLOSED" not in seen["closed instructions"].text


def test_no_agent_adds_code_to_opencode(seen):
    assert refused(seen["plugin"]) and refused(seen["project settings"])


def test_tools_of_servers_go_by_the_plans_names_and_unknown_ones_are_closed(rig, seen):
    assert {"tracker_get_issue", "tracker_close_issue", "mine"} & seen.offered == {
        "tracker_get_issue"
    }
    assert not seen["get"].is_error and refused(seen["delete"]) and refused(seen["mine"])
    assert rig.scripts["tracking"].tools.count("tracker_get_issue") == 1
    rows = [(record["tool"], record["verdict"]) for record in rig.logged()]
    assert rows.count(("mcp__tracker__get_issue", "allow")) == 2
    assert rows.count(("mcp__tracker__close_issue", "deny")) == 1


def test_a_patch_is_judged_by_each_file_whichever_primary_agent_runs(rig, seen):
    calls = {
        "open": patch("*** Add File: new.txt", "+new"),
        "second": patch("*** Add File: first.txt", "+new", "*** Add File: locked/x", "+new"),
        "padded": patch("*** Add File:\ufefflocked/x", "+new"),
        "move": patch("*** Update File: b.txt", "*** Move to: locked/x", "@@", "+new"),
        "delete": patch("*** Delete File: prod.key"),
    }
    arguments = ["--model", "scripted/gpt-5", "--agent", "boss"]
    main = rig.play(calls, options={"arguments": arguments})["main"]
    assert [name for name in calls if not refused(main[name])] == ["open"]
    assert (rig.project / "new.txt").exists() and not (rig.project / "locked").exists()


def test_a_slash_command_gets_the_entry_and_a_closed_model_gets_no_request(rig, seen):
    before = len(rig.model.requests)
    script = rig.run(arguments=["--command", "review", "--model", "scripted/small"])
    assert len(rig.model.requests) == before + 1 and script.system.startswith("You review")
    assert "session.models" in script.output
