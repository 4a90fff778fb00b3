import json
import os
import sys
from pathlib import Path

import pytest
from deepseek_harness_runtime import bundled_runtime_path
from ruamel.yaml import YAML

from support import compiled, errors, obagent, policy, write
from support.host import codes, install, mcp_row, plugin, profile

GATE = "gates: {keep_open: {tools: [mcp__tracker__close_issue]}}\n"


def test_scan_finds_the_hosts_own_tools_whatever_the_plan_hides(home, folder):
    variable = "ctx.systemPrompt.variable('team', () => 'Payments')"
    rows = [mcp_row(folder), mcp_row(folder, "broken", "missing.py")]
    profile(home, rows=[*rows, plugin(home, "team", variable, ["systemPrompt"])])
    install("session: {enabled: true}\nentries: {code_review: {selected: true}}")
    write("dsh-inventory.yml", "# Scanned.\nformat: obagent.inventory/1\ntools: [retired]\n")

    result = obagent("host scan")

    assert (result.exit_code, codes(result)) == (0, ["silent-server"])
    found = YAML().load(Path("dsh-inventory.yml"))
    assert {"bash", "workflow", "mcp__tracker__close_issue"} <= {*found["tools"]}
    assert not {"retired", "git_read", "subagent_code_review"} & {*found["tools"]}
    assert found["promptVariables"] == ["model", "provider", "team"]
    assert Path("dsh-inventory.yml").read_text().startswith("# Scanned.\n")
    assert errors(GATE) == [("unknown-tool", 3)]
    compiled("host: {inventory: dsh-inventory.yml}\n" + GATE)


def test_scan_covers_every_preset_of_web():
    assert obagent("host scan --profile web -o tools.json").exit_code == 0
    found = json.loads(Path("tools.json").read_text())
    assert {"present", "plugin_manager", "run_code"} <= {*found["tools"]}


def test_scan_replaces_no_other_file():
    before = policy().read_bytes()
    result = obagent("host scan -o policy.yml")
    assert (result.exit_code, codes(result)) == (2, ["already-exists"])
    assert Path("policy.yml").read_bytes() == before


def test_an_unknown_profile():
    result = obagent("host scan --profile wbe")
    assert (result.exit_code, codes(result)) == (2, ["dsh-failed"])
    assert "does not exist" in result.stderr


@pytest.fixture
def no_sdk(monkeypatch, tmp_path_factory):
    """A machine without the Python SDK. Returns a folder that is first on PATH."""
    programs = tmp_path_factory.mktemp("bin")
    others = [p for p in os.get_exec_path() if not Path(p, "dsh").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([str(programs), *others]))
    monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", None)
    return programs


def test_a_dsh_on_path_is_enough(no_sdk):
    write(no_sdk / "dsh", f'#!/bin/sh\nexec "{bundled_runtime_path()}" "$@"\n').chmod(0o755)
    assert codes(install()) == []
    assert [obagent(["host", name]).exit_code for name in ("status", "scan", "verify")] == [0] * 3


def test_with_no_dsh_only_scan_and_verify_fail(no_sdk):
    assert codes(install()) == []
    assert obagent("host status").exit_code == 0
    for name in ("scan", "verify"):
        result = obagent(["host", name])
        assert (result.exit_code, codes(result)) == (2, ["dsh-not-found"])


def test_an_old_dsh_is_named(no_sdk):
    write(no_sdk / "dsh", "#!/bin/sh\necho 0.1.0-rc.8\n").chmod(0o755)
    assert codes(install()) == ["dsh-too-old"]
    assert [obagent(["host", name]).exit_code for name in ("status", "verify")] == [1, 2]
