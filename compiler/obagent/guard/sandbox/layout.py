"""What one command may see and change, worked out as it starts."""

import os
from collections.abc import Iterator
from functools import lru_cache

from obagent.diagnostics.wording import listed, visible
from obagent.guard.links import MAX_LINKS, Unclear, real
from obagent.guard.repository import upwards, work_tree
from obagent.guard.sandbox.git import Repository, Unreadable, repositories
from obagent.guard.sandbox.history import held_at, hidden_in
from obagent.guard.sandbox.placeholders import Placeholders, is_vacant
from obagent.guard.sandbox.shell import HIDDEN, READ, WRITE, Access, Shell, Unavailable
from obagent.guard.sandbox.starting import OWN_CODE
from obagent.guard.sandbox.survey import Survey
from obagent.guard.sandbox.view import View

MAX_MOUNTS = 2_000

surveys = lru_cache(64)(Survey)


class Layout:
    def __init__(self, shell: Shell, placeholders: Placeholders | None) -> None:
        """Without `placeholders` nothing on the disk is changed."""
        self.shell, self._placeholders = shell, placeholders
        self.survey = surveys(shell.on("read", "write"), shell.project, shell.home)
        self.links: set[str] = set()  # Each must go on leading where it does.
        self.pinned: set[str] = set()  # What can't be renamed, though it is no mount.
        self.repositories: list[Repository] = []
        self.withheld: dict[str, str] = {}  # Work trees that have no `.git`, and why.
        self.committed: dict[str, list[str]] = {}  # The hidden files that git has in each.
        self._view = View(shell)
        self.access = self._view.access
        self._targets: list[str] = []  # Paths that a link's name closes, and not their own.

        for path in shell.hidden:
            self._cap(path, HIDDEN)
        for path in (*shell.protected, *OWN_CODE):
            # A host that starts meanwhile can read an empty file of settings, but no folder.
            self._cap(path, READ, path.endswith((".json", ".jsonc")))
        self._surveys = [self.survey, *self._twins()]
        for survey in self._surveys:
            for path in survey.closed_by_name:
                if (access := survey.access(path, True)) != WRITE:
                    self._reserve(path, access)
        for path, is_file in self.survey.writable_by_name.items():
            self._reserve(path, WRITE, is_file)
        tops = {top for survey in self._surveys for top in self._follow(survey)}
        for repository in repositories(tops, shell.project):
            self._guard(repository)
        self.mounts = self._view.mounts()
        self._pin()

    def _twins(self) -> Iterator[Survey]:
        """The gates hold in the repository's other work trees too, each from its own root."""
        project, top = self.shell.project, work_tree(self.shell.project)
        for other in Repository.at(top, project).work_trees() if top else ():
            verbs = ("read", "write") if self.access(other) == WRITE else ("read",)
            gates = tuple(bound for bound in self.shell.on(*verbs) if bound.patterns is not None)
            if gates and other != top and self.access(other) != HIDDEN:
                yield surveys(gates, other + project[len(top or "") :], self.shell.home)

    def _follow(self, survey: Survey) -> Iterator[str]:
        """Add a layer for the rules, and one for each link's target. Yield the work trees."""
        starts = ["/" if survey is self.survey else survey.roots.project]
        for start in starts if self.shell.on("read", "write") else ():  # It grows as we go.
            found = survey.walk(start)
            if (target := self._resolve(start)) is None:
                continue
            if start != target:
                found.layer = {target + at[len(start) :]: to for at, to in found.layer.items()}
                self._targets += found.layer
            self._view.layers.append(found.layer)
            yield from map(os.path.realpath, found.repositories)
            starts += found.links
            _check_size(len(starts))

    def _guard(self, repository: Repository) -> None:
        if why := self._why_withheld(repository):
            self.withheld[repository.top] = why
            for path in filter(os.path.lexists, (f"{repository.top}/.git", repository.common)):
                self._cap(path, HIDDEN)
        elif self.access(repository.common) != HIDDEN:
            self.repositories.append(repository)
        for path in repository.controls():
            self._cap(path, READ)

    def _why_withheld(self, repository: Repository) -> str | None:
        """Git would show a hidden file that it has, or take it for deleted."""
        if not self.shell.on("read") or self.access(repository.common) == HIDDEN:
            return None
        targets = [path for path in self._targets if self.access(path) == HIDDEN]
        try:
            found = {path for survey in self._surveys for path in hidden_in(repository, survey)}
            found.update(held_at(repository, targets))
        except Unreadable as error:
            return f"git can't tell what it holds ({error})"
        if not found:
            return None
        self.committed[repository.top] = names = sorted(found)
        return f"its index or history has {listed(map(visible, names))}"

    def _cap(self, path: str, access: Access, is_file: bool = False) -> None:
        if target := self._reserve(path, access, is_file):
            self._view.cap(target, access)

    def _reserve(self, path: str, wanted: Access, is_file: bool = False) -> str | None:
        """Give a mount somewhere to go, if it will need one. Return the real path."""
        if (target := self._resolve(path)) is None:
            return None
        vacant = []
        for parent in upwards(target):
            if not self._is_vacant(parent):
                break
            vacant.append(parent)
        if not vacant or self._placeholders is None:
            return target
        writable = [self._may_write(folder) for folder in (*vacant[1:], parent)]
        if wanted == WRITE:
            needed = target == path and self._may_write(target, not is_file) and not all(writable)
        else:
            needed = any(writable)
        if not needed:
            return target
        if not os.path.isdir(parent):
            self.pinned.add(parent)  # Or a folder could take its place.
            return target
        try:
            for place in reversed(vacant):
                self._placeholders.hold(place, is_file and place == target)
        except OSError:
            self._view.cap(parent, READ)  # Its owner could make it writable again.
        if wanted != WRITE and target != path:
            self._view.cap(target, wanted)
        return target

    def _is_vacant(self, path: str) -> bool:
        return self._view.is_inside_work(path) and is_vacant(path)

    def _may_write(self, path: str, folder: bool = True) -> bool:
        return self.access(path) == self.survey.access(path, folder) == WRITE

    def _resolve(self, path: str) -> str | None:
        """Return where a path leads, and note the links on its way."""
        try:
            target = real(path)
        except Unclear:
            target = None
        ahead = [path] if target != path else []
        for way in ahead:  # The list grows as we go.
            for link in filter(os.path.islink, upwards(way)):
                folder = os.path.realpath(os.path.dirname(link))
                self.links.add(os.path.join(folder, os.path.basename(link)))
                if len(ahead) < MAX_LINKS:
                    ahead.append(os.path.join(folder, os.readlink(link)).rstrip("/") or "/")
        return target

    def _pin(self) -> None:
        """No folder above a mount may be renamed, or the next command would not find it."""
        self.links = {link for link in self.links if self._in_writable(link)}
        closed = [path for path, access in self.mounts.items() if access != WRITE]
        above = {up for path in (*closed, *self.links, *self.pinned) for up in upwards(path)}
        self.pinned = {*filter(self._in_writable, above - self.links - self.mounts.keys())}
        _check_size(len(self.mounts) + len(self.pinned))
        if self._placeholders:  # Another command's, which must not go while ours has a mount on it.
            for path in filter(self._is_vacant, sorted({*self.mounts, *self.pinned})):
                if os.path.lexists(path):
                    self._placeholders.hold(path, not os.path.isdir(path))

    def _in_writable(self, path: str) -> bool:
        return self.access(os.path.dirname(path)) == WRITE


def _check_size(count: int) -> None:
    if count > MAX_MOUNTS:
        raise Unavailable(
            f"the file rules pick out more than {MAX_MOUNTS:,} separate paths. "
            "Name whole folders in them, or add `except`"
        )
