import os
import subprocess

import pytest

from support import git, write
from support.dsh import Dsh, call, refused

POLICY = "entries: {code_review: {selected: true}}\nsession: {enabled: true}"


@pytest.fixture(scope="module")
def dsh(start_shared):
    # Web opens sessions in any folder. Its own view of changes runs plain git there.
    return start_shared(POLICY, profile="web", rows=[{"id": "workspace-changes", "disabled": True}])


def ask(dsh, folder, *queries):
    """What a read-only child, started in `folder`, is told for each query."""
    steps = [call("git_read", **query) for query in queries]
    return dsh.session(cwd=folder).child("subagent_code_review", steps).results


def commit(repository, message, **files):
    for name, text in files.items():
        write(repository / f"{name}.txt", text)
    git("add", "--all", cwd=repository)
    git("commit", "--message", message, cwd=repository)


def repository(path, *flags, **files):
    git("init", *flags, path)
    commit(path, "First", **(files or {"a": "one\n"}))
    return path


STATUS, DIFF, LOG, SHOW = ({"operation": name} for name in ("status", "diff", "log", "show"))


def test_each_operation_prints_what_git_does(dsh, folder):
    origin = repository(folder / "origin", a="one\n", b="one\n")
    repo = folder / "我的 repo"
    git("clone", origin, repo)
    commit(repo, "Second", a="two\n")
    write(repo / "b.txt", "staged\n")
    git("add", "b.txt", cwd=repo)
    write(repo / "a.txt", "unstaged\n")
    write(repo / "新/file.txt", "")
    write(repo / "ignored.txt", "")
    write(repo / ".git/info/exclude", "ignored.txt\n")
    log = "log --format=%H%x09%aI%x09%an%x09%s"
    show = "show --format=fuller"
    cases = {
        "-c core.quotePath=false status --short --branch --untracked-files=all": STATUS,
        "diff": DIFF,
        "diff --cached": DIFF | {"staged": True},
        "diff HEAD~1": DIFF | {"base": "HEAD~1", "head": None},
        "diff origin/main HEAD": DIFF | {"base": "origin/main", "head": "HEAD"},
        "diff HEAD -- b.txt": DIFF | {"base": "HEAD", "path": "b.*"},
        log: LOG,
        f"{log} -1": LOG | {"limit": 1},
        f"{log} origin/main..HEAD": LOG | {"ref": "origin/main..HEAD"},
        f"{log} -- b.txt": LOG | {"path": "b.txt"},
        show: SHOW,
        f"{show} HEAD@{{1}}": SHOW | {"ref": "HEAD@{1}"},
        "show HEAD~1:a.txt": SHOW | {"ref": "HEAD~1:a.txt"},
    }

    results = ask(dsh, repo, *cases.values())

    assert [result.text for result in results] == [git(*c.split(), cwd=repo) for c in cases]
    assert "[ahead 1]" in results[0].text
    assert not [*(dsh.home / "obagent/scratch").iterdir()]


@pytest.mark.parametrize(
    ("file", "text"),
    [(".gitconfig", "[core]\nautocrlf = true\n"), (".config/git/attributes", "* text=auto\n")],
)
def test_line_ends_are_read_as_the_users_git_reads_them(dsh, folder, file, text):
    repo = repository(folder / "repo", a="".join(f"{number}\n" for number in range(20)))
    (repo / "a.txt").write_text("".join(f"{number or 'new'}\r\n" for number in range(20)))

    (without,) = ask(dsh, repo, DIFF)
    setting = write(dsh.user_home / file, text)
    (result,) = ask(dsh, repo, DIFF)
    setting.unlink()

    assert without.text.count("\n-") == 21
    assert result.text.endswith("@@ -1,4 +1,4 @@\n-0\n+new\n 1\n 2\n 3\n")


def test_it_leaves_the_repository_as_it_was(dsh, folder):
    repo = repository(folder / "repo")
    os.utime(repo / "a.txt", (1, 1))  # Git would now refresh the index.
    index = (repo / ".git/index").read_bytes()

    assert [result.text for result in ask(dsh, repo, STATUS, DIFF)] == ["## main\n", "(nothing)"]
    assert (repo / ".git/index").read_bytes() == index
    git("diff", cwd=repo)
    assert (repo / ".git/index").read_bytes() != index


def test_other_shapes_of_repository_work(dsh, folder):
    main = repository(folder / "main")
    git("worktree", "add", "-b", "side", folder / "side", cwd=main)
    commit(folder / "side", "On the side", a="side\n")
    git(
        "-c", "protocol.file.allow=always", "submodule", "add", repository(folder / "lib"), cwd=main
    )
    git("clone", "--depth=1", (folder / "side").as_uri(), folder / "shallow")
    repository(folder / "sha256", "--object-format=sha256")
    git("update-index", "--split-index", cwd=repository(folder / "split"))

    for name in ("side", "main/lib", "shallow", "sha256", "split"):
        status, log = ask(dsh, folder / name, STATUS, LOG)
        assert status.text == git("status", "--short", "--branch", cwd=folder / name)
        assert log.text.split()[0] == git("rev-parse", "HEAD", cwd=folder / name).strip()


def test_wrong_queries_are_refused(dsh, folder):
    repo = repository(folder / "repo")
    write(repo / "a.txt", "x" * 300_000)
    queries = [
        *({}, {"operation": "push"}, STATUS | {"ref": "HEAD"}, DIFF | {"head": "HEAD"}),
        *(DIFF | {"staged": True, "base": "HEAD"}, DIFF | {"base": "--output=made"}),
        *(LOG | {"limit": 0}, LOG | {"limit": 101}, LOG | {"limit": "1"}, LOG | {"ref": "no-such"}),
        *(LOG | {"path": path} for path in ("../x", "a\\..\\..\\x", "/etc", "C:x", " ", "a\0")),
        DIFF,
    ]

    results = ask(dsh, repo, *queries)

    assert [refused(result) for result in results] == [True] * len(queries)
    assert "more than 256 KiB" in results[-1].text and not (repo / "made").exists()
    assert "not in a git repository" in ask(dsh, folder, STATUS)[0].text


def configure(repo, settings):
    for key, value in settings.items():
        git("config", key, value, cwd=repo)


def with_attribute(settings):
    def arm(repo, program):
        write(repo / ".gitattributes", "*.txt filter=x diff=x\n")
        configure(repo, dict.fromkeys(settings, program))

    return arm


def included(repo, program):
    write(repo / "settings", f'[filter "x"]\nclean = {program}\n')
    write(repo / ".git/info/attributes", "* filter=x\n")
    configure(repo, {"include.path": "../settings"})


def worktree_config(repo, program):
    configure(repo, {"extensions.worktreeConfig": "true"})
    git("config", "--worktree", "core.fsmonitor", program, cwd=repo)


def hook(repo, program):
    (repo / ".git/hooks").mkdir(exist_ok=True)
    (repo / ".git/hooks/post-index-change").symlink_to(program)


def signature(repo, program):
    head, _, message = git("cat-file", "commit", "HEAD", cwd=repo).partition("\n\n")
    signed = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"
    file = write(repo.parent / "commit", f"{head}\n{signed}\n\n{message}")
    git(
        "update-ref", "HEAD", git("hash-object", "-tcommit", "-w", file, cwd=repo).strip(), cwd=repo
    )
    configure(repo, {"log.showSignature": "true", "gpg.program": program})


def submodule(repo, program):
    inner = repository(repo / "inner")
    git("add", "inner", cwd=repo)
    configure(repo, {"diff.submodule": "diff", "status.submoduleSummary": "true"})
    with_attribute(["filter.x.clean", "core.fsmonitor"])(inner, program)
    os.utime(inner / "a.txt", (1, 1))


def lazy_fetch(repo, program):
    blob = git("rev-parse", "HEAD:a.txt", cwd=repo).strip()
    (repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    remote = {"url": str(repo.parent), "promisor": "true", "uploadpack": program}
    configure(repo, {f"remote.origin.{key}": value for key, value in remote.items()})


TRAPS = {
    **{
        setting: with_attribute([setting])
        for setting in (
            *("core.fsmonitor", "diff.external", "diff.x.command", "diff.x.textconv"),
            *("filter.x.clean", "filter.x.process"),
        )
    },
    **{
        arm.__name__: arm
        for arm in (included, worktree_config, hook, signature, submodule, lazy_fetch)
    },
}


@pytest.mark.parametrize("trap", TRAPS)
def test_a_repositorys_configuration_runs_no_program(dsh, folder, trap):
    repo = repository(folder / "repo", a="one\n", b="one\n")
    program = write(folder / "program", f"#!/bin/sh\ntouch {folder}/ran\n")
    program.chmod(0o755)
    TRAPS[trap](repo, program)
    write(repo / "a.txt", "two\n")
    os.utime(repo / "b.txt", (1, 1))

    status, *_ = ask(dsh, repo, STATUS, DIFF, LOG, SHOW, DIFF | {"base": "HEAD"})

    assert "M a.txt" in status.text and not (folder / "ran").exists()
    for operation in ("status", "diff", "log", "show"):  # The control: plain git runs it.
        subprocess.run(["git", operation], cwd=repo, capture_output=True)
    assert (folder / "ran").exists()


def test_a_repository_cannot_point_at_other_files(dsh, folder):
    other = repository(folder / "other", a="SECRET\n")
    write(folder / "pointer/.git", f"gitdir: {other}/.git\n")
    (folder / "linked").mkdir()
    (folder / "linked/.git").symlink_to(other / ".git")
    git("clone", "--shared", "--no-checkout", other, folder / "borrower")
    configure(repository(folder / "moved"), {"core.worktree": str(other)})

    for name, operation in {
        "pointer": SHOW,
        "linked": SHOW,
        "borrower": SHOW,
        "moved": DIFF,
    }.items():
        assert "SECRET" in git(operation["operation"], cwd=folder / name)
        assert "SECRET" not in ask(dsh, folder / name, operation)[0].text
    main = dsh.session(cwd=folder / "borrower").run(call("git_read", **SHOW))
    assert "SECRET" in main.results[0].text


def test_diff_does_not_compare_files_outside_the_repository(dsh, folder):
    repo = repository(folder / "repo", **{"sub/a": ""})
    write(folder / "secret", "SECRET\n")
    write(repo / "--", "")
    outside = "sub/../../secret"

    results = ask(
        dsh, repo, DIFF | {"base": outside}, DIFF | {"base": outside, "head": "sub/a.txt"}
    )

    plain = subprocess.run(["git", "diff", outside, "sub/a.txt"], cwd=repo, capture_output=True)
    assert b"SECRET" in plain.stdout
    assert all(refused(result) and "SECRET" not in result.text for result in results)


def test_a_workspace_that_is_part_of_a_repository_shows_only_its_part(dsh, folder):
    repo = repository(folder / "repo", **{"app/a": "OPEN\n", "vault/b": "SECRET\n"})
    commit(repo, "Second", **{"app/a": "OPEN 2\n", "vault/b": "SECRET 2\n"})
    write(repo / "vault/b.txt", "SECRET 3\n")
    blob = git("rev-parse", "HEAD:vault/b.txt", cwd=repo).strip()
    allowed = [SHOW, DIFF | {"base": "HEAD~1..HEAD"}, SHOW | {"ref": "HEAD:app/a.txt"}]
    allowed.append(SHOW | {"ref": "HEAD:./a.txt"})
    wider = [
        *(STATUS, DIFF, SHOW | {"path": ":/vault"}, SHOW | {"ref": "HEAD^{tree}"}),
        *(SHOW | {"ref": ref} for ref in ("HEAD:vault/b.txt", "HEAD:../vault/b.txt", blob)),
        DIFF | {"base": "HEAD~1:vault", "head": "HEAD:vault"},
        DIFF | {"base": "HEAD:app..HEAD:vault"},
    ]

    results = ask(dsh, repo / "app", *allowed, *wider)
    main = dsh.session(cwd=repo / "app").run(call("git_read", **SHOW))

    assert all("OPEN" in result.text for result in results[: len(allowed)])
    assert not any("SECRET" in result.text for result in results)
    assert not any("vault" in result.text for result in results if not result.is_error)
    assert "SECRET" in main.results[0].text


def test_a_link_that_has_replaced_a_folder_does_not_open_its_history(dsh, folder):
    repo = repository(folder / "repo", **{"app/a": "OPEN\n", "vault/a": "SECRET\n"})
    (repo / "vault").rename(folder / "vault")
    (repo / "vault").symlink_to("app")

    (result,) = ask(dsh, repo / "app", SHOW | {"ref": "HEAD:vault/a.txt"})

    assert refused(result) and "SECRET" in git("show", "HEAD:vault/a.txt", cwd=repo)


def test_a_dsh_home_in_the_repository_stays_unread(folder):
    repo = repository(folder / "repo", **{"a": "OPEN\n", ".dsh/key": "SECRET\n"})
    queries = [STATUS, SHOW, SHOW | {"ref": "HEAD:.dsh/key.txt"}, SHOW | {"path": ".dsh"}]
    steps = [call("git_read", **query) for query in queries]

    with Dsh(folder, POLICY, workspace=repo, home=repo / ".dsh") as dsh:
        child = dsh.session().child("subagent_code_review", steps)
        main = dsh.session().run(steps)

    assert all("SECRET" in result.text for result in main.results[1:])
    assert "OPEN" in child.results[1].text and child.results[0].text == "## main\n"
    assert not any("SECRET" in result.text for result in child.results)
