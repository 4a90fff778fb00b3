import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.hosts import install as installing
from obagent.hosts import state
from obagent.pipeline.plans import default_plan
from obagent.source.reader import display_name
from support import compiled, obagent, policy, write
from support.dsh import Dsh, call
from support.host import codes, contents, install, installed_plan, profile

NO_WRITE = "gates: {no_write: {tools: [write]}}\n"
NO_WEB = "gates: {no_write: {tools: [write]}, no_web: {tools: [web_search]}}\n"
SCOUT = "entries: {scout: {when: Scout., persona: %s, modes: [continuable]}}\n"


def test_the_first_install_needs_no_flag_and_no_home(home):
    policy(NO_WRITE)
    result = obagent("host install")
    assert result.exit_code == 0
    assert "no_write" in installed_plan().deny
    assert result.stdout.replace(display_name(home), "HOME") == snapshot("""\
Installed policy.yml as the default plan in HOME.
Restart DSH if it is running. Next: obagent host verify
""")


def test_a_plan_installs_as_its_policy_does(home):
    compiled(NO_WRITE)
    assert obagent("host install policy.plan.json").exit_code == 0
    (copy,) = (home / "obagent" / "plans").iterdir()
    assert copy.read_bytes() == Path("policy.plan.json").read_bytes()


def test_a_wrong_policy_installs_nothing(home):
    policy("gate: {}")
    assert obagent("host install").exit_code == 1
    assert not home.exists()


@pytest.mark.parametrize("variable", ["", "  ", "~/.dsh"])
def test_the_home_is_found_as_dsh_finds_it(monkeypatch, variable):
    monkeypatch.setenv("DSH_HOME", variable)
    install()
    assert (Path.home() / ".dsh" / "cordis.patch.yml").exists()
    install("", "--dsh-home", "other")
    assert Path("other/cordis.patch.yml").exists()


def test_real_dsh_enforces_each_folders_plan_until_the_uninstall(folder):
    home = folder / "DSH 的家"
    strict = folder / "strict 项目"
    (strict / "deep").mkdir(parents=True)
    write(home / "cordis.patch.yml", "# Mine.\n[]\n")
    install("gates: {no_web: {tools: [web_search]}}", "--dsh-home", home)
    install(NO_WEB, "--dsh-home", home, "--workspace", strict, path="strict.yml")

    def writes(workspace):
        with Dsh(folder, home=home, workspace=workspace) as dsh:
            main = dsh.session().run(call("write", file_path="a.txt", content="a"))
        return "web_search" in main.tools, (workspace / "a.txt").exists()

    assert writes(folder / "strict 项目 2") == (False, True)
    assert writes(strict / "deep") == (False, False)
    assert obagent(["host", "uninstall", "--yes", "--dsh-home", home]).exit_code == 0
    assert writes(strict / "deep") == (True, True)


def test_real_dsh_does_not_start_without_the_plugin(folder, home):
    install()
    (home / "obagent" / "plugin" / "index.mjs").unlink()
    with Dsh(folder, home=home, profile="headless") as dsh:
        assert "obagent host install" in dsh.session().run().error
        assert dsh.model.requests == []
        install()
        assert dsh.session().run().error is None


def test_the_diff_is_shown_and_only_widening_needs_yes(home):
    install()
    assert "`write`" in install(NO_WRITE).stdout
    before = contents(home)
    policy()

    refused = obagent("host install")

    assert (refused.exit_code, codes(refused)) == (1, ["needs-consent"])
    assert refused.stdout == snapshot("""\
Wider
  + `main`, `general` and DSH's own children can now call `write`
      because the gate `no_write` is removed

This widens the policy: 1 change (1 widen).

Existing children of `general` can no longer resume.

""")
    assert contents(home) == before
    install("", "--yes")
    assert installed_plan() == default_plan()
    assert len([*(home / "obagent" / "plans").iterdir()]) == 1


def test_install_lists_the_children_that_can_no_longer_resume():
    install(SCOUT % "Look.")
    assert "resume" not in install(SCOUT % "Look." + "authoring: {maxEntries: 1}", "--yes").stdout
    assert "of `scout` can no longer resume" in install(SCOUT % "Listen.", "--yes").stdout


def test_a_workspace_is_compared_with_the_plan_that_governed_it(folder):
    (folder / "a" / "b").mkdir(parents=True)
    install(NO_WRITE, "--workspace", "a")
    assert installed_plan() == default_plan()

    inner = obagent(["host", "install", policy("", "loose.yml"), "--workspace", "a/b"])

    assert codes(inner) == ["needs-consent"]
    install("", "--workspace", ".", path="loose.yml")  # Only the built-in defaults governed it.
    install("", path="loose.yml")
    assert "no_write" in installed_plan(folder / "a" / "b").deny


def test_a_workspace_is_known_by_its_real_path(folder):
    (folder / "real").mkdir()
    (folder / "link").symlink_to("real")
    install(NO_WRITE, "--workspace", "link")
    assert "no_write" in installed_plan(folder / "real").deny


def test_a_workspace_plan_can_be_removed_even_after_its_folder(folder):
    (folder / "a").mkdir()
    install(NO_WRITE, "--workspace", "a")
    (folder / "a").rmdir()

    assert codes(obagent("host uninstall --workspace b")) == ["not-installed"]
    assert codes(obagent("host uninstall --workspace a")) == ["needs-consent"]
    assert obagent("host uninstall --workspace a --yes").exit_code == 0
    assert installed_plan(folder / "a") == default_plan()


def test_moving_the_project_root_needs_yes_even_for_the_same_plan(folder):
    (folder / "src").mkdir()
    install("gates: {keys: {read: [./src/keys/], sandbox: false}}", "--workspace", ".")

    assert "project root" in obagent("host install --workspace src").stderr
    assert obagent("host install --workspace src --yes").exit_code == 0
    assert codes(obagent("host uninstall --workspace src")) == ["needs-consent"]
    assert obagent("host install --workspace .").exit_code == 0


def test_a_folder_that_moved_and_left_a_link_has_one_plan(folder):
    (folder / "old").mkdir()
    install(NO_WRITE, "--workspace", "old")
    (folder / "old").rename("new")
    (folder / "old").symlink_to("new")

    assert codes(obagent(["host", "install", policy(), "--workspace", "new"])) == ["needs-consent"]
    assert obagent("host uninstall --workspace old --yes").exit_code == 0
    assert installed_plan(folder / "new") == default_plan()


def test_uninstall_warns_and_asks(home):
    assert "not installed" in obagent("host uninstall").stdout
    install()
    entry = write(home / "obagent" / "authored" / "entry.json", "{}")
    before = contents(home)

    for answer in ("n\n", ""):
        declined = obagent("host uninstall", input=answer)
        assert (declined.exit_code, contents(home)) == (1, before)
        assert "lose their limits" in declined.stdout

    assert obagent("host uninstall", input="y\n").exit_code == 0
    assert {*contents(home)} == {"cordis.patch.yml", entry.relative_to(home).as_posix()}


@pytest.mark.parametrize(
    ("package", "id"), [("dsh-ob-agent", "dsh-ob-agent"), ("dsh-rolehub-bridge", "rolehub-bridge")]
)
def test_install_refuses_while_a_predecessor_is_enabled(home, package, id):
    policy()
    for setup in ({"bundles": [package]}, {"rows": [{"insert": [{"id": id, "name": package}]}]}):
        profile(home, "web", **setup)
        result = obagent("host install")
        assert (result.exit_code, codes(result)) == (1, ["conflicting-plugin"])
        assert "obagent import --dsh-home" in result.stderr
        assert not (home / "cordis.patch.yml").exists()

    profile(home, "web", [{"id": id, "disabled": True}], [package])
    install()


def test_install_warns_that_it_overrides_a_profiles_inject(home):
    profile(home, rows=[{"id": "agent-loop", "inject": ["timer"]}])
    assert codes(install()) == ["overridden-inject"]


def test_an_unreadable_index_needs_yes_and_a_newer_one_is_kept(home):
    install()
    index = home / "obagent" / "installed.json"
    index.write_text("{")
    assert codes(obagent("host install")) == ["needs-consent"]
    install("", "--yes")

    index.write_text('{"format": "obagent.installed/2"}')
    assert codes(obagent("host install --yes")) == ["unknown-format"]
    assert obagent("host uninstall --yes").exit_code == 0


@pytest.mark.parametrize("lost", ["obagent/installed.json", "obagent", "both"])
def test_a_lost_index_needs_yes_as_other_plans_go_with_it(home, folder, lost):
    for name in "ab":
        (folder / name).mkdir()
    install(NO_WRITE, "--workspace", "a")
    if lost == "obagent":
        shutil.rmtree(home / lost)
    else:
        (home / "obagent/installed.json").unlink()
    if lost == "both":
        (home / "cordis.patch.yml").unlink()
    before = contents(home)

    assert codes(obagent(["host", "install", policy(), "--workspace", "b"])) == ["needs-consent"]
    assert obagent("host status").exit_code == 1
    assert contents(home) == before
    install("", "--workspace", "b", "--yes")
    assert obagent("host status").exit_code == 0


def test_the_audit_log_stays_as_it_was_last_set():
    def audit():
        return json.loads(obagent("host status --format json").stdout)["hosts"][0]["audit"]

    for flags, expected in ([], True), (["--no-audit"], False), ([], False), (["--audit"], True):
        install("", *flags)
        assert audit() is expected


def test_an_install_that_is_interrupted_at_any_write_leaves_the_old_plan(home, monkeypatch):
    real, allowed = state.write_atomically, [0]

    def interrupted(path, data):
        allowed[0] -= "plugin" not in path.parts or path.name == "index.mjs"  # One for all.
        if allowed[0] < 0:
            raise KeyboardInterrupt
        return real(path, data)

    def install_step_by_step(body, check):
        policy(body)
        with monkeypatch.context() as patched:
            for module in (state, installing):
                patched.setattr(module, "write_atomically", interrupted)
            for writes in range(100):
                allowed[0] = writes
                if obagent("host install --yes").exit_code == 0:
                    return writes
                check()
        raise AssertionError("the install never went through")

    def dsh_is_untouched():
        assert not (home / "cordis.patch.yml").exists()

    def old_plan_holds():
        assert "no_web" not in installed_plan().deny
        assert codes(obagent("host status")) == ["stale-install"]

    assert install_step_by_step(NO_WRITE, dsh_is_untouched) > 3
    assert install_step_by_step(NO_WEB, old_plan_holds) > 2
    assert obagent("host status").exit_code == 0


def test_installs_at_the_same_time_all_count(home, folder):
    compiled()
    command = [Path(sys.executable).with_name("obagent"), "host", "install", "policy.plan.json"]
    folders = [folder / str(number) for number in range(4)]
    for path in folders:
        path.mkdir()
    running = [subprocess.Popen([*command, "--workspace", path]) for path in folders]

    assert [process.wait() for process in running] == [0] * 4
    index = json.loads((home / "obagent" / "installed.json").read_text())
    assert {*index["workspaces"]} == {str(path.resolve()) for path in folders}
    assert (home / "cordis.patch.yml").read_text().count("obagentPolicy") == 1


def test_a_long_prompt_does_not_bury_what_needs_consent(home):
    install(NO_WRITE)
    write("long.md", "A line.\n" * 200)
    policy(SCOUT % "{file: long.md}")
    result = obagent("host install")
    assert codes(result) == ["needs-consent"]
    assert "lines, which `obagent diff` shows" in result.stdout
    assert "A line." not in result.stdout and "{+Scout.+}" in result.stdout
