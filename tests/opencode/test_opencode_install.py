import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, write
from support.host import codes
from support.rigs.opencode import SETTINGS

ALLOWING = {"permission": {"bash": "allow"}, "agent": {"build": {"permission": {"*": "allow"}}}}
FILES = {"opencode.json": json.dumps(SETTINGS | ALLOWING), "../elsewhere/.env": "secret\n"}
THEIRS = """\ufeff{\r
\t// Mine\r
\t"plugin": [ ], /* None yet */\r
\t"permission": { "webfetch": "deny", },\r
}"""


@pytest.fixture(autouse=True)
def afresh(rig):
    for folder in (rig.home, rig.settings.parent):
        shutil.rmtree(folder, ignore_errors=True)
    write(rig.own_settings, json.dumps(SETTINGS))
    rig.write_policy("session: {enabled: true}")


@pytest.fixture
def version(rig):
    """Put first on PATH a program that only tells its version, which the real one is slow at."""

    def options(number="1.19.5"):
        write(rig.folder / "other" / "opencode", f"#!/bin/sh\necho {number}").chmod(0o755)
        return {"env": {"PATH": f"{rig.folder / 'other'}:{rig.environment()['PATH']}"}}

    return options


def test_an_old_version_is_refused_and_no_file_of_the_users_changes(rig, version):
    done = rig.obagent("host install", **version("1.18.19"))
    assert done.returncode and "host-too-old" in codes(done) and not rig.settings.exists()
    options = version()
    with ThreadPoolExecutor() as pool:
        installs = pool.map(lambda _: rig.obagent("host install", **options).returncode, "ab")
        assert [*installs] == [0, 0]
    assert len(json.loads(rig.settings.read_text())["plugin"]) == 1
    assert "Already installed" in rig.obagent("host install", **options).stdout
    assert rig.obagent("host uninstall --yes").returncode == 0
    assert not rig.settings.exists() and rig.own_settings.read_text() == json.dumps(SETTINGS)


def test_another_folder_is_left_alone_and_uninstall_restores_every_byte(rig, version):
    write(rig.settings, "").write_bytes(THEIRS.encode())
    assert rig.obagent("host install --workspace .", **version()).returncode == 0
    assert b"// Mine\r\n" in rig.settings.read_bytes()
    elsewhere = rig.folder / "elsewhere"
    calls = {"read": rig.read(elsewhere / ".env"), "shell": rig.bash("echo ran")}
    main = rig.play(calls, options={"cwd": elsewhere})["main"]
    assert "secret" in main["read"].text and "ran" in main["shell"].text
    assert "web_fetch" not in main.offered and "obagent" not in main.text and not rig.logged()
    assert rig.obagent("host uninstall --yes").returncode == 0
    assert rig.settings.read_bytes() == THEIRS.encode()


@pytest.mark.parametrize("damage", ["missing", "broken", "hung"])
def test_without_its_plugin_or_judge_nothing_runs_whatever_the_project_allows(rig, version, damage):
    rig.obagent("host install", **version())
    state = rig.home / "obagent"
    if damage == "missing":
        (state / "plugin" / "index.mjs").unlink()
    elif damage == "broken":
        write(state / "plugin" / "judge.mjs", "export {")
    else:
        write(state / "judge" / "start.py", "import sys; sys.stdin.read()")
    script = rig.run(rig.bash("touch ran"))
    told = script.output + "".join(request.text for request in script.requests)
    assert not (rig.project / "ran").exists() and "obagent host install" in told
    assert "damaged-install" in codes(rig.obagent("host status"))


def test_status_sees_a_missing_lock_or_script_and_install_repairs_them(rig, version):
    rig.obagent("host install", **version())
    rig.settings.write_text(rig.settings.read_text().replace('"deny"', '"allow"', 1))
    (rig.home / "obagent" / "sh").unlink()
    assert {*codes(rig.obagent("host status"))} == {"not-enforced", "damaged-install"}
    rig.obagent("host install", **version())
    assert rig.obagent("host status").returncode == 0
    assert codes(rig.obagent("host status", env={"OPENCODE_PURE": "1"})) == ["not-enforced"]


@pytest.mark.parametrize("file", ["settings", "own_settings"])
def test_settings_that_opencode_cannot_read_are_an_error(rig, version, file):
    rig.obagent("host install", **version())
    path = write(getattr(rig, file), text := '{\n"permission" {}}')
    for command in ("host status", "host install"):
        done = rig.obagent(command, **version())
        assert done.returncode == 1 and f"{path.name}:2" in done.stderr
    assert path.read_text() == text


def test_scan_lists_mcp_tools_and_verify_fails_on_one_that_the_plan_should_know(rig):
    command = [sys.executable, str(ROOT / "tests/host/mcp_server.py"), str(rig.folder)]
    commands = {"tracker": command, "down": ["false"]}
    servers = {name: {"type": "local", "command": argv} for name, argv in commands.items()}
    write(rig.own_settings, json.dumps(SETTINGS | {"mcp": servers}))
    before = len(rig.model.requests)
    scanned = rig.obagent("host scan -o tools.json")
    tools = json.loads((rig.project / "tools.json").read_text())["tools"]
    assert {"mcp__tracker__get_issue", "web_fetch"} <= {*tools} and "webfetch" not in tools
    assert codes(scanned) == ["silent-server"]
    gate = "{capabilities: [network.fetch], appliesTo: main}"
    scout = "{when: Now., persona: You scout., model: [absent/x, scripted/small], selected: true}"
    session = "session: {enabled: true, locked: true}"
    rig.install(f"{session}\ngates: {{offline: {gate}}}\nentries: {{scout: {scout}}}")
    verified = rig.obagent("host verify")
    assert verified.returncode == 1 and "mcp__tracker__get_issue" in verified.stdout
    assert re.search("ok +scout .* scripted/small", verified.stdout)
    assert not [*rig.folder.glob("*_issue")] and len(rig.model.requests) == before


def test_verify_asks_no_real_model_when_no_plugin_loads(rig, version):
    rig.obagent("host install", **version())
    before = len(rig.model.requests)
    done = rig.obagent("host scan -o tools.json", env={"OPENCODE_PURE": "1"})
    assert done.returncode and "loads no plugin" in done.stderr
    assert len(rig.model.requests) == before


def test_a_trial_needs_no_model_of_the_users_own(rig):
    write(rig.project / "opencode.json", '{"model": "needs-a-key/x"}')
    done = rig.obagent("host scan -o tools.json")
    (rig.project / "opencode.json").unlink()
    assert done.returncode == 0, done.stderr
    assert "bash" in json.loads((rig.project / "tools.json").read_text())["tools"]
