"""Where git and hidden or protected files meet, in the real DSH."""

from types import SimpleNamespace

import pytest

from obagent.guard.sandbox.checks import cost_of_history
from obagent.judge.rules import Rules
from support import git, write
from support.confined import FREE, USERS, Confined, project, succeeded

POLICY = f"""{FREE}
gates:
  keys: {{read: ["*.key"], appliesTo: main}}
  pipelines: {{write: [.github/workflows/], appliesTo: main}}
"""
CI = ".github/workflows/ci.yml"
SHOW = {"show": "git log -p --all --reflog | grep s3cr3t || git show :old.key"}


@pytest.fixture(scope="module", params=USERS)
def seen(request, tmp_path_factory):
    dsh = Confined(tmp_path_factory.mktemp("git"), POLICY, request.param)
    root = dsh.workspace
    project(root, {CI: "old", "a.txt": "old"})
    git("checkout", "-qb", "newer", cwd=root)
    write(root / CI, "new")
    git("commit", "-qam", "Change the workflow", cwd=root)
    git("checkout", "-q", "main", cwd=root)
    switch = {"there": "git checkout -q newer", "look": f"cat {CI}", "back": "git checkout -q main"}
    plant = {"plant": "echo ../elsewhere > .git/commondir", "look": "cat .git/commondir"}
    with dsh:
        fresh, stale = dsh.run(switch, "free"), dsh.run(switch)
        git("checkout", "-qf", "main", cwd=root)
        write(root / CI, "a person's edit")
        staged = dsh.run({"add": "git add -A", "reset": "git commit -qm Edit"})
        planted = dsh.run(plant), dsh.run(plant, "free")
        (root / ".git/commondir").unlink()

        write(root / "old.key", "s3cr3t")
        states = {"untracked": dsh.run({"show": "git status"})}
        git("add", "old.key", cwd=root)
        states["index"] = dsh.run(SHOW)
        git("checkout", "-qb", "side", cwd=root)
        git("commit", "-qm", "Add a key", cwd=root)
        git("checkout", "-q", "main", cwd=root)
        states["another branch"] = dsh.run(SHOW)
        named = cost_of_history(Rules(dsh.plan, "main").sandboxed, str(root))
        git("branch", "-qD", "side", cwd=root)
        states["reflog"] = dsh.run(SHOW)
        free = dsh.run(SHOW, "free")
        git("reflog", "expire", "--expire=now", "--all", cwd=root)
        states["gone"] = dsh.run({"show": "git status"})
    return SimpleNamespace(**locals())


def test_a_checkout_that_leaves_a_file_stale_is_told_at_once(seen):
    assert seen.fresh["look"].strip() == "new" and "obagent" not in seen.fresh["there"]
    assert seen.stale["look"].strip() == "old"
    assert f"obagent: git could not update `{CI}`" in seen.stale["there"]


def test_staging_what_a_person_changed_is_no_alarm(seen):
    assert all(succeeded(text) and "obagent" not in text for text in seen.staged.values())


def test_gits_settings_cannot_be_moved_elsewhere(seen):
    confined, free = seen.planted
    assert "elsewhere" in free["look"] and "No such file" in confined["look"]
    assert "could make git run a program" in confined["plant"]


@pytest.mark.parametrize("place", ["index", "another branch", "reflog"])
def test_a_hidden_file_that_git_has_costs_the_shell_its_git(seen, place):
    assert "s3cr3t" in seen.free["show"]
    told = seen.states[place]["show"]
    assert "s3cr3t" not in told
    assert "this shell has no `.git`, since its index or history has `old.key`" in told


@pytest.mark.parametrize("state", ["untracked", "gone"])
def test_one_that_it_lacks_does_not(seen, state):
    assert "On branch main" in seen.states[state]["show"]


def test_status_can_name_the_files(seen):
    assert seen.named == {str(seen.root): ["old.key"]}
