"""The files that tell git which programs to run. Whoever writes one has a shell."""

import os
from contextlib import suppress

from obagent.guard.links import real
from obagent.guard.repository import git_folders, upwards
from obagent.judge.territory import contains, folded, within
from obagent.plan.record import Names

_SIGNS = ("HEAD", "objects", "refs")  # By these git knows a repository, whatever its name.
_NAMING_FILES = ("core.hookspath", "core.fsmonitor", "include.path")

Stamp = tuple[int, int, int] | None
_known: dict[str, tuple[dict[str, Stamp], dict[str, bool], list[str]]] = {}


def is_gits_own(names: Names, workspace: str) -> bool:
    """Say whether the file with these names, its real one first, is git's or one of its hooks."""
    inner = (name[len(workspace) :] if contains(workspace, name) else name for name in names)
    if any(".git" in name.lower().split(os.sep) for name in inner) or _in_git_folder(
        names[0], workspace
    ):
        return True
    hooks = {*hooks_around(os.path.dirname(names[0])), *hooks_around(workspace)}
    return within(folded(hooks), names[0])


def hooks_around(folder: str) -> list[str]:
    """Return the real hooks and settings of each repository that a real `folder` is in."""
    tops = (top for top in upwards(folder) if os.access(f"{top}/.git", os.F_OK))
    return [place for top in tops for place in _hooks(top)]


def _in_git_folder(path: str, workspace: str) -> bool:
    """Say whether a real path is in a repository's own folder, or would complete one."""
    for place in upwards(path):
        if place == workspace:  # A worktree may be kept inside a bare repository.
            break
        folder, name = os.path.split(place)
        signs = (sign for sign in _SIGNS if sign.lower() != name.lower())
        if all(os.access(f"{folder}/{sign}", os.F_OK) for sign in signs):
            return True
    return False


def named_by_git(top: str) -> dict[str, bool]:
    """Return a work tree's hooks and settings as git names them, and whether each is a folder."""
    _hooks(top)
    return _known[top][1]


def _hooks(top: str) -> list[str]:
    """Git is asked again only when one of the files has changed."""
    stamps, _, places = _known.get(top, ({}, {}, []))
    if not stamps or any(_stamp(file) != stamp for file, stamp in stamps.items()):
        named = _configured(top)
        stamps = {file: _stamp(file) for file in (f"{top}/.git", *named)}
        named |= {link: False for place in named for link in _links_in(place)}
        places = sorted({*map(real, named)})
        _known[top] = stamps, named, places
    return places


def _configured(top: str) -> dict[str, bool]:
    own, common = git_folders(top)
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folders, places = {f"{common}/hooks"}, {f"{common}/config", f"{own}/config.worktree"}
    places |= {os.path.expanduser("~/.gitconfig"), f"{user}/git/config"}
    for origin, key, value in _settings(own, top):
        places.add(origin)
        if value and (key in _NAMING_FILES or key.startswith("includeif.")):
            start = os.path.dirname(origin) if key.startswith("include") else top
            place = os.path.normpath(os.path.join(start, os.path.expanduser(value)))
            # Husky's hooks, in `_`, run the scripts beside that folder.
            place = os.path.dirname(place) if os.path.basename(place) == "_" else place
            (folders if key == "core.hookspath" else places).add(place)
    places -= {"", f"{top}/true", f"{top}/false"}
    return {place: place in folders for place in places | folders}


def _settings(git_folder: str, top: str) -> list[tuple[str, str, str]]:
    """Return the file, key and value of each setting. Reading them starts no other program."""
    import subprocess  # Most sessions never get here.

    from obagent.guard.sandbox.shell import program

    if (git := program("git", top)) is None:
        return []
    command = [git, f"--git-dir={git_folder}", "config", "--list", "--show-origin", "--null"]
    listed = subprocess.run(command, input=b"", capture_output=True, timeout=5).stdout
    fields = os.fsdecode(listed).split("\0")
    return [
        (origin[5:] if origin.startswith("file:") else "", *setting.partition("\n")[::2])
        for origin, setting in zip(fields[::2], fields[1::2], strict=False)
    ]


def _links_in(folder: str) -> list[str]:
    """A hook is often a link to a script in the work tree."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]
    return []


def _stamp(file: str) -> Stamp:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size
