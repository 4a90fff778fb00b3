"""The permission rules of Claude Code and OpenCode."""

import json
import re
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.judge.commands.walk import parse
from obagent.judge.hosted import on_host
from obagent.judge.rules import Rules, Run
from obagent.policy.inventory import host_table
from support import obagent, policy, write

AGENT = "---\ndescription: Finds things.\n{}\n---\nLook around.\n"


def claude(path=".claude/settings.json", **permissions):
    return write(path, json.dumps({"permissions": permissions}, indent=2))


def opencode(permission, **more):
    return write("opencode.json", json.dumps({"permission": permission, **more}, indent=2))


def verdict(plan, line, agent="main"):
    return Rules(plan, agent).decide(Run(parse(line), lambda _: ())).verdict


def test_a_project_becomes_a_policy(imported):
    claude(
        allow=["Bash(npm test:*)", "Read"],
        deny=[
            "Bash(git push:*)",
            "Bash(git push --force *)",
            "Bash(rm -rf*)",
            "Read(./secrets/**)",
            "Edit(secrets/**)",
            "Edit(/uv.lock)",
            "WebSearch",
            "WebFetch(domain:*.evil.test)",
            "mcp__crm",
            "Bash(curl * | sh)",
        ],
        ask=["Bash(npm publish *)", "Bash(git push origin *)"],
    )
    write(".claude/agents/scout.md", AGENT.format("name: scout\ntools: Read, Grep, Glob"))
    write("README.md", "# Hello\n"), write("docs/a.md", AGENT.format("name: page"))
    write(".venv/lib/agents/x.md", AGENT.format("name: theirs"))
    done = imported(".")
    assert Path("policy.yml").read_text() == snapshot("""\
version: 1
defaultsRevision: 6
host:
  targets: [dsh, claude-code]
session:
  enabled: true
gates:
  no_pushing:
    run: [git push]
  no_deleting:
    run: [rm -rf*]
  no_reading_secrets:
    read: [secrets/]
    sandbox: false
  no_writing_lock_files:
    write: ["./uv.lock"]
    sandbox: false
  no_web:
    tools: [web_search]
  no_fetching_sites:
    fetch: ["*.evil.test"]
    sandbox: false
  no_mcp_tools:
    tools: [mcp__crm__*]
    ifPresent: true
  ask_publishing:
    action: ask
    run: [npm publish]
entries:
  scout:
    when: Finds things.
    persona:
      file: prompts/scout.md
      literal: true
    selected: true
    capabilities: [filesystem.read]
""")
    assert done.result.stderr + done.result.stdout == snapshot("""\
warning[not-imported]: `Bash(curl * | sh)` is left out: `|` in `curl * | sh` is shell syntax, which no command's words have
  --> .claude/settings.json:17:7
17 |       "Bash(curl * | sh)"
   |       ^^^^^^^^^^^^^^^^^^^
help: it still holds in Claude Code, but on no other host
New agents: 0 with a shell, 0 with write access, 0 with no tools
Deny and ask rules: 11 of 12 carried over
Left with Claude Code, as they only approve: 2 rules
Wrote policy.yml: 1 new entry, 8 new gates, 1 thing not imported
""")


@pytest.mark.parametrize(
    ("rule", "gate"),
    [
        ("Bash(ls:*)", {"run": ["ls"]}),
        ("Bash(ls *)", {"run": ["ls"]}),
        ("Bash(ls*)", {"run": ["ls*"]}),
        ("Bash(git * main)", {"run": ["git * main"]}),
        ("Bash(*DROP TABLE*)", {"run": ["* *DROP* *TABLE*"]}),
        ("Read(./.env)", {"read": [".env"], "sandbox": False}),
        ("Read(/.env)", {"read": ["./.env"], "sandbox": False}),
        ("Read(//etc/**)", {"read": ["//etc/"], "sandbox": False}),
        ("Edit(~/.zshrc)", {"write": ["~/.zshrc"], "sandbox": False}),
        ("Write(a/b/*.py)", {"write": ["a/b/*.py"], "sandbox": False}),
        ("NotebookEdit", {"write": ["*.ipynb"], "sandbox": False}),
        ("WebFetch", {"tools": ["web_fetch"]}),
        ("WebFetch(domain:*)", {"tools": ["web_fetch"]}),
        ("Edit(*)", {"tools": ["edit", "str_replace_editor", "write"]}),
        ("CronCreate", {"tools": ["schedule_create"]}),
        ("Agent", {"tools": ["subagent*", "workflow"]}),
        ("Agent(Explore)", {"tools": ["subagent", "subagent_fork"], "ifPresent": True}),
        ("mcp__a__b", {"tools": ["mcp__a__b"], "ifPresent": True}),
    ],
)
def test_a_rule_of_claude_code(imported, rule, gate):
    done = imported(str(claude(deny=[rule])))
    assert ([*done.policy["gates"].values()], done.losses) == ([gate], [])


def test_in_the_user_s_own_settings_a_slash_is_their_folder(imported):
    done = imported(["import", claude(Path.home() / ".claude/settings.json", deny=["Read(/a)"])])
    assert done.policy["gates"]["no_reading_files"]["read"] == ["~/.claude/a"]


def test_file_gates_are_sandboxed_if_the_source_s_sandbox_was_on(imported):
    sandbox = {"enabled": True, "filesystem": {"denyWrite": ["/srv", "dist"]}}
    write("settings.json", json.dumps({"permissions": {"deny": ["Read(a)"]}, "sandbox": sandbox}))
    done = imported("settings.json")
    assert [*done.policy["gates"].values()] == [{"read": ["a"]}, {"write": ["//srv", "./dist"]}]
    assert "can't nest" in done.result.stdout


def test_each_rule_that_is_lost_gets_a_warning_at_its_line(imported):
    lost = ["Bash(A=*)", "Skill(x)", "Hammer", "Bash(x", "Read(../a)", "WebFetch(a.org)", "Bash()"]
    done = imported(str(claude(deny=["Bash(ls)", *lost], denied=[])))
    found = [re.match(r".*:(\d+): .*?`(.*?)`", loss).groups() for loss in done.losses]
    assert found == [
        *((str(n), rule) for n, rule in enumerate(lost, 5)),
        ("13", "permissions.denied"),
    ]
    assert "1 of 8 carried over" in done.result.stdout


def test_in_opencode_the_last_rule_wins(imported):
    rules = {"rm *": "deny", "*": "ask", "git *": "allow", "git push *": "deny", "ls": "allow"}
    opencode({"bash": rules | {"git push --dry-run *": "allow", "git push origin *": "ask"}})
    done = imported("opencode.json")
    lines = ["rm x", "git log", "git push", "git push --dry-run", "git push origin x", "ls -R"]
    verdicts = [verdict(done.plan, line) for line in lines]
    assert verdicts == ["ask", "allow", "deny", "allow", "ask", "ask"]
    assert (verdict(done.plan, "ls"), done.losses) == ("allow", [])
    assert "OpenCode can't ask a person" in done.result.stdout


def test_opencode_s_star_asks_for_all_but_its_exceptions(imported):
    permission = {"*": "ask", "read": "allow", "edit": "deny", "bash": {"git *": "allow"}}
    opencode(permission | {"my_db_get": "allow"}, mcp={"my_db": {}})
    plan = imported("opencode.json").plan
    tools = ["read", "write", "web_fetch", "bash", "mcp__my_db__get", "mcp__my_db__drop"]
    verdicts = [plan.view().verdict(tool) for tool in tools]
    assert verdicts == ["allow", "deny", "ask", "allow", "allow", "ask"]
    assert (verdict(plan, "git log"), verdict(plan, "ls")) == ("allow", "ask")


def test_opencode_s_agents(imported):
    agents = {
        "build": {"permission": {"bash": {"git push *": "ask"}}},
        "scout": {"description": "Looks.", "prompt": "{file:./p.txt}", "tools": {"write": False}},
        "thief": {"description": "Takes.", "prompt": "{file:../secret.txt}"},
        "scribe": {"permission": {"bash": "deny"}},
        "gone": {"disable": True},
        "lead": {"mode": "primary", "description": "Leads.", "prompt": "Lead."},
    }
    opencode({"task": {"banned": "deny"}, "read": {"*.key": "deny"}}, agent=agents)
    write("p.txt", "From a file.\n")
    for name in ("scribe", "gone", "banned"):
        write(f".opencode/agents/{name}.md", AGENT.format("permission: {read: allow}\nsteps: 3"))
    done = imported(".")
    assert [*done.policy["entries"]] == ["scout", "scribe"]
    assert done.plan.entries["scout"].child.persona.render() == "From a file.\n"
    assert {"write", "edit"}.isdisjoint(done.tools("scout")) and "bash" not in done.tools("scribe")
    assert [verdict(done.plan, "git push", who) for who in ("main", "scout")] == ["ask", "allow"]
    assert done.losses == snapshot(
        [
            ".opencode/agents/banned.md:1: `banned` is left out: no agent may start it",
            ".opencode/agents/scribe.md:3: the `read` rules for every agent still hold for this one",
            "opencode.json:25: `thief` is left out: it has no prompt or description",
            "opencode.json:27: `../secret.txt` is left out of the prompt: it is outside the project",
            "opencode.json:34: `gone` is left out: it is disabled",
            "opencode.json:38: `lead` is left out: it is no subagent",
        ]
    )


def test_an_agent_of_two_hosts_is_one_entry_with_what_both_allow(imported):
    write(".claude/agents/scout.md", AGENT.format("name: scout\ntools: Grep, WebFetch"))
    write(".opencode/agents/scout.md", AGENT.format("permission: {webfetch: deny}"))
    write(".opencode/agents/team/scout.md", AGENT.format(""))
    done = imported(".")
    assert ([*done.policy["entries"]], done.tools("scout")) == (["scout", "team_scout"], {"grep"})
    assert done.policy["host"]["targets"] == ["dsh", "claude-code", "opencode"]


def test_personal_settings_come_in_only_by_name(imported):
    claude(deny=["Bash(a)"]), claude(".claude/settings.local.json", deny=["Bash(b)"])
    done = imported(".claude")
    assert verdict(done.plan, "b") == "allow" and "name it as a PATH" in done.result.stderr
    done = imported(".claude .claude/settings.local.json")
    assert (verdict(done.plan, "b"), done.losses) == ("deny", [])


def test_a_later_import_adds_only_the_rules_that_are_new(imported):
    policy("gates: {no_pushing: {run: [git push], message: Ours.}}")
    claude(deny=["Bash(git push --force:*)", "Bash(rm:*)"])
    imported(".claude")
    claude(deny=["Bash(rm:*)", "Bash(shred:*)"])
    assert imported(".claude").policy["gates"] == {
        "no_pushing": {"run": ["git push"], "message": "Ours."},
        "no_deleting": {"run": ["rm"]},
        "no_deleting_2": {"run": ["shred"]},
    }


def test_a_dry_run_shows_the_change_and_writes_nothing(snapshot_of_files):
    claude(deny=["Bash(rm:*)"]), write(".claude/agents/scout.md", AGENT.format(""))
    before = snapshot_of_files()
    result = obagent("import . --dry-run -o new/policy.yml")
    assert "+    run: [rm]\n" in result.stdout and "Would write" in result.stdout
    assert snapshot_of_files() == before and not Path("new").exists()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "// Ours.\n" + text.replace("[", "[ /* a, */"),
        lambda text: text.replace('"\n', '",\n'),
    ],
)
def test_how_settings_were_saved_changes_nothing(save):
    text = claude(deny=["Bash(rm:*)", "WebFetch(domain:a.org)"]).read_text()
    Path("saved.jsonc").write_bytes(save(text).encode())
    obagent("import .claude -o clean.yml"), obagent("import saved.jsonc -o saved.yml")
    assert Path("saved.yml").read_text() == Path("clean.yml").read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"permissions":\n{"deny": ["a" "b"]}}'),
        (".claude/settings.json", '{"permissions":\n{"deny": "Bash"}}'),
        (".claude/settings.json", '{"permissions": {"deny":\n[1]}}'),
        (".claude/settings.json", '{"permissions":\n[]}'),
        (".claude/settings.json", "\n[]"),
        ("opencode.json", '{"permission":\n{"bash": {"*": "alow"}}}'),
        ("opencode.json", '{"agent": {"a":\n{"tools": {"bash": "no"}}}}'),
        ("opencode.json", '{"agent": {"a":\nnull}}'),
        ("opencode.json", '{"agent": {"a":\n{"description": "a", "prompt": "\\ud800"}}}'),
        ("opencode.json", '{"permission":\n' + json.dumps(dict.fromkeys(range(501), "ask")) + "}"),
    ],
    ids=lambda text: text[:40],
)
def test_wrong_settings_get_an_error_at_their_line(name, text):
    write(name, "").write_text(text), write(".claude/agents/scout.md", AGENT.format(""))
    result = obagent("import .")
    assert result.exit_code == 1 and f"--> {name}:2:" in result.stderr
    assert not Path("policy.yml").exists()


def test_real_settings_carry_over(data):
    carried = lost = 0
    for number, path in enumerate(sorted((data / "settings").rglob("*.json"))):
        result = obagent(["import", path, "-o", f"{number}.yml", "--format", "json"])
        found, rules = json.loads(result.stdout), json.loads(path.read_bytes()).get("permissions")
        if rules:
            stated = len(rules.get("deny", []) + rules.get("ask", []))
            assert found["rulesCarried"] + found["rulesLost"] == stated
        assert (
            sum(" is left out: a" in d["message"] for d in found["diagnostics"])
            >= found["rulesLost"]
        )
        carried, lost = carried + found["rulesCarried"], lost + found["rulesLost"]
    assert carried > 100 and carried / (carried + lost) >= 0.95


@pytest.mark.parametrize(
    ("here", "targets"),
    [(["claude-code"], ["claude-code"]), (["opencode"], ["opencode", "claude-code"])],
)
def test_a_new_policy_is_not_for_dsh_where_only_other_hosts_are(
    imported, monkeypatch, here, targets
):
    monkeypatch.setattr("obagent.hosts.adapter.hosts_here", lambda: here)
    claude(deny=["Bash(git push:*)"])
    assert imported(".").policy["host"]["targets"] == targets


def test_an_agent_that_loses_a_tool_by_pattern_still_runs_on_its_own_host(imported):
    write(".claude/agents/scout.md", AGENT.format('disallowedTools: "*Fetch"'))
    plan = imported(".").plan
    assert "scout" in on_host(plan, host_table("claude-code")).plan.entries
