"""Holds placeholders for as long as one command runs. programs/sweep.py says what they are."""

import fcntl
import os
import subprocess
import time
from contextlib import suppress

from obagent.guard.sandbox.programs.sweep import MARK, is_marked, opened, remove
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
        self._told: set[str] = set()

    def tell(self, path: str) -> None:
        if path not in self._told:
            os.write(self.pipe, os.fsencode(path) + b"\0")
            self._told.add(path)


class Placeholders:
    def __init__(self, sweeper: Sweeper) -> None:
        self._sweeper = sweeper
        self._locks: dict[str, int] = {}
        self._made: set[str] = set()
        self.files: set[str] = set()

    def hold(self, path: str, file: bool = False) -> None:
        """Make it, or share it with the command that did. Raise `OSError` if it can't be made."""
        if path in self._locks:
            return
        self._sweeper.tell(path)
        for _ in range(200):
            with suppress(FileExistsError):
                _make(path, file)
                self._made.add(path)
            with suppress(FileNotFoundError, BlockingIOError):  # Another is just removing it.
                self._locks[path] = _locked(path)
                self.files |= {path} if file else set()
                return
            time.sleep(0.005)
        raise Unavailable(f"another program keeps a lock on {path}. End it, or remove that path")

    def release(self) -> None:
        for path in sorted(self._locks, reverse=True):
            os.close(self._locks.pop(path))
            remove(path, path in self._made)


def is_vacant(path: str) -> bool:
    """Whether nothing is there, or only a placeholder."""
    try:
        return is_marked(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False


def _make(path: str, file: bool) -> None:
    if file:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o644 | MARK))
        os.utime(path, (0, 0))  # So that even `touch` counts as a write.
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
