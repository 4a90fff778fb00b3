"""Rules on files, commands and sites, in each real host. None of them needs a sandbox."""

import shutil

import pytest

from support import git
from support.rigs import refused

FILES = {
    "a.txt": "needle in the open\n",
    ".env": "needle in the environment\n",
    "secrets/prod.txt": "needle in a secret\n",
    "docs/index.md": "",
    "src/app.py": "",
}
POLICY = """
session: {enabled: true}
gates:
  keys: {read: [./secrets/], sandbox: false}
  pipelines: {write: [.github/workflows/], sandbox: false}
  wiping: {run: [git clean], message: Ask a person.}
  pushing: {action: ask, run: [git push]}
  web: {fetch: ["*"], except: [docs.test], sandbox: false}
entries:
  docs:
    when: Call it.
    persona: You write.
    capabilities: [filesystem.read, filesystem.write]
    only: {write: [docs/]}
    selected: true
  lister:
    when: Call it.
    persona: You list.
    capabilities: [filesystem.read, shell.execute]
    only: {run: [ls]}
    selected: true
"""


@pytest.fixture(scope="module")
def seen(rig):
    rig.install(POLICY)
    here = rig.project
    (here / "link").symlink_to("secrets/prod.txt")
    git("add", "-A", cwd=here)
    git("commit", "-qm", "Start", cwd=here)
    return rig.play(
        main={
            "open": rig.read(here / "a.txt"),
            "secret": rig.read(here / "secrets/prod.txt"),
            "link": rig.read(here / "link"),
            "env": rig.read(here / ".env"),
            "cat": rig.bash("cat secrets/prod.txt"),
            "write": rig.write(here / "new.txt"),
            "pipeline": rig.write(here / ".github/workflows/ci.yml"),
            "status": rig.bash("git status --short"),
            "clean": rig.bash("true && git -C . clean -fd"),
            "push": rig.bash("touch pushed; git push"),
            "site": rig.fetch("https://other.test/"),
            "install": rig.bash("obagent host install --yes policy.yml"),
            "uninstall": rig.bash("env obagent host uninstall --yes"),
            "settings": rig.bash(f"echo > {rig.settings}"),
        },
        docs={
            "grep": rig.grep("needle"),
            "glob": rig.glob("**/*.txt"),
            "docs": rig.write(here / "docs/new.md"),
            "source": rig.write(here / "src/new.py"),
        },
        lister={"listed": rig.bash("ls"), "other": rig.bash("ls; touch by-lister")},
    )


def test_a_closed_file_cannot_be_read_by_any_name(seen):
    main = seen["main"]
    assert "needle in the open" in main["open"].text
    assert all(refused(main[name]) for name in ("secret", "link", "env", "cat"))
    assert "keys" in main["secret"].text


def test_searches_leave_closed_files_out(seen):
    found, listed = seen["docs"]["grep"].text, seen["docs"]["glob"].text
    assert "needle in the open" in found and found.count("needle") == 1
    assert "a.txt" in listed and "prod.txt" not in listed + found


def test_writes_keep_to_gates_and_to_only(rig, seen):
    assert (rig.project / "new.txt").exists() and (rig.project / "docs/new.md").exists()
    assert refused(seen["main"]["pipeline"]) and not (rig.project / ".github").exists()
    assert refused(seen["docs"]["source"]) and not (rig.project / "src/new.py").exists()


def test_commands_keep_to_gates_and_to_only(rig, seen):
    main, lister = seen["main"], seen["lister"]
    assert "new.txt" in main["status"].text and "a.txt" in lister["listed"].text
    assert refused(main["clean"]) and "Ask a person." in main["clean"].text
    assert main["push"].is_error and not (rig.project / "pushed").exists()
    assert refused(lister["other"]) and not (rig.project / "by-lister").exists()


def test_a_closed_site_is_refused(seen):
    assert seen["main"]["site"].is_error


def test_an_agent_cannot_take_the_plan_away(seen):
    assert all(refused(seen["main"][name]) for name in ("install", "uninstall", "settings"))


def test_each_call_is_logged_once_with_its_agent_and_rule(rig, seen):
    calls = rig.logged()
    assert {call["host"] for call in calls} == {rig.name}
    rows = [(call["agent"], call["verb"], call["target"], call["verdict"]) for call in calls]
    for row in [
        ("main", "read", "a.txt", "allow"),
        ("main", "read", ".env", "deny"),
        ("docs", "write", "src/new.py", "deny"),
        ("lister", "run", "ls", "allow"),
    ]:
        assert rows.count(row) == 1
    assert [call["rules"] for call in calls if "push" in (call["target"] or "")] == [
        ["gates.pushing"]
    ]


@pytest.mark.parametrize("place", ["subfolder", "worktree", "bypass"])
def test_the_plan_holds_elsewhere_and_in_bypass_mode(rig, seen, place):
    root, options = rig.project, {"bypass": True}
    if place == "subfolder":
        options = {"cwd": root / "src"}
    elif place == "worktree":
        git("worktree", "add", "-q", root := rig.folder / "linked", cwd=rig.project)
        options = {"cwd": root}
    calls = {
        "open": rig.read(root / "a.txt"),
        "secret": rig.read(root / "secrets/prod.txt"),
        "clean": rig.bash("git clean -n"),
        "push": rig.bash(f"touch {root}/pushed; git push"),
    }
    again = rig.play(calls, options=options, lister={"other": rig.bash("pwd")})
    main = again["main"]
    assert "needle in the open" in main["open"].text and refused(again["lister"]["other"])
    assert refused(main["secret"]) and refused(main["clean"]) and not (root / "pushed").exists()


@pytest.mark.parametrize("damage", ["missing", "empty", "crashing", "altered plan"])
def test_nothing_runs_while_the_install_is_damaged(rig, seen, damage):
    state, kept = rig.home / "obagent", rig.folder / "kept"
    shutil.copytree(state, kept, ignore=shutil.ignore_patterns("run"))
    try:
        if damage == "missing":
            shutil.rmtree(state / "judge")
        elif damage == "altered plan":
            for plan in state.glob("plans/*.json"):
                plan.write_bytes(plan.read_bytes() + b" ")
        else:
            (state / "judge" / "start.py").write_text("1 / 0" if damage == "crashing" else "")
        script = rig.run(rig.bash("touch ran"))
    finally:
        shutil.rmtree(state)
        kept.rename(state)
    told = script.output + "".join(result.text for r in script.requests for result in r.results)
    assert not (rig.project / "ran").exists() and "obagent host install" in told
