"""Whatever is killed, and whenever, the tree and the index are as the command left them."""

import os
import random
import signal
import subprocess
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from obagent.guard.sandbox.sandboxes import Sandboxes
from obagent.guard.sandbox.shell import Shell
from obagent.judge.bounds import Bound
from support import git, write
from support.confined import USERS, Confined, project, tree
from support.dsh import DshError, wait_until

POLICY = "gates: {pipelines: {write: [.github/workflows/, ./deploy/prod/]}}"
BOUNDS = (Bound("gates.pipelines", "deny", "write", (".github/workflows/",), (), True),)
# It would get in if a placeholder went before the command did.
PRYING = "while :; do mkdir -p .github/workflows/in 2>/dev/null && exit; done"
WORK = "echo kept > work.txt; echo kept > deploy/notes; git add -A; touch started"


def family(pid):
    """Each process below this one, with its command line."""
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                yield child, Path(f"/proc/{child}/cmdline").read_text()
                yield from family(child)


@pytest.mark.parametrize("user", USERS)
def test_a_kill_of_any_part_leaves_what_the_command_wrote_and_no_more(folder, user):
    dsh = Confined(folder, POLICY, user)
    root = dsh.workspace
    project(root, {"a.txt": "", ".gitignore": "started"})
    victims = {
        "the command": ["bash\0-e\0"],
        "bubblewrap": ["--seccomp"],
        "the launcher": ["programs.launch"],
        "the judge": ["obagent.guard.process"],
        "all at once": [""],
    }
    with dsh:
        for victim, (sign,) in victims.items():
            dsh.session().js("return 1")
            host = dsh.js("return process.pid")
            job = threading.Thread(target=run_quietly, args=(dsh, f"{WORK}; {PRYING}"))
            job.start()
            wait_until((root / "started").exists)
            assert (root / ".github/workflows").is_dir()
            assert git("status", "--short", cwd=root) == "A  deploy/notes\nA  work.txt\n"

            chosen = [pid for pid, line in family(host) if sign in line]
            for pid in [host, *chosen] if victim == "all at once" else [chosen[0]]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            job.join()

            wait_until(
                lambda: not (root / ".github").exists() and not (root / "deploy/prod").exists()
            )
            assert git("status", "--short", cwd=root) == "A  deploy/notes\nA  work.txt\n", victim
            assert (root / "deploy/notes").read_text() == "kept\n"
            wait_until(lambda: (root / "deploy").stat().st_mode & 0o7000 == 0)
            (root / "started").unlink()


def run_quietly(dsh, line):
    with suppress(DshError, OSError):
        dsh.run({"": line})


@pytest.fixture
def start(folder):
    """Start a confined command as a host does. Each `judge` is another host's."""
    judges = [Sandboxes(), Sandboxes()]
    root = str(folder.resolve())
    shell = Shell(key="k", agent="main", bounds=BOUNDS, project=root, home="/", writable=(root,))

    def start(line, judge=0):
        argv = judges[judge].confine(shell, ["bash", "-c", line])
        return subprocess.Popen(argv, start_new_session=True, stderr=subprocess.DEVNULL)

    start.idle = lambda: not any(judge.busy for judge in judges)
    with closing(judges[0]), closing(judges[1]):
        yield start


def test_a_kill_at_any_moment_of_the_start(folder, start):
    began = time.monotonic()
    start("true").wait()
    start("true").wait()
    span, moments = time.monotonic() - began, random.Random(1)

    for attempt in range(40):
        launcher = start(PRYING)
        time.sleep(moments.uniform(0, span / 3))
        (os.kill if attempt % 2 else os.killpg)(launcher.pid, signal.SIGKILL)
        launcher.wait()
        wait_until(lambda: start.idle() and not os.listdir(folder))
        with suppress(ProcessLookupError):
            os.killpg(launcher.pid, signal.SIGKILL)

    assert tree(folder) == {}


def test_a_placeholder_stays_until_the_last_command_of_any_host_ends(folder, start):
    first = start("touch 1; until test -e go; do sleep 0.02; done")
    wait_until((folder / "1").exists)
    second = start(
        "touch 2; until test -e try; do sleep 0.02; done; mkdir -p .github/workflows/in", 1
    )
    wait_until((folder / "2").exists)

    (folder / "go").touch()
    assert first.wait() == 0
    (folder / "try").touch()

    assert second.wait() == 1 and not (folder / ".github").exists()


def test_what_a_person_puts_in_a_placeholder_stays(folder, start):
    command = start("touch 1; until test -e go; do sleep 0.02; done")
    wait_until((folder / "1").exists)

    write(folder / ".github/workflows/ci.yml", "mine")
    (folder / "go").touch()

    assert command.wait() == 0 and (folder / ".github/workflows/ci.yml").read_text() == "mine"
    assert {mode & 0o7000 for mode, _ in tree(folder).values()} == {0}


def test_one_that_a_power_cut_left_goes_with_the_next_command_but_a_real_folder_stays(
    folder, start
):
    os.makedirs(folder / ".github")
    os.mkdir(folder / ".github/workflows", 0o1755)

    assert start("true").wait() == 0 and [*tree(folder)] == [".github"]


@pytest.mark.parametrize("trick", ["chmod +t .", "chmod -w ."])
def test_no_mode_of_the_project_keeps_a_placeholder_from_being_made(folder, start, trick):
    assert start(trick).wait() == 0

    assert start("chmod u+w .; mkdir -p .github/workflows/in").wait() == 1
    folder.chmod(0o700)
