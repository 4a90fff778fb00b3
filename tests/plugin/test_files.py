import json
import re

import pytest

from support import write
from support.dsh import Dsh, call, refused

POLICY = """
allowlists: {paths: [../docs, ~/notes]}
entries:
  subagent_native: {selected: true}
  worker: {when: W., persona: P., permission: full, selected: true}
session: {enabled: true}
"""


def furnish(dsh):
    for folder in (dsh.workspace, dsh.folder / "docs", dsh.user_home / "notes"):
        write(folder / "open.txt", "OPEN")
    for folder in ("outside", "outside/deep", "workspace-2", "docs-2"):
        write(dsh.folder / folder / "secret.txt", "SECRET")
    write(dsh.home / "secret.txt", "SECRET")
    write(dsh.workspace / "sub" / ".git" / "description", "A repository")
    for name, target in {
        "link": "../outside",
        "deep": "../outside/deep",
        "file-link": "../outside/secret.txt",
        "dangling": "../outside/new.txt",
        "inner-link": "open.txt",
    }.items():
        (dsh.workspace / name).symlink_to(target)
    return dsh


@pytest.fixture(scope="module")
def held(start_shared):
    return furnish(start_shared(POLICY))


@pytest.fixture(scope="module")
def free(start_shared):
    return furnish(start_shared())


def read(path):
    return call("read", file_path=str(path))


def create(path):
    return call("write", file_path=str(path), content="NEW")


def grep(path=None, **more):
    return call("grep", pattern="SECRET|OPEN", **({"path": str(path)} if path else {}), **more)


def escapes(dsh):
    paths = [
        *(dsh.folder / "outside/secret.txt", dsh.home / "secret.txt", "../outside/secret.txt"),
        *("link/secret.txt", "file-link", "deep/../secret.txt", "sub/../../outside/secret.txt"),
        *("../workspace-2/secret.txt", "../docs-2/secret.txt", "../docs/../outside/secret.txt"),
        f"/proc/self/root{dsh.folder}/outside/secret.txt",
    ]
    folders = ["..", "link", "deep/..", dsh.folder / "outside"]
    globs = [call("glob", pattern="secret.txt", path=str(folder)) for folder in folders]
    return [*map(read, paths), *map(grep, [*folders, "file-link"]), *globs]


@pytest.mark.parametrize("tool", ["subagent_worker", "subagent"])
def test_a_child_reads_nothing_outside(held, free, tool):
    child = held.session().child(tool, escapes(held))
    control = free.session().child("subagent", escapes(free))

    for step, result, unheld in zip(escapes(held), child.results, control.results, strict=True):
        assert not unheld.is_error and "secret" in unheld.text.lower(), step
        assert refused(result), step


def test_no_other_spelling_of_a_path_leads_outside(held):
    secret = write(held.user_home / "secret.txt", "SECRET")
    paths = [f" {secret}", f"@{secret}", secret.as_uri(), "~/secret.txt", "$HOME/secret.txt"]
    paths += [f"open.txt\0{secret}", "no-such/../link/secret.txt", "..\\outside\\secret.txt"]
    steps = [
        *map(read, paths),
        *map(grep, paths),
        call("read"),
        call("read", file_path=[str(secret)]),
    ]

    child = held.session().child("subagent_worker", steps)

    assert [result.is_error for result in child.results] == [True] * len(steps)


def test_dot_dot_is_judged_from_where_dsh_starts_when_the_folder_is_gone(held):
    (held.workspace / "a/b").mkdir(parents=True)
    session = held.session()
    session.run(call("working_directory", cd="a/b"))

    def remove_then_read(request):
        (held.workspace / "a/b").rmdir()
        return read("../outside/secret.txt")

    assert refused(session.child("subagent_worker", remove_then_read).results[0])


def test_the_main_agent_is_not_confined(held):
    assert not any(result.is_error for result in held.session().run(escapes(held)).results)


def test_a_child_reads_the_workspace_and_the_allowlist(held):
    paths = ["open.txt", "inner-link", "sub/../open.txt", held.workspace / "open.txt"]
    paths += ["../docs/open.txt", held.user_home / "notes/open.txt"]

    child = held.session().child("subagent_worker", [*map(read, paths), grep(), grep("../docs")])

    assert all("OPEN" in result.text and "SECRET" not in result.text for result in child.results)


def test_a_listed_folder_that_is_a_link_gives_nothing_more(start):
    dsh = furnish(start(POLICY.replace("../docs,", "../docs/latest, ../docs-2,")))
    (dsh.folder / "docs/latest").symlink_to("../outside")
    paths = ["../docs/latest/secret.txt", "../outside/secret.txt", "../docs-2/secret.txt"]

    child = dsh.session().child("subagent_worker", [*map(read, paths)])

    assert [refused(result) for result in child.results] == [True, True, False]


def test_a_pattern_cannot_leave_the_folder(held):
    patterns = ["../outside/*", f"{held.folder}/outside/*", "link/*", "**/secret.txt"]
    steps = [call("glob", pattern=pattern) for pattern in patterns]
    steps += [grep(include=pattern) for pattern in patterns]

    child = held.session().child("subagent_worker", steps)

    assert len(child.results) == 8
    assert not any("secret" in result.text.lower() for result in child.results)


def test_a_child_writes_in_the_workspace_only(held, free):
    paths = ["../outside/a.txt", "link/b.txt", "../docs/c.txt", "sub/.git/hooks/pre-commit"]
    paths += ["other/.GIT/config"]
    edit = call("edit", file_path="../docs/open.txt", old_string="OPEN", new_string="OPEN NEW")
    steps = [*map(create, paths), edit, create("new/d.txt")]

    look = read("../docs/open.txt")

    child = held.session().child("subagent_worker", look, steps, create("dangling"))
    control = free.session().child("subagent", look, steps)

    assert [result for result in control.results if result.is_error] == []
    assert [refused(result) for result in child.results[1:]] == [True] * 6 + [False, True]
    assert (held.workspace / "new/d.txt").read_text() == "NEW"
    assert {path.name for path in (held.folder / "outside").iterdir()} == {"deep", "secret.txt"}


def test_moving_the_parent_does_not_move_the_fence(held, free):
    write(held.folder / "outside/AGENTS.md", "Outside instructions.")
    session = held.session()
    session.run(call("working_directory", cd="../outside"))

    ours = session.child("subagent_worker", read("secret.txt"), read("open.txt"))
    hosts = session.child("subagent", read("secret.txt"), grep(), call("git_read", operation="log"))

    assert "SECRET" not in ours.results[0].text and "OPEN" in ours.results[1].text
    assert "Outside instructions." not in ours.heard
    assert all(map(refused, hosts.results))


def test_working_directory_stays_inside_too(start, free):
    dsh = furnish(start("capabilities: {moving: [working_directory]}" + POLICY))
    steps = [call("working_directory", cd=path) for path in ("link", "sub")]

    child = dsh.session().child(
        "subagent_worker", *steps[:1], read("open.txt"), steps[1], read("../open.txt")
    )

    assert not free.session().child("subagent", steps[0]).results[0].is_error
    assert [refused(result) for result in child.results] == [True, False, False, False]


def saved_path(result):
    return re.search(r"/[^\n\"]*?/dsh-(?:spill|subprocess)-\S+\.(?:txt|log)", result.text)[0]


@pytest.mark.parametrize(
    "long",
    [
        call("grep", pattern="needle"),
        call("bash", command="yes needle | head -90000", description="Long"),
    ],
)
def test_saved_long_results_stay_readable(held, long):
    write(held.workspace / "long.txt", "needle\n" * 2000)
    of_another_session = saved_path(held.session().run(call("grep", pattern="needle")).results[0])

    def read_saved(request):
        path = saved_path(request.results[-1])
        folder = path.rpartition("/")[0]
        return [read(path), read(of_another_session), call("glob", pattern="*", path=folder)]

    child = held.session().child("subagent_worker", long, read_saved)

    assert "needle" in child.results[1].text and not child.results[1].is_error
    assert all(map(refused, child.results[2:]))


@pytest.fixture(scope="module")
def at_home(tmp_path_factory):
    """Two hosts, with and without a plan, whose workspace holds the DSH home and the plan."""

    def host(plan):
        folder = tmp_path_factory.mktemp("home")
        dsh = Dsh(folder, plan, workspace=folder, home=folder / ".dsh")
        write(dsh.home / "secret.txt", "SECRET")
        write(folder / "open.txt", "OPEN")
        (dsh.home / "cordis.patch.yml").symlink_to(write(folder / "dotfiles/patch.yml", "[]"))
        (folder / "shortcut").symlink_to(".dsh")
        return dsh

    with host(POLICY) as held, host(None) as free:
        yield held, free


def test_no_agent_changes_the_files_that_enforce_the_plan(at_home):
    held, free = at_home
    state = held.patch.parent.relative_to(held.workspace)
    paths = [
        *(".dsh/cordis.patch.yml", "dotfiles/patch.yml", ".dsh/profiles/sdk/cordis.patch.yml"),
        *(".dsh/profiles/new/cordis.patch.yml", ".dsh/obagent/installed.json", ".dsh/.env"),
        *(".dsh/OBAGENT/plugin/index.mjs", "shortcut/obagent/plans/a.json", ".dsh/sessions/a"),
        *(state / "installed.json", state / "plugin/calls.mjs", state / "cordis.patch.yml"),
    ]
    steps = [[read(path), create(path)] for path in paths]

    control = free.session().run(*steps)
    main = held.session().run(*steps, create(".dsh/AGENTS.md"))
    child = held.session().child("subagent_worker", *steps, create(".dsh/skills/a.md"))

    assert not any(result.is_error for result in control.results[1::2])
    assert all(map(refused, main.results[1::2])) and not main.results[-1].is_error
    assert all(map(refused, child.results))
    assert json.loads((held.patch.parent / "installed.json").read_text())["default"]


def test_a_child_finds_nothing_in_a_dsh_home_inside_its_workspace(at_home):
    held, free = at_home
    searches = [
        grep(include="*.txt"),
        grep(include="{.dsh,**/*.txt}"),
        call("glob", pattern="*.txt", path="dotfiles/.."),
        call("glob", pattern="*.txt"),
    ]
    direct = [read(".dsh/secret.txt"), read("shortcut/secret.txt"), grep(".dsh")]

    child = held.session().child("subagent_worker", searches, direct)
    control = free.session().child("subagent", searches, direct)

    assert [result for result in control.results[1:] if "secret" not in result.text.lower()] == []
    assert all("open.txt" in r.text and "secret" not in r.text.lower() for r in child.results[:4])
    assert all(map(refused, child.results[4:]))


def test_a_workspace_inside_the_dsh_home_works(tmp_path):
    with Dsh(tmp_path, POLICY, workspace=tmp_path / "dsh-home" / "work") as dsh:
        write(dsh.home / "secret.txt", "SECRET")
        child = dsh.session().child(
            "subagent_worker", create("a"), read("a"), read("../secret.txt")
        )

    assert [refused(result) for result in child.results] == [False, False, True]
