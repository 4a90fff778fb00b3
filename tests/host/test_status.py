import json
import re
from contextlib import chdir
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.hosts.dsh.patch_file import PatchFile
from obagent.source.reader import display_name
from support import git, obagent, policy, write
from support.host import append, codes, install, profile

LOOP = "@deepseek-ai/dsh-agent-loop"


def assert_noticed_and_repaired(code):
    result = obagent("host status")
    assert (result.exit_code, {*codes(result)}) == (1, {code})
    assert obagent("host verify").exit_code == 1
    assert "Installed" in install().stdout
    assert obagent("host status").exit_code == 0


def test_nothing_is_installed(home):
    result = obagent("host status")
    assert (result.exit_code, codes(result), home.exists()) == (1, ["not-installed"], False)


def test_a_source_that_has_moved_on(home, folder):
    (folder / "app").mkdir()
    install("", "--workspace", "app")
    policy("# Only a comment.")
    assert obagent("host status").exit_code == 0

    policy("session: {enabled: true}")
    result = obagent("host status")

    assert result.exit_code == 1
    shown = result.output.replace(display_name(home), "HOME").replace(str(folder), "/here")
    assert re.sub(r"(?<=\S)  +", " | ", shown) == snapshot("""\
obagent in DSH, HOME
  the plugin | ok
  the patch rows | ok
  the default plan, built in | ok
  the plan for /here/app, from policy.yml | out of date
This folder is under the default plan, built in.
error[stale-install]: `policy.yml` has changed since it was installed
help: run `obagent host install policy.yml --workspace app`
""")


def test_it_says_which_plan_governs_a_folder_that_moved_and_a_worktree(folder):
    def governing(place):
        with chdir(place):
            (host,) = json.loads(obagent("host status --format json").stdout)["hosts"]
        return host["here"]["workspace"], [found["code"] for found in host["diagnostics"]]

    git("init", "app")
    git("commit", "--allow-empty", "-m", "First", cwd="app")
    git("worktree", "add", "../linked", cwd="app")
    install("", "--workspace", "app")
    own = (str(folder.resolve() / "app"), [])
    assert [governing(place) for place in ("app", "linked", ".")] == [own, own, (None, [])]

    Path("app").rename("moved")
    assert governing("moved") == (None, ["stale-install"])
    Path("app").symlink_to("moved")
    assert governing("moved") == own


@pytest.mark.parametrize("change", [Path.unlink, lambda path: append(path, "gate: {}\n")])
def test_a_source_that_is_gone_or_wrong(change):
    install()
    change(Path("policy.yml"))
    result = obagent("host status")
    assert (result.exit_code, codes(result)) == (1, ["stale-install"])


@pytest.mark.parametrize("change", [Path.unlink, lambda path: append(path, " ")])
@pytest.mark.parametrize("files", ["plans/*.json", "plugin/index.mjs", "plugin/web/client.js"])
def test_a_missing_or_altered_copy(home, files, change):
    install()
    change(next((home / "obagent").glob(files)))
    assert_noticed_and_repaired("damaged-install")


def test_a_plugin_file_of_another_release(home):
    install()
    write(home / "obagent" / "plugin" / "retired.mjs", "")
    assert_noticed_and_repaired("damaged-install")


@pytest.mark.parametrize(
    "row",
    [
        "{id: obagent, disabled: true}",
        "{id: obagent, disabled: !!js process.env.OFF}",
        "{id: obagent, config: {state: /elsewhere}}",
        "{insert: [{id: obagent, name: ./other.mjs}]}",
        "{id: agent-loop, inject: [timer]}",
        "{id: agent-loop, inject: {timer: null}}",
        "{id: agent-loop, inject: null}",
        f"{{insert: [{{id: agent-loop, name: '{LOOP}'}}]}}",
    ],
)
def test_a_later_row_that_undoes_ours(home, row):
    install()
    append(home / "cordis.patch.yml", f"- {row}\n")
    assert row in obagent("host status").stderr
    assert_noticed_and_repaired("not-enforced")


@pytest.mark.parametrize(
    "row",
    [
        "{id: agent-loop, config: {agents: []}}",
        "{id: agent-loop, inject: [timer, obagentPolicy]}",
        "{id: agent-loop, name: another-module, inject: []}",
        "{id: obagent, disabled: false}",
    ],
)
def test_a_later_row_that_leaves_ours_in_force(home, row):
    install()
    append(home / "cordis.patch.yml", f"- {row}\n")
    assert obagent("host status").exit_code == 0


def test_a_changed_row_for_the_web_interface(home):
    install()
    append(home / "cordis.patch.yml", "- insert: [{id: obagent-web, name: ./other.mjs}]\n")
    assert_noticed_and_repaired("damaged-install")


@pytest.mark.parametrize("value", ["true", "!!js process.env.NO_DOCK"])
def test_the_web_interface_may_be_switched_off_and_a_repair_leaves_it_so(home, value):
    install()
    file = home / "cordis.patch.yml"
    append(file, f"- id: obagent-web\n  disabled: {value}\n")
    assert obagent("host status").exit_code == 0

    wish = PatchFile(file).rows[-1]["disabled"]
    append(file, "- {id: obagent, disabled: true}\n")
    assert_noticed_and_repaired("not-enforced")
    assert PatchFile(file).rows[0]["insert"][1]["disabled"] == wish
    obagent("host uninstall --yes")
    assert file.read_text() == "[]\n"


def test_rows_that_are_gone(home):
    install()
    (home / "cordis.patch.yml").unlink()
    assert_noticed_and_repaired("not-enforced")


def test_a_home_that_was_moved(home, monkeypatch):
    install()
    monkeypatch.setenv("DSH_HOME", str(home.rename(home.with_name("moved"))))
    assert_noticed_and_repaired("not-enforced")


def test_what_a_profile_gained_after_the_install(home):
    install()
    profile(home, rows=[{"insert": [{"id": "my-loop", "name": LOOP}]}], bundles=["dsh-ob-agent"])
    result = obagent("host status")
    assert (result.exit_code, codes(result)) == (1, ["conflicting-plugin", "not-enforced"])
