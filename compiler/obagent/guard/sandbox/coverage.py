"""Lets coverage.py work where `only.write` lists `.coverage` but not the folder around it.

It removes that file and makes others beside it, which no mount can allow. So it works on a copy in
the shell's temporary folder, and what it leaves there is written to the listed file.
"""

import os
import stat
from contextlib import suppress
from shutil import copyfileobj

from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.shell import WRITE

NAME, VARIABLE = ".coverage", "COVERAGE_FILE"
_PLAIN = os.O_NOFOLLOW | os.O_NONBLOCK  # We are outside the sandbox, and a command can leave links.


class Coverage:
    def __init__(self, layout: Layout, folder: str) -> None:
        """`folder` is the shell's own, and has its `tmp`."""
        project = layout.shell.project
        self._listed, self._copy = f"{project}/{NAME}", f"{folder}/tmp/{NAME}"
        alone = layout.access(self._listed) == WRITE and layout.access(project) != WRITE
        self._needed = alone and VARIABLE not in os.environ
        self._lent = 0

    def lend(self, tmp: str) -> dict[str, str]:
        """Return the environment for a command that sees its temporary folder at `tmp`."""
        if not self._needed:
            return {}
        if _changed(self._listed) > _changed(self._copy):
            _copy(self._listed, self._copy)
        self._lent = _changed(self._copy)
        return {VARIABLE: f"{tmp}/{NAME}"}

    def bring_back(self) -> None:
        if not self._needed or _changed(self._copy) == self._lent:
            return
        if os.path.lexists(self._copy):
            _copy(self._copy, self._listed)
        else:  # It was erased.
            with suppress(OSError):
                os.close(os.open(self._listed, os.O_WRONLY | os.O_TRUNC | _PLAIN))


def _changed(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0


def _copy(source: str, target: str) -> None:
    with suppress(OSError), open(os.open(source, os.O_RDONLY | _PLAIN), "rb") as old:
        found = os.fstat(old.fileno())
        if stat.S_ISREG(found.st_mode):
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _PLAIN
            with open(os.open(target, flags, 0o666), "wb") as new:
                copyfileobj(old, new)
                new.flush()
                os.utime(new.fileno(), ns=(found.st_atime_ns, found.st_mtime_ns))
