"""What a repository holds and what it would run. Only commands that start no program are used."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from glob import escape, glob
from typing import Generic, TypeVar

from obagent.guard.git_hooks import named_by_git
from obagent.guard.repository import pointer, work_tree
from obagent.guard.sandbox.shell import program
from obagent.guard.sandbox.stamps import Stamp, stamp

MAX_SECONDS = 300
_HARMLESS = {
    "GIT_ALLOW_PROTOCOL": "",  # A partial clone would fetch what it lacks.
    "GIT_GRAFT_FILE": os.devnull,
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}
T = TypeVar("T")


class Unreadable(Exception):
    """Git can't tell."""


class _Kept(Generic[T]):
    """An answer that is worked out again only once one of some files has changed."""

    def __init__(self, work_out: Callable[[], T]) -> None:
        self._work_out = work_out
        self._last: tuple[list[Stamp], T] | None = None

    def get(self, files: Iterable[str]) -> T:
        stamps = [*map(stamp, files)]
        if (last := self._last) is None or last[0] != stamps:
            last = self._last = stamps, self._work_out()
        return last[1]


class Repository:
    def __init__(self, top: str, own: str, project: str) -> None:
        self.top, self.own, self._project = top, own, project
        linked = own != f"{top}/.git"
        self.common = (linked and pointer(f"{own}/commondir", own)) or own
        self._history: tuple[frozenset[str], set[str]] = frozenset(), set()
        self._indexes: dict[str, _Kept[dict[str, str]]] = {}
        self._committed = _Kept(self._read_history)

    @staticmethod
    def at(top: str, project: str) -> "Repository":
        return _repository(
            top, pointer(f"{top}/.git", top) or os.path.realpath(f"{top}/.git"), project
        )

    def work_trees(self) -> list[str]:
        markers = (pointer(file, os.path.dirname(file)) for file in self.glob("worktrees/*/gitdir"))
        found = (
            marker for marker in (self.common, *markers) if marker and marker.endswith("/.git")
        )
        return [os.path.dirname(marker) for marker in found if os.path.exists(marker)]

    def index(self, own: str | None = None) -> dict[str, str]:
        """Return each path of a worktree's index with its blob. It is the same while unchanged."""
        own = own or self.own

        def read() -> dict[str, str]:
            entries = self._git("ls-files", "--stage", "-z", own=own).split("\0")[:-1]
            return {
                entry[entry.index("\t") + 1 :]: entry[7 : entry.index(" ", 7)] for entry in entries
            }

        return self._indexes.setdefault(own, _Kept(read)).get([f"{own}/index"])

    def holdings(self) -> list[set[str] | dict[str, str]]:
        """Return the paths in any commit that a ref or its log reaches, and those in each index."""
        owners = [self.common, *self.glob("worktrees/*")]
        lists = [f"{self.common}/{name}" for name in ("packed-refs", "shallow", "logs/HEAD")]
        trees = (os.walk(f"{self.common}/{name}") for name in ("refs", "reftable", "logs"))
        folders = [folder for tree in trees for folder, _, _ in tree]
        history = self._committed.get([*lists, *folders, *(f"{own}/HEAD" for own in owners)])
        return [history, *(self.index(o) for o in owners if os.path.exists(f"{o}/index"))]

    def controls(self) -> Iterator[str]:
        """Yield what makes git run a program, as it would later do outside the sandbox."""
        marker = f"{self.top}/.git"
        if os.path.lexists(marker):
            yield f"{marker}/config" if os.path.isdir(marker) else marker
            # A folder can stand in for missing hooks, but git would die of one for its settings.
            named = named_by_git(self.top).items()
            yield from (path for path, is_folder in named if is_folder or os.path.lexists(path))
        yield from (f"{self.common}/config", f"{self.common}/hooks")
        for name in ("commondir", "config.worktree", "gitdir"):
            yield from self.glob(f"worktrees/*/{name}")

    def remove_planted(self) -> str | None:
        """A `commondir` moves the settings elsewhere. No placeholder can stand there: git dies."""
        planted = f"{self.common}/commondir"
        if not os.path.isfile(planted) or self.common != f"{self.top}/.git":
            return None
        os.unlink(planted)
        return planted

    def exclude(self, *, make: bool) -> str | None:
        """Return its own list of what to ignore, unless a link leads there."""
        path = f"{self.common}/info/exclude"
        if os.path.realpath(path) != path:
            return None
        if make and not os.path.exists(path):
            with suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                open(path, "x").close()
        return path if os.path.isfile(path) else None

    def pattern_for(self, path: str) -> str:
        return re.sub(r"[*?\[\\ ]", r"\\\g<0>", path[len(self.top) :]).replace("\n", "?")

    def glob(self, pattern: str) -> list[str]:
        return glob(f"{escape(self.common)}/{pattern}")

    def _read_history(self) -> set[str]:
        tips = frozenset(self._git("rev-list", "--all", "--reflog", "--no-walk").split())
        known, paths = self._history if self._history[0] <= tips else (frozenset(), set())
        if tips != known:
            ends = "\n".join([*tips - known, *(f"^{tip}" for tip in known), ""])
            commits = self._git("rev-list", "--stdin", given=ends)
            options = "-r -c -z --root --name-only --no-commit-id --no-renames --stdin".split()
            paths = paths | set(self._git("diff-tree", *options, given=commits).split("\0")[:-1])
        self._history = tips, paths
        return paths

    def _git(self, *arguments: str, own: str | None = None, given: str = "") -> str:
        git = program("git", self._project)
        if git is None:
            raise Unreadable("git is not installed")
        kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        try:
            done = subprocess.run(
                [git, f"--git-dir={own or self.own}", "-c", "core.fsmonitor=false", *arguments],
                input=given.encode(),
                capture_output=True,
                cwd=self.top if os.path.isdir(self.top) else "/",
                env=kept | _HARMLESS | {"GIT_COMMON_DIR": self.common},
                timeout=MAX_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unreadable(str(error)) from error
        if done.returncode:
            raise Unreadable(os.fsdecode(done.stderr).strip().partition("\n")[0])
        return os.fsdecode(done.stdout)


_repository = lru_cache(256)(Repository)


def repositories(tops: set[str], project: str) -> list[Repository]:
    """Return the project's own, those of these work trees, and their submodules'."""
    own = work_tree(project)
    found = [Repository.at(top, project) for top in sorted(tops | {own} if own else tops)]
    # Tests and packages have a `.git` that is none. No command can take a real one's settings away.
    found = [each for each in found if each.top == own or os.path.exists(f"{each.common}/config")]
    known = {each.own for each in found}
    for each in [*found]:  # One that is not checked out still has its history.
        for folder in map(os.path.dirname, each.glob("modules/*/config")):
            top = os.path.join(each.top, os.path.basename(folder))
            found += [] if folder in known else [_repository(top, folder, project)]
    return found
