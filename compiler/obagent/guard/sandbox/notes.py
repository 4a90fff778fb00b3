"""What the model is told after a command. The system itself says only "Permission denied"."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from obagent.diagnostics.wording import listed, visible
from obagent.guard.links import Unclear, real
from obagent.guard.sandbox.git import Repository, Unreadable
from obagent.guard.sandbox.history import differs
from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.shell import HIDDEN, READ, TMP, WRITE
from obagent.judge import refusals
from obagent.judge.decision import strictest
from obagent.judge.territory import TERRITORY, contains
from obagent.plan.model import Verb

MOST_NOTES = 6
_MOST_LINES, _LONGEST_LINE = 40, 1000
_ABOUT_FILES = re.compile(
    r"permission denied|read-only file|no such file|resource busy|not permitted|is a directory"
    r"|EACCES|EROFS|ENOENT|EBUSY|EPERM",
    re.IGNORECASE,
)
_ABOUT_SITES = re.compile(
    r"network is unreachable|could not resolve|name resolution|connection refused"
    r"|failed to connect|ENETUNREACH|EAI_AGAIN|ECONNREFUSED",
    re.IGNORECASE,
)
_ABOUT_SOCKETS = re.compile(r"(?i)(?=.*(?:not permitted|EPERM)).*(?:sock|\.pipe\b)")
# Python names the call and the error on separate lines.
_PYTHONS_SOCKET = re.compile(r"_socket\.socket\.__init__\(.*\n(?:[ ~^]*\n)?PermissionError")
_NO_SOCKETS = "a confined shell can't use sockets that are files, as they could lead out."
_ABOUT_GIT = re.compile(r"not a git repository|invalid gitfile|\.git\b", re.IGNORECASE)
_QUOTED, _BARE = r"""['"‘`]([^'"’`]+)['"’`]""", r"""[^\s'"‘’`:,()]+"""


class Notes:
    def __init__(self) -> None:
        self._pending: dict[str, None] = {}
        self._layout: Layout | None = None
        self._indexes: dict[Repository, dict[str, str]] = {}

    def add(self, note: str) -> None:
        if len(self._pending) < MOST_NOTES:
            self._pending[note] = None

    def begin(self, layout: Layout) -> None:
        """A command starts."""
        self._layout = layout
        self._indexes = dict(_indexes(layout))

    def take(self, output: str, cwd: str) -> str:
        """Return what there is to say about a command's output, or nothing."""
        pending, self._pending = self._pending, {}
        if (layout := self._layout) is None:
            return ""
        notes = [*self._stale(layout), *pending, *_explain(layout, output, cwd, bool(pending))]
        return "\n".join(f"obagent: {note}" for note in [*dict.fromkeys(notes)][:MOST_NOTES])

    def _stale(self, layout: Layout) -> Iterator[str]:
        """`git checkout` goes on, and may exit 0, where it can't change a file."""
        before, self._indexes = self._indexes, dict(_indexes(layout))
        for repository, now in self._indexes.items():
            if (old := before.get(repository, now)) is now:
                continue
            changed = {path: f"{repository.top}/{path}" for path, _ in old.items() ^ now.items()}
            if stale := [
                visible(path)
                for path, file in sorted(changed.items())
                if layout.access(file) == READ and differs(file, now.get(path))
            ]:
                yield (
                    f"git could not update {listed(stale)}, which this shell may not change. "
                    "`git commit -a` or `git add` would now record the stale version. Add other "
                    "files by name only, and ask a person to run `git restore` there."
                )


def _indexes(layout: Layout) -> Iterator[tuple[Repository, dict[str, str]]]:
    for repository in layout.repositories:
        if layout.access(repository.own) == WRITE and layout.shell.on("read", "write"):
            with suppress(Unreadable):
                yield repository, repository.index()


def _explain(layout: Layout, output: str, cwd: str, by_proxy: bool) -> Iterator[str]:
    for why in layout.withheld.values() if _ABOUT_GIT.search(output) else ():
        yield f"this shell has no `.git`, since {why}. Report that you need git."
    if (sites := layout.shell.on("fetch")) and not by_proxy and _ABOUT_SITES.search(output):
        yield (
            f"under {listed(bound.key for bound in sites)}, this shell has a loopback of its own, "
            "and reaches open sites only through the proxy in `HTTPS_PROXY`."
        )
    if _PYTHONS_SOCKET.search(output):
        yield f"{_NO_SOCKETS} In `multiprocessing`, use `spawn` or `fork`, and no `Manager`."
    lines = (line[:_LONGEST_LINE] for line in output.splitlines() if _ABOUT_FILES.search(line))
    for line in [*dict.fromkeys(lines)][:_MOST_LINES]:
        if note := next(filter(None, (_why(layout, *at) for at in _paths(line, cwd))), None):
            yield note
        elif _ABOUT_SOCKETS.match(line):
            yield _NO_SOCKETS


def _paths(line: str, cwd: str) -> Iterator[tuple[str, str]]:
    """Yield what could be a path in an error's line, with the error."""
    # A program's name comes first, as in `cat: secret: Permission denied`.
    rest = _ABOUT_FILES.sub(" ", line.partition(": ")[2] or line)
    fields = rest.split(": ")[:-1]
    named = re.findall(_QUOTED, line) or fields[-1:]
    words = [word for word in re.findall(_BARE, rest) if re.search(r"[./]\w", word)]
    for word in dict.fromkeys([*named, *words]):
        with suppress(Unclear, ValueError):
            path = os.path.normpath(os.path.join(cwd, word.removeprefix("cannot create ")))
            yield from ((each, line.lower()) for each in dict.fromkeys([path, real(path)]))


def _why(layout: Layout, path: str, error: str) -> str | None:
    shell, access = layout.shell, layout.access(path)
    if re.search("resource busy|ebusy", error) and access == WRITE:
        inside = (at for at in (*layout.links, *layout.mounts) if contains(path, at))
        closed = next(
            (at for at in inside if at in layout.links or layout.access(at) != WRITE), None
        )
        why = closed and (
            _cite(layout, closed, "write") or f"git or the host runs `{visible(closed)}`."
        )
        return why and f"`{visible(path)}` can't be moved or removed, as {why}"
    writing = bool(re.search("read-only|erofs|busy|not permitted|is a directory", error))
    if not writing and access != HIDDEN and layout.survey.access(path) != HIDDEN:
        return None
    if why := _cite(layout, path, "write" if writing else "read"):
        return why
    if access == WRITE or not re.search("read-only|erofs|busy", error):
        return None
    if not any(contains(folder, path) for folder in shell.writable):
        places = listed([*shell.writable[:1], TMP])
        return f"this shell can't change `{visible(path)}`. It may write only in {places}."
    return f"this shell can't change `{visible(path)}`: git or the host would run what is there."


def _cite(layout: Layout, path: str, verb: Verb) -> str | None:
    location = layout.survey.roots.locate(path, os.path.isdir(path))
    rules = (bound for bound in layout.shell.on("read", verb) if bound.key != TERRITORY)
    holding = (bound for bound in rules if bound.paths.matches(location))
    decision = strictest(refusals.of(b, layout.shell.agent, verb, str(location)) for b in holding)
    return decision.reason or None
