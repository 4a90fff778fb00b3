"""What stands at a missing path is in the way of no other program."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from obagent.guard.sandbox.sandboxes import Sandboxes
from obagent.guard.sandbox.shell import Shell
from obagent.judge.bounds import Bound
from support import git, write
from support.confined import project, tree
from support.dsh import wait_until

PIPELINES = Bound("gates.pipelines", "deny", "write", (".github/workflows/",), (), True)
KEYS = Bound("gates.keys", "deny", "read", ("secrets/",), ("secrets/open/",), True)
ONLY = Bound("entries.tester.only.write", "deny", "write", None, (".coverage", "out/"), True)
SETTINGS = ["opencode.json", ".claude/settings.local.json"]
WAIT = "mkdir -p out; touch out/started; until test -e out/go; do sleep 0.02; done"


@pytest.fixture
def start(folder):
    root = folder.resolve()
    project(root, {"app.py": "print(1)\n", ".gitignore": "out/\n"})
    write(root / ".git/info/exclude", "# mine\nno-final-newline")
    protected = tuple(str(root / name) for name in SETTINGS)

    def start(line, *bounds):
        places = {"project": str(root), "home": "/", "writable": (str(root),)}
        shell = Shell(key="k", agent="main", bounds=bounds, protected=protected, **places)
        argv = sandboxes.confine(shell, ["bash", "-ec", line])
        return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    with closing(Sandboxes()) as sandboxes:
        yield start


def run(command):
    output = command.communicate()[0]
    assert command.returncode == 0, output
    return output


@pytest.mark.parametrize(("bound", "files"), [(PIPELINES, SETTINGS), (ONLY, [".coverage"])])
@pytest.mark.parametrize("killed", [False, True])
def test_a_file_stands_for_a_file_and_git_never_shows_it(folder, start, bound, files, killed):
    """OpenCode would not start with a folder for its settings, and Claude Code would complain."""
    command = start(WAIT, bound)
    wait_until((folder / "out/started").exists)
    run(start("true", bound))

    assert [(folder / name).read_text() for name in files] == [""] * len(files)
    assert git("status", "--short") == ""

    os.kill(command.pid, signal.SIGKILL) if killed else (folder / "out/go").touch()
    command.communicate()
    wait_until(lambda: (folder / ".git/info/exclude").read_text() == "# mine\nno-final-newline")
    assert not any((folder / name).exists() for name in files)


def test_settings_that_a_person_saves_meanwhile_stay_and_show_in_git(folder, start):
    command = start(f"{WAIT}; ! echo theirs > opencode.json", PIPELINES)
    wait_until((folder / "out/started").exists)

    (folder / "opencode.json").write_text("{}")
    (folder / "out/go").touch()
    run(command)

    assert (folder / "opencode.json").read_text() == "{}"
    assert git("status", "--short") == "?? opencode.json\n"


def test_git_cleans_and_stashes_past_what_is_hidden_or_held(folder, start):
    write(folder / "app/secrets/token", "s3cr3t")
    before = tree(folder)

    run(start("touch a; git stash -u; git stash pop; git clean -fd", PIPELINES, KEYS))
    assert tree(folder) == before

    write(folder / "secrets/open/a", "")
    run(start("echo x > .github/CODEOWNERS; git add -A", PIPELINES, KEYS))
    assert git("status", "--short") == "A  .github/CODEOWNERS\nA  secrets/open/a\n?? app/\n"


def test_coverage_works_where_only_its_file_is_listed(folder, start):
    coverage = f"{sys.executable} -m coverage"

    run(start(f"{coverage} run -p app.py; {coverage} combine", ONLY))
    assert "100%" in subprocess.getoutput(f"{coverage} report")

    write(folder / "other.py", "print(2)\n")
    subprocess.run(f"{coverage} run other.py", shell=True, check=True)
    assert "other.py" in run(start(f"{coverage} report; {coverage} erase", ONLY))
    assert (folder / ".coverage").read_bytes() == b""


def test_no_link_in_place_of_the_copy_is_followed(folder, start):
    secret = write(folder / "app/secrets/token", "s3cr3t")

    run(start(f'ln -s {secret.resolve()} "$COVERAGE_FILE"', ONLY, KEYS))
    assert not (folder / ".coverage").exists()

    write(folder / ".coverage", "data")
    run(start("true", ONLY, KEYS))
    assert secret.read_text() == "s3cr3t"
