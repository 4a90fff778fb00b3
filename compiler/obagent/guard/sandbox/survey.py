"""Finds the files that rules close right now. A folder is listed again only once it has changed."""

import os
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from obagent.guard.repository import upwards
from obagent.guard.sandbox.shell import HIDDEN, READ, TMP, WRITE, Access, Layer, Unavailable
from obagent.guard.sandbox.stamps import Stamp, stamp
from obagent.judge.bounds import Bound
from obagent.judge.paths import PathSet, Pattern, Roots
from obagent.judge.territory import contains

MAX_FOLDERS = 500_000
# No program starts without these, so `only.read` leaves them to a shell.
SYSTEM = tuple(
    f"//{name}"
    for name in "bin etc lib lib32 lib64 libx32 nix opt run/systemd/resolve sbin sys usr "
    "Library System dev private/etc private/var/db private/var/select".split()
)
_REPLACED = ("/dev", "/proc")  # The sandbox has its own.


class Findings(Struct):
    layer: Layer = {}
    links: list[str] = []  # Those that are closed by their name, or that a pattern leads through.
    repositories: list[str] = []  # The folders that have a `.git`.


class _Listing(Struct):
    stamp: Stamp
    below: list[str]  # The folders in it within which access may vary.
    findings: Findings | None


class Survey:
    def __init__(self, bounds: tuple[Bound, ...], project: str, home: str) -> None:
        self.roots = Roots(project, home)
        self._inside = _closed(bounds, outside=False)
        self._outside = _closed(bounds, outside=True)
        self._listings: dict[str, _Listing] = {}
        patterns = [pattern for pattern in self._inside[1].patterns if pattern.text not in SYSTEM]
        self._has_bare_name = any(pattern.anchor is None for pattern in patterns)
        starts = {pattern: self._start(pattern) for pattern in patterns if pattern.anchor}
        self.closed_by_name = [at for p, at in starts.items() if p.is_named and not p.opening]
        only = (b.paths.patterns for b in bounds if b.verb == "write" and b.patterns is None)
        # With whether each is taken for a file.
        self.writable_by_name = {
            self._start(p): not p.folder for ps in only for p in ps if p.is_named
        }
        self._on_the_way = {up for p, at in starts.items() if not p.opening for up in upwards(at)}
        self._known = defaultdict[str, set[str]](set)
        for path in {up for at in (project, home, *starts.values()) for up in upwards(at)} - {"/"}:
            self._known[os.path.dirname(path)].add(os.path.basename(path))

    def access(self, path: str, folder: bool = False) -> Access:
        hidden, unwritable = self._sets(path)
        location = self.roots.locate(path, folder)
        if not unwritable.matches(location):
            return WRITE
        return HIDDEN if hidden.matches(location) else READ

    def hidden_among(self, top: str, paths: set[str]) -> list[str]:
        """Pick from paths that are relative to the folder `top`."""
        suspects = paths
        if self.access(top, True) != HIDDEN:
            names = set("/".join(paths).split("/"))
            picked = set(self._inside[0].may_differ(self.roots.locate(top, True), names))
            suspects = (
                {p for p in paths if not picked.isdisjoint(p.split("/"))} if picked else set()
            )
        return [path for path in suspects if self.access(f"{top}/{path}") == HIDDEN]

    def walk(self, top: str = "/") -> Findings:
        """`top` may be a link, which is followed. No other is."""
        is_folder = os.path.isdir(top)
        found = Findings({top: self.access(top, is_folder)})
        folders = [top] if is_folder and self._varies(top) else []
        for folder in folders:  # The list grows as we go.
            listing, now = self._listings.get(folder), stamp(folder)
            if listing is None or listing.stamp != now:
                listing = self._listings[folder] = self._list(folder, now)
            folders += listing.below
            if here := listing.findings:
                found.layer |= here.layer
                found.links += here.links
                found.repositories += here.repositories
            if len(folders) > MAX_FOLDERS:
                raise Unavailable(
                    f"the file rules reach into more than {MAX_FOLDERS:,} folders. "
                    "Start their patterns further in"
                )
        return found

    def _list(self, folder: str, now: Stamp) -> _Listing:
        kinds = _kinds(folder) if folder != TMP or self.roots.project == TMP else None
        if kinds is None:
            now = object()
            # Its owner could open it again, and find what we could not.
            if contains(self.roots.project, folder) and os.path.lexists(folder):
                return _Listing(now, [], Findings({folder: HIDDEN}))
            kinds = dict(_known_kinds(folder, self._known.get(folder, set())))
        own, start = self.access(folder, True), folder.rstrip("/")
        found = Findings(repositories=[folder] if ".git" in kinds else [])
        suspects = self._sets(folder)[1].may_differ(self.roots.locate(folder, True), kinds)
        for name in {*suspects, *self._known.get(folder, ())} & kinds.keys():
            path, kind = f"{start}/{name}", kinds[name]
            access = self.access(path, kind == "folder")
            if kind == "link" and (access < own or path in self._on_the_way):
                found.links.append(path)
            if access != own and (kind != "link" or own == HIDDEN):
                found.layer[path] = access
        below = [f"{start}/{name}" for name, kind in kinds.items() if kind == "folder"]
        # Under a bare name it varies at every depth, which saves asking about each folder.
        anywhere = self._has_bare_name and own == WRITE and contains(self.roots.project, folder)
        below = [path for path in below if self._varies(path, anywhere and path not in found.layer)]
        return _Listing(now, below, found if found != Findings() else None)

    def _varies(self, folder: str, likely: bool = False) -> bool:
        # Git's own names, such as a branch `secrets/x`, are no files of the project.
        in_git = folder.endswith("/.git") or "/.git/" in folder
        if folder in _REPLACED or (in_git and folder not in self._known):
            return False
        if likely:
            return True
        location = self.roots.locate(folder, True)
        hidden, unwritable = self._sets(folder)
        all_hidden = hidden.throughout(location)
        return not all_hidden and (all_hidden is None or unwritable.throughout(location) is None)

    def _sets(self, path: str) -> tuple[PathSet, PathSet]:
        return self._inside if contains(self.roots.project, path) else self._outside

    def _start(self, pattern: Pattern) -> str:
        return os.path.join(self.roots.folders[pattern.anchor or "./"], *pattern.start)


def _closed(bounds: tuple[Bound, ...], *, outside: bool) -> tuple[PathSet, PathSet]:
    """Return what is hidden, and what can't be written. Bare names hold in the project alone."""

    def paths(bound: Bound) -> PathSet:
        if bound.patterns is None:
            return bound.paths - PathSet.opening(SYSTEM) if bound.verb == "read" else bound.paths
        if not outside:
            return bound.paths
        anchored = (p.text for p in PathSet.closing(bound.patterns).patterns if p.anchor)
        return PathSet.closing(anchored, bound.except_)

    hidden = PathSet.union(paths(bound) for bound in bounds if bound.verb == "read")
    return hidden, hidden | PathSet.union(paths(b) for b in bounds if b.verb == "write")


def _kinds(folder: str) -> dict[str, str] | None:
    try:
        with os.scandir(folder) as entries:
            kinds = {
                entry.name: "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file"
                for entry in entries
            }
    except OSError:
        return None
    return kinds if os.access(folder, os.X_OK) else None


def _known_kinds(folder: str, names: set[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        if os.path.islink(path := os.path.join(folder, name)):
            yield name, "link"
        elif os.path.exists(path):
            yield name, "folder" if os.path.isdir(path) else "file"
