"""Where a path really leads."""

import os
import re

MAX_LINKS = 40  # As in Linux.
# Through `/proc/self`, these lead elsewhere for the host than for the judge.
_PER_PROCESS = re.compile(r"/proc/(\d+)(/task/\d+)?/(cwd|fd/\d+|map_files/.*)")


class Unclear(Exception):
    """Nobody can tell which file a call means. Its text is for the model."""


def real(path: str) -> str:
    """Resolve each link and `..` in an absolute path, whose end need not exist."""
    if os.name == "nt":
        return os.path.realpath(path)
    found, ahead, links = "", path.split("/")[::-1], 0
    while ahead:
        if (name := ahead.pop()) == "..":
            found = found.rpartition("/")[0]
        elif name not in ("", "."):
            here = f"{found}/{name}"
            try:
                target = os.readlink(here)
            except OSError:
                found = here
                continue
            own = (match := _PER_PROCESS.fullmatch(here)) and int(match[1]) == os.getpid()
            if own or (links := links + 1) > MAX_LINKS:
                raise Unclear("it is not clear where its links lead. Name the file directly")
            found = "" if target.startswith("/") else found
            ahead += target.split("/")[::-1]
    return found or "/"


def names_of(path: str, cwd: str) -> tuple[str, ...]:
    """Return a path's real target, then the place of its last name, then the path as typed."""
    if "\0" in path:
        raise Unclear("it holds a NUL character")
    joined = os.path.join(cwd, path)
    typed = os.path.normpath(joined)
    target = real(typed)
    # Some tools tidy `..` away and some leave it to the system. Both must arrive at one place.
    if ".." in path and real(joined) != target:
        raise Unclear("it has `..` after a link. Name the file directly")
    if target == typed:
        return (target,)
    folder, name = os.path.split(typed)
    return target, os.path.join(real(folder), name), typed
