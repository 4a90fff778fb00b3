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
    return next((top for top in upwards(folder) if os.access(f"{top}/.git", os.F_OK)), None)


def git_folders(top: str) -> tuple[str, str]:
    """Return a work tree's own git folder, and the one that it shares with other worktrees."""
    marker = os.path.join(top, ".git")
    own = pointer(marker, top) or marker
    folder = os.path.dirname(own)
    return own, os.path.dirname(folder) if os.path.basename(folder) == "worktrees" else own


def main_tree(top: str) -> str | None:
    """For a linked worktree, return the folder of its repository."""
    own, common = git_folders(top)
    # Anyone can write a `.git` that names a repository. Only a worktree is named back.
    if own == common or pointer(os.path.join(own, "gitdir"), own) != os.path.join(top, ".git"):
        return None
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def pointer(file: str, start: str) -> str | None:
    """Return the real path that a one-line file names."""
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as lines:
            path = os.fsdecode(lines.readline(5000)).rstrip("\r\n").removeprefix("gitdir: ")
        return real(os.path.join(start, path))
    except (OSError, ValueError):
        return None
