"""Questions about patterns, whichever verb they are for. What can't be decided is a no."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from obagent.judge import commands, paths, sites
from obagent.judge.algebra.formulas import Many
from obagent.judge.algebra.sets import PatternSet
from obagent.judge.paths.location import ANCHORS
from obagent.plan.model import Verb


def mistake(verb: Verb, pattern: str, *, opening: bool) -> tuple[str, str] | None:
    """Return what is wrong with a pattern, and the right spelling."""
    kind = {"run": commands, "fetch": sites}.get(verb, paths)
    found: tuple[str, str] | None = kind.mistake(pattern, opening=opening)
    return found


def claimed(verb: Verb, pattern: str, *, opening: bool) -> PatternSet[Any, Any]:
    """Return what a check's `can`, which is `opening`, or its `cannot` is about."""
    if verb == "fetch":
        return (sites.SiteSet.opening if opening else sites.SiteSet.closing)([pattern])
    members = (paths.PathSet.opening if opening else paths.PathSet.closing)([pattern])
    if opening and not members.patterns[0].folder:  # Files, not folders of that name.
        return members - paths.PathSet.opening([f"{pattern}/"])
    if not opening and pattern.rpartition("/")[2].startswith(".env"):
        # That means the file. `secret_files` leaves such folders open: virtual environments.
        members -= paths.PathSet.closing(["**/.env/?*", "**/.env.*/?*"])
    # A claim covers the project, and what it names.
    return members if members.patterns[0].anchor else members & paths.PathSet.PROJECT


def opens_no_more(verb: Verb, patterns: Sequence[str], bound: Sequence[str]) -> bool:
    if verb == "run":
        return all(any(commands.covers(b, p, opening=True) for b in bound) for p in patterns)
    if verb == "fetch":
        return (sites.SiteSet.opening(patterns) - sites.SiteSet.opening(bound)).is_empty()
    return (paths.PathSet.opening(patterns) - paths.PathSet.opening(bound)).is_empty()


def closes_nothing(verb: Verb, patterns: Sequence[str], except_: Sequence[str]) -> bool:
    """Whether exceptions undo a gate. A closing pattern takes more than the same text opens."""
    if verb == "fetch":
        return sites.SiteSet.closing(patterns, except_).is_empty()
    return verb != "run" and paths.PathSet.closing(patterns, except_).is_empty()


def opens_nothing(verb: Verb, exception: str, closed: Sequence[str]) -> bool:
    if verb == "run":
        return not any(commands.overlap(pattern, exception) for pattern in closed)
    if verb == "fetch":
        return (sites.SiteSet.opening([exception]) & sites.SiteSet.closing(closed)).is_empty()
    opening, closing = paths.PathSet.opening([exception]), _indexed((*closed,))
    with suppress(paths.Undecided):
        if (example := opening.example()) and closing.matches(paths.Location.of(example)):
            return False  # As for most, which spares each a search through all the patterns.
    # A pattern from further out, such as `~/`, may close the folder that the exception is in.
    inner = ANCHORS.index(opening.patterns[0].anchor or "./")
    around = any(p.anchor in ANCHORS[inner + 1 :] and len(p.start) < 2 for p in closing.patterns)
    return not around and (opening & closing).is_empty()


@lru_cache(maxsize=1)
def _indexed(closed: tuple[str, ...]) -> paths.PathSet:
    return paths.PathSet(Many(paths.PathSet.closing(closed).patterns))
