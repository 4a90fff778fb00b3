"""One plan in several hosts. Claude Code is here by its folder alone, but in the last test."""

import json
from pathlib import Path

import pytest

from obagent.hosts.adapter import adapters
from support import obagent, policy, write
from support.host import codes, contents, install
from support.rigs.claude_code import ClaudeCodeRig

BOTH = "host: {targets: [dsh, claude-code]}\n"
NO_WRITE = "gates: {no_write: {tools: [write]}}\n"
ACTIVE = "session: {enabled: true}\nentries: {code_review: {selected: true}}\n"


@pytest.fixture
def claude():
    (folder := Path.home() / ".claude").mkdir()
    return folder


def installed():
    return [name for name, adapter in adapters().items() if adapter().state.index.exists()]


def status():
    found = json.loads(obagent("host status --format json").stdout)["hosts"]
    return {host["host"]: [each["code"] for each in host["diagnostics"]] for host in found}


def test_only_targets_that_are_here_get_the_plan():
    install(BOTH)
    assert status() == {"dsh": []}
    (Path.home() / ".claude").mkdir()
    assert status() == {"claude-code": ["not-installed"], "dsh": []}
    install(BOTH)
    assert status() == {"claude-code": [], "dsh": []}


def test_a_host_that_the_plan_was_not_held_to(claude):
    assert codes(obagent(["host", "install", policy(), "--host", "claude-code"])) == [
        "unknown-host"
    ]
    install(BOTH + ACTIVE)
    install(ACTIVE, "--yes")
    assert "obagent host uninstall --host claude-code" in obagent("host status").stderr


def test_a_hosts_own_option_picks_it(claude, home):
    install(BOTH)
    assert obagent(["host", "status", "--host", "claude-code", "--dsh-home", home]).exit_code == 2
    assert obagent(["host", "uninstall", "--yes", "--dsh-home", home]).exit_code == 0
    assert installed() == ["claude-code"]


def test_without_consent_for_one_host_none_is_changed(claude):
    install(BOTH + NO_WRITE, "--host", "dsh")
    assert codes(obagent(["host", "install", policy(BOTH)])) == ["needs-consent"]
    assert contents(claude) == {}


def test_leaving_a_folder_with_no_plan_needs_consent(claude):
    install(BOTH, "--host", "claude-code", "--workspace", ".")
    assert codes(obagent("host uninstall --workspace .")) == ["needs-consent"]
    assert obagent("host uninstall --workspace . --yes").exit_code == 0
    assert "under no plan" in obagent("host status").stdout


def test_a_host_with_no_dock_and_no_active_entry_gets_a_warning(claude):
    assert codes(install(BOTH, "--host", "dsh")) == []
    assert codes(install(BOTH)) == ["no-active-entry"]
    assert codes(install(BOTH + ACTIVE, "--yes")) == []


def test_verify_names_a_host_that_it_has_no_program_for(claude):
    install(BOTH + ACTIVE)
    result = obagent("host verify")
    assert (result.exit_code, codes(result)) == (0, ["host-not-found"])
    assert obagent("host verify --host claude-code").exit_code == 2


def test_a_newcomer_with_no_dsh(folder):
    no_dsh = write(folder / "hidden/deepseek_harness_runtime.py", "raise ImportError").parent
    with ClaudeCodeRig(folder / "rig") as rig:
        path = f"{rig.folder / 'bin'}:/usr/bin:/bin"
        for command in ("init", "compile", "host install", "host status", "host verify"):
            done = rig.obagent(command, env={"PYTHONPATH": str(no_dsh), "PATH": path})
            assert done.returncode == 0, done.stdout + done.stderr
            assert "DSH" not in done.stdout + done.stderr
    assert "targets: [claude-code]" in (rig.project / "policy.yml").read_text()
    assert "Claude Code enforces the plan." in done.stdout and "gates.secret_files" in done.stdout
    assert "could not be tried" not in done.stdout
