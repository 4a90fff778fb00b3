"""Holds placeholders for as long as one command runs. programs/sweep.py says what they are."""

import fcntl
import os
import stat
import subprocess
import time
from contextlib import suppress

from obagent.guard.repository import work_tree
from obagent.guard.sandbox.git import Repository
from obagent.guard.sandbox.programs.sweep import MARK, clear, is_marked, opened, set_lines
from obagent.guard.sandbox.shell import Unavailable
from obagent.guard.sandbox.starting import python


class Sweeper:
    """A process that clears up, however this one ends. It waits for all who hold `pipe`."""

    def __init__(self, folder: str) -> None:
        output, self.pipe = os.pipe()
        quiet = subprocess.DEVNULL
        options = {"cwd": "/", "start_new_session": True, "stdout": quiet, "stderr": quiet}
        subprocess.run(python("sweep", folder), stdin=output, check=True, **options)  # type: ignore[call-overload]
        os.close(output)
        self._told: set[bytes] = set()

    def tell(self, *fields: str | bytes) -> None:
        if (record := b"".join(os.fsencode(each) + b"\0" for each in fields)) not in self._told:
            os.write(self.pipe, record)
            self._told.add(record)


class Placeholders:
    def __init__(self, sweeper: Sweeper) -> None:
        self._sweeper = sweeper
        self._locks: dict[str, int] = {}
        self._made: set[str] = set()
        self._unseen: dict[str, tuple[str, bytes]] = {}

    def hold(self, path: str, file: bool = False) -> None:
        """Make it, or share it with the command that did. Raise `OSError` if it can't be made."""
        if path in self._locks:
            return
        exclude, lines = self._unseen[path] = _unseen_by_git(path) if file else ("", b"")
        self._sweeper.tell(path, exclude, lines)
        if exclude:
            set_lines(exclude, lines, True)
        for _ in range(200):
            with suppress(FileExistsError):
                _make(path, file)
                self._made.add(path)
            with suppress(FileNotFoundError, BlockingIOError):  # Another is just removing it.
                self._locks[path] = _locked(path)
                if exclude:  # The last to hold it may have just taken them out.
                    set_lines(exclude, lines, True)
                return
            time.sleep(0.005)
        raise Unavailable(f"another program keeps a lock on {path}. End it, or remove that path")

    def release(self) -> None:
        for path in sorted(self._unseen, reverse=True):
            if path in self._locks:
                os.close(self._locks.pop(path))
            clear(path, *self._unseen.pop(path), path in self._made)


def is_vacant(path: str) -> bool:
    """Whether nothing is there, or only a placeholder."""
    try:
        return is_marked(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False


def _unseen_by_git(path: str) -> tuple[str, bytes]:
    """Return the file that keeps a path out of git's sight, and the lines for it."""
    if top := work_tree(os.path.dirname(path)):
        repository = Repository.at(top, top)
        if exclude := repository.exclude(make=True):
            owner = f"# obagent, while a command runs in {top!a}"
            return exclude, os.fsencode(f"\n{owner}\n{repository.pattern_for(path)}\n")
    return "", b""


def _make(path: str, file: bool) -> None:
    if file:
        with open(os.open(path, os.O_CREAT | os.O_EXCL, 0o444 | MARK)) as made:
            # Once it is writable, even `touch` counts as a write.
            os.utime(made.fileno(), (0, 0))
            os.fchmod(made.fileno(), os.fstat(made.fileno()).st_mode | stat.S_IWUSR)
    else:
        os.mkdir(path, 0o755 | MARK)


def _locked(path: str) -> int:
    lock = opened(path)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(lock), os.lstat(path)):
            raise FileNotFoundError(path)
    except OSError:
        os.close(lock)
        raise
    return lock
