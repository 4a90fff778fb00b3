"""A layout as the arguments of bubblewrap, on Linux."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from obagent.guard.repository import upwards
from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.placeholders import is_vacant
from obagent.guard.sandbox.shell import HIDDEN, READ, TMP, WRITE, Unavailable, program
from obagent.judge.territory import contains

# Root would otherwise keep the power to undo every mount.
ISOLATED = ("--unshare-user", "--cap-drop", "ALL", "--die-with-parent")


def find(project: str) -> str:
    if found := program("bwrap", project):
        return found
    raise Unavailable("bubblewrap is not installed. Install the package `bubblewrap`")


def failure(said: str) -> str:
    return (
        f"bubblewrap can't make a sandbox here ({said.strip().rpartition(chr(10))[2]}). It needs "
        "user namespaces: see the sysctl settings `user.max_user_namespaces` and, on Ubuntu, "
        "`kernel.apparmor_restrict_unprivileged_userns`"
    )


def arguments(bwrap: str, layout: Layout, folder: str) -> list[str]:
    """`folder` is the shell's own, and has its `tmp`."""
    argv = [bwrap, *ISOLATED, "--unshare-pid", "--unshare-ipc"]
    mounts = dict(layout.mounts)
    covers = ["/"] if mounts.pop("/") == HIDDEN else []
    argv += [] if covers else ["--ro-bind", "/", "/"]
    if mounts[TMP] == HIDDEN:
        del mounts[TMP]
        argv += ["--bind", f"{folder}/tmp", TMP]
    for path, access in mounts.items():
        if os.path.islink(path):
            argv += ["--symlink", os.readlink(path), path] if access != HIDDEN else []
        elif access != HIDDEN:
            argv += ["--ro-bind" if access == READ else "--bind", path, path]
        elif os.path.isdir(path) or not os.path.exists(path):
            argv += ["--tmpfs", path]
            covers.append(path)
        else:  # Where devices are switched off, as here, nobody can open one.
            argv += ["--ro-bind", os.devnull, path]
    argv += _unseen_by_git(layout, folder)
    argv += _pins(layout.pinned)  # Late, since each bind reads the list of all mounts before it.
    argv += ["--dir", layout.shell.project, "--dev", "/dev", "--proc", "/proc"]
    # Last, as mounts within them need their places made. A write there must fail, not vanish.
    return argv + [word for path in covers for word in ("--remount-ro", path)]


def _pins(paths: set[str]) -> Iterator[str]:
    """Linux won't rename what has a mount on it, even out of sight. These lie beneath /dev.

    In plain sight each would be a disk of its own, and `git mv` could not cross its edge.
    """
    if not paths:
        return
    top = os.path.commonpath([*map(os.path.dirname, paths)])
    yield from ("--tmpfs", "/dev", "--ro-bind", top, "/dev/pins")
    for path in sorted(paths, reverse=True):
        twin = f"/dev/pins/{os.path.relpath(path, top)}"
        yield from ("--tmpfs", twin) if os.path.isdir(path) else ("--ro-bind", os.devnull, twin)


def _unseen_by_git(layout: Layout, folder: str) -> Iterator[str]:
    """`git add -A` would stop at a hidden file; `clean` and `stash -u`, at what looks empty."""
    blank = {
        path
        for path, access in layout.mounts.items()
        if access == HIDDEN or (access == READ and is_vacant(path))
    }
    unseen = sorted(blank - {up for path in layout.mounts.keys() - blank for up in upwards(path)})
    lines: dict[str, list[str]] = {}
    for repository in layout.repositories:
        inside = (path for path in unseen if contains(repository.top, os.path.dirname(path)))
        if added := [*map(repository.pattern_for, inside)]:
            exclude = repository.exclude(make=layout.access(repository.common) == WRITE)
            if exclude and layout.access(exclude) != HIDDEN:
                lines.setdefault(exclude, []).extend(added)
    for exclude, added in lines.items():
        text = Path(exclude).read_bytes() + os.fsencode("\n".join(["", *added, ""]))
        copy = f"{folder}/exclude-{sha256(text).hexdigest()}"
        with open(os.open(copy, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(text)
        yield from ("--ro-bind", copy, exclude)
