"""What the files of git say about a folder. No git is run, and nothing is trusted one way only."""

import os
from collections.abc import Iterator

from obagent.guard.links import real


def upwards(folder: str) -> Iterator[str]:
    """Yield `folder`, then each folder around it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def work_tree(folder: str) -> str | None:
    """Return the top of the work tree that `folder` is in."""
    return next((top for top in upwards(folder) if os.path.lexists(f"{top}/.git")), None)


def main_tree(top: str) -> str | None:
    """For a linked worktree, return the folder of its repository."""
    marker = os.path.join(top, ".git")
    own = _pointer(marker, top)
    # Anyone can write a `.git` that names a repository. Only a worktree is named back.
    if own is None or _pointer(os.path.join(own, "gitdir"), own) != marker:
        return None
    worktrees = os.path.dirname(own)
    if os.path.basename(worktrees) != "worktrees":
        return None
    common = os.path.dirname(worktrees)
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _pointer(file: str, start: str) -> str | None:
    """Return the real path that a one-line file names."""
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as lines:
            path = os.fsdecode(lines.readline(5000)).rstrip("\r\n").removeprefix("gitdir: ")
        return real(os.path.join(start, path))
    except (OSError, ValueError):
        return None
