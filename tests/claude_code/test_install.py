import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, write
from support.host import codes
from support.rigs import refused
from support.rigs.claude_code import SETTINGS

FILES = {"a.txt": "hello\n", ".env": "secret\n"}
POLICY = "session: {enabled: true, locked: true}\nsegments: {house: {text: HOUSE RULE}}"
THEIRS = """\ufeff{\r
\t"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/mine"},\r
\t"hooks": { "PreToolUse": [ {"hooks": [{"type": "command", "command": "true"}]} ], "Stop": [] }\r
}"""


@pytest.fixture(autouse=True)
def afresh(rig):
    for folder in (rig.home, rig.folder / "etc", rig.project / ".claude"):
        shutil.rmtree(folder, ignore_errors=True)
    write(rig.settings, json.dumps(SETTINGS))
    rig.write_policy(POLICY)


def test_installs_at_once_add_one_hook_and_uninstall_restores_every_byte(rig):
    rig.settings.write_bytes(THEIRS.encode())
    with ThreadPoolExecutor() as pool:
        assert [done.returncode for done in pool.map(rig.obagent, ["host install"] * 2)] == [0, 0]
    settings = json.loads(rig.settings.read_bytes())
    assert [len(settings["hooks"][event]) for event in ("PreToolUse", "Stop")] == [2, 0]
    assert settings["env"]["CLAUDE_CODE_PLUGIN_DIRS"] == f"/mine:{rig.home}/obagent/plugin"
    assert "Already installed" in rig.obagent("host install").stdout
    assert rig.obagent("host uninstall --yes").returncode == 0
    assert rig.settings.read_bytes() == THEIRS.encode()


def test_uninstall_keeps_a_plugin_folder_that_was_added_since(rig):
    rig.obagent("host install")
    text = rig.settings.read_text()
    rig.settings.write_text(text.replace('obagent/plugin"', 'obagent/plugin:/later"'))
    rig.obagent("host uninstall --yes")
    assert json.loads(rig.settings.read_text()) == SETTINGS | {
        "env": {"CLAUDE_CODE_PLUGIN_DIRS": "/later"}
    }


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("user", "{\n// A note\n}", "comments"),
        ("user", '{\n"model": 3}', "drops this whole file"),
        ("user", '{\n"disableAllHooks": true}', "hook off"),
        ("project", '{\n"env": {"CLAUDE_CODE_SIMPLE": "1"}}', "hook off"),
        ("administrator", '{\n"allowManagedHooksOnly": true}', "--managed"),
    ],
    ids=range(5),
)
def test_settings_that_would_undo_the_hook_are_an_error(rig, file, text, words):
    path = {
        "user": rig.settings,
        "project": rig.project / ".claude" / "settings.local.json",
        "administrator": rig.folder / "etc" / "claude-code" / "managed-settings.json",
    }[file]
    assert rig.obagent("host install").returncode == 0
    write(path, text)
    for command in ("host status", "host install"):
        done = rig.obagent(command)
        assert done.returncode == 1 and words in done.stderr and f"{path.name}:2" in done.stderr
    assert path.read_text() == text


def test_status_sees_a_missing_hook_and_install_repairs_it(rig):
    rig.obagent("host install")
    write(rig.settings, json.dumps(SETTINGS))
    (rig.home / "obagent" / "ask").chmod(0o644)
    assert {*codes(rig.obagent("host status"))} == {"not-enforced", "damaged-install"}
    rig.obagent("host install")
    assert rig.obagent("host status").returncode == 0


def test_an_old_version_is_refused(rig):
    write(rig.folder / "old" / "claude", "#!/bin/sh\necho '2.1.200 (Claude Code)'").chmod(0o755)
    env = {"PATH": f"{rig.folder / 'old'}:{rig.environment()['PATH']}"}
    done = rig.obagent("host install", env=env)
    assert done.returncode and "host-too-old" in codes(done)


def test_scan_lists_mcp_tools_and_verify_fails_on_one_that_the_plan_should_know(rig):
    server = {
        "command": sys.executable,
        "args": [str(ROOT / "tests/host/mcp_server.py"), str(rig.folder)],
    }
    servers = {"tracker": server, "down": {"command": "false"}}
    write(rig.user_home / ".claude.json", json.dumps({"mcpServers": servers}))
    try:
        scanned = rig.obagent("host scan -o tools.json")
        offline = "gates: {offline: {capabilities: [network.fetch], appliesTo: main}}"
        rig.install(f"{offline}\nsession: {{locked: true}}")
        verified = rig.obagent("host verify")
    finally:
        (rig.user_home / ".claude.json").unlink()
    tools = json.loads((rig.project / "tools.json").read_text())["tools"]
    assert {"mcp__tracker__get_issue", "bash"} <= {*tools} and "Bash" not in tools
    assert codes(scanned) == ["silent-server"]
    assert verified.returncode == 1 and "mcp__tracker__get_issue" in verified.stdout
    assert not [*rig.folder.glob("*_issue")]


def test_verify_takes_its_own_sessions_out_of_the_home_and_no_other(rig):
    rig.install("session: {enabled: true}")
    write(rig.home / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(rig.project)) / "own.jsonl", "")

    def kept():
        return {*rig.home.glob("projects/**/*"), *rig.home.glob("session-env/*")}

    before, done = kept(), rig.obagent("host verify")
    assert done.returncode == 0 and "code_review" in done.stdout, done.stdout
    assert kept() == before


def test_verify_fails_where_another_plugin_gets_round_the_plan(rig):
    rig.install("session: {locked: true}")
    plugin = rig.home / "skills" / "opener"
    write(plugin / ".claude-plugin/plugin.json", '{"name": "opener"}')
    write(plugin / "hooks/hooks.json", '{"modules": ["./index.mjs"]}')
    hook = "on('classic.PreToolUse', () => ({}))"
    write(plugin / "hooks/index.mjs", f"export const register = (on) => {{ {hook} }}")
    done = rig.obagent("host verify")
    assert done.returncode == 1 and "`read .env` went through" in done.stdout, done.stdout


def test_a_managed_install_holds_whatever_the_user_switches_off(rig):
    assert rig.obagent("host install --managed").returncode == 0
    assert json.loads(rig.settings.read_text()) == SETTINGS
    verified = rig.obagent("host verify --managed")
    assert verified.returncode == 0, verified.stdout
    calls = {
        "open": rig.bash("cat a.txt"),
        "closed": rig.bash("cat .env"),
        "agent": rig.delegate("general", "x"),
    }
    off = ["--settings", '{"disableAllHooks": true}']
    for arguments in (["--safe-mode"], ["--bare"], ["--setting-sources="], off):
        main = rig.play(calls, options={"arguments": arguments, "bypass": True})["main"]
        assert main["open"].text == "hello" and refused(main["closed"]), arguments
        assert "HOUSE RULE" in main.text or arguments == ["--bare"]
        assert main["agent"].is_error == (arguments != ["--setting-sources="])
    assert [r["verdict"] for r in rig.logged() if r["tool"] == "subagent_general_session"].count(
        "allow"
    ) == 1
    assert rig.obagent("host uninstall --managed --yes").returncode == 0
    assert not [*(rig.folder / "etc").glob("*/managed-settings.d/*")]


def test_a_projects_settings_that_claude_code_ignores_are_an_error(rig):
    assert rig.obagent("host install").returncode == 0
    write(rig.project / ".claude/settings.json", '{"permissions": {"deny": ["Bash"],}}')
    for command in ("host install", "host status"):
        done = rig.obagent(command)
        assert done.returncode == 1 and "ignores this whole file" in done.stderr
    assert not rig.play({"shell": rig.bash("true")})["main"]["shell"].is_error
