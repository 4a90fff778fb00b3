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
    return _trail(path)[-1]


def names_of(path: str, cwd: str, *, strict: bool = True) -> tuple[str, ...]:
    """Return a path's real target, then each other name that it has on the way there."""
    if "\0" in path:
        raise Unclear("it holds a NUL character")
    joined = os.path.join(cwd, path)
    *names, target = _trail(os.path.normpath(joined))
    # Some tools tidy `..` away and some leave it to the system. Both must arrive at one place.
    if ".." in path and (other := _trail(joined))[-1] != target:
        if strict:
            raise Unclear("it has `..` after a link. Name the file directly")
        names, target = [*names, target, *other[:-1]], other[-1]
    return target, *map(os.path.normpath, names)


def _trail(path: str) -> list[str]:
    """Return the path as it reads at each link, then at the end."""
    if os.name == "nt":
        return [path, os.path.realpath(path)]
    trail, found, ahead = [], "", path.split("/")[::-1]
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
            trail.append("/".join([here, *reversed(ahead)]))
            own = (match := _PER_PROCESS.fullmatch(here)) and int(match[1]) == os.getpid()
            if own or len(trail) > MAX_LINKS:
                raise Unclear("it is not clear where its links lead. Name the file directly")
            found = "" if target.startswith("/") else found
            ahead += target.split("/")[::-1]
    return [*trail, found or "/"]
