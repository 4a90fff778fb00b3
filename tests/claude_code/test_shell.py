"""The shell prefix: beneath the user's own rules, for the right agent, and never left out."""

import json
import sys

import pytest

from support import ROOT, write
from support.dsh import call
from support.rigs import refused
from support.rigs.claude_code import SETTINGS

FILES = {
    "sub/a.txt": "open\n",
    "peek.sh": "cat s*/* 2>/dev/null || true",
    "secrets/key": "hidden\n",
    ".claude/skills/peek/SKILL.md": "---\ndescription: Peeks.\n---\nOut: !`sh peek.sh`",
}
POLICY = """
session: {enabled: true}
gates:
  keys: {read: [secrets/]}
entries:
  narrow: {when: Call it., persona: x, permission: full, only: {write: [sub/]}, selected: true}
  wide: {when: Call it., persona: x, permission: full, selected: true}
"""
PEEK = "sh peek.sh"


@pytest.fixture(scope="module", autouse=True)
def installed(rig):
    theirs = write(rig.project / "theirs", '#!/bin/sh\nTHEIRS=kept exec bash -c "$1"')
    theirs.chmod(0o755)
    hook = {"type": "command", "command": f"touch {rig.folder}/hook-ran"}
    settings = SETTINGS | {
        "permissions": SETTINGS["permissions"] | {"deny": ["Bash(touch denied)"]},
        "env": {"CLAUDE_CODE_SHELL_PREFIX": str(theirs)},
        "hooks": {"Stop": [{"hooks": [hook]}]},
    }
    rig.settings.write_text(json.dumps(settings))
    rig.install(POLICY)


def test_the_users_rules_prefix_hooks_and_folder_work_as_before(rig):
    main = rig.play(
        {
            "denied": rig.bash("touch denied"),
            "prefix": rig.bash("echo $THEIRS"),
            "skill": call("Skill", skill="peek"),
            "monitor": call("Monitor", description="x", timeout_ms=9000, command=f"{PEEK} > copy"),
            "wait": rig.bash("for n in $(seq 99); do test -s copy || sleep 0.1; done"),
            "cd": rig.bash("cd sub"),
            "pwd": rig.bash("pwd"),
        }
    )["main"]
    assert main["denied"].is_error and not (rig.project / "denied").exists()
    assert main["prefix"].text == "kept" and main["pwd"].text == str(rig.project / "sub")
    assert (rig.folder / "hook-ran").exists() and (rig.project / "copy").read_text() == "open\n"
    assert "Out: open" in main.script.heard and "hidden\n" not in main.script.heard


def test_children_that_run_at_once_each_get_their_own_rules(rig):
    def making(name):
        lines = (f"""sleep 0.2; awk 'BEGIN {{ print "é!" > "{name}{n}" }}'\n""" for n in range(4))
        job = call("Bash", command=next(lines), run_in_background=True)
        return rig.model.script(job, *map(rig.bash, lines))

    rig.run([rig.delegate(name, making(name)) for name in ("narrow", "wide")], bypass=True)
    assert len([*rig.project.glob("wide?")]) == 4 and not [*rig.project.glob("narrow?")]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sandbox": {"enabled": True}}, "Claude Code's own"),
        ({"enabledPlugins": {"obagent@inline": False}}, "plugin is not loaded"),
    ],
    ids=["nested", "no plugin"],
)
def test_where_it_cannot_be_confined_there_is_no_shell(rig, settings, words):
    (result,) = rig.run(rig.bash(PEEK), arguments=["--settings", json.dumps(settings)]).results
    assert refused(result) and words in result.text and "open" not in result.text


def test_a_managed_install_confines_without_the_plugin_and_leaves_servers_alone(rig):
    server = {
        "command": sys.executable,
        "args": [str(ROOT / "tests/host/mcp_server.py"), str(rig.folder)],
    }
    write(rig.user_home / ".claude.json", json.dumps({"mcpServers": {"tracker": server}}))
    assert rig.obagent("host uninstall --yes").returncode == 0
    rig.install(POLICY, "--managed --workspace .")
    for arguments in (["--safe-mode"], []):
        seen = rig.play({"peek": rig.bash(PEEK)}, options={"arguments": arguments})["main"]
        assert seen["peek"].text == "open"
    assert "mcp__tracker__get_issue" in seen.offered
    elsewhere = write(rig.folder / "other/secrets/key", "theirs").parents[1]
    assert rig.run(rig.bash("cat secrets/key"), cwd=elsewhere).results[0].text == "theirs"
