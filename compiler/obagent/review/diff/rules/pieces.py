"""Cuts a rule into the pieces that a change may have let go, each with a name for the reader."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from obagent.judge.bounds import Bound
from obagent.judge.paths import Location, PathSet, Roots
from obagent.judge.paths.location import ANCHORS
from obagent.plan.model import Verb
from obagent.plan.record import Names, names

_PROJECT = "./"
_USUAL_PLACES = [
    Roots(f"{home}/project", home).locate(f"{home}/project/x")
    for home in ("/home/user", "/Users/user", "/root")
]


class Piece(Struct, frozen=True):
    """What `closed` closes or, with `opened`, the part of that which this new exception opens."""

    closed: Bound
    opened: str | None = None
    sure: bool = True  # Else it is closed only on some machines.

    @property
    def pattern(self) -> str | None:
        """None stands for all that lay outside an `only` list."""
        return self.opened or (self.closed.patterns[0] if self.closed.patterns else None)


def pieces(was: Sequence[Bound], now: Sequence[Bound]) -> Iterator[tuple[Bound, list[Piece]]]:
    """Yield each earlier rule that does not plainly still hold, with its pieces."""
    if was != now:
        successors = _Successors(now)
        yield from ((bound, cut) for bound in was if (cut := [*successors.pieces(bound)]))


class _Successors:
    """The rules that bind an agent after a change."""

    def __init__(self, bounds: Sequence[Bound]) -> None:
        self._meanings = {*map(_meaning, bounds)}
        self._by_key = {(bound.key, bound.verb): bound for bound in bounds}
        self._by_pattern: dict[tuple[Verb, str | None], list[Bound]] = defaultdict(list)
        for bound in bounds:
            for pattern in _closed_by(bound):
                self._by_pattern[bound.verb, pattern].append(bound)

    def pieces(self, bound: Bound) -> Iterator[Piece]:
        """Together they are all of `bound`, but for what plainly still holds."""
        if _meaning(bound) in self._meanings:
            return
        opened = self._new_exceptions(bound)
        for exception in opened:
            yield Piece(bound, exception)
            if _may_hold_root(bound, exception):
                yield Piece(replace(bound, patterns=None), exception, sure=False)
        rest = replace(bound, except_=bound.except_ + opened)
        if bound.patterns is None:
            yield Piece(rest)
        for pattern in _closed_by(bound):
            if any(_as_tight(now, rest) for now in self._by_pattern[bound.verb, pattern]):
                continue
            if pattern is None:
                yield Piece(replace(rest, patterns=None), _PROJECT, sure=False)
            else:
                yield Piece(replace(rest, patterns=(pattern,)))

    def _new_exceptions(self, bound: Bound) -> Names:
        kin = [self._by_key[key] for key in [(bound.key, bound.verb)] if key in self._by_key]
        kin += (now for p in _closed_by(bound) for now in self._by_pattern[bound.verb, p])
        return names(set[str]().union(*{now.except_ for now in kin}) - {*bound.except_})


def _closed_by(bound: Bound) -> tuple[str | None, ...]:
    """Return its patterns, and None if one such as `~/` closes the project from outside."""
    patterns = bound.patterns or ()
    around = bound.verb in ("read", "write") and any(map(_surrounds_project, patterns))
    return (*patterns, None) if around else patterns


@lru_cache(maxsize=1 << 16)
def _surrounds_project(pattern: str) -> bool:
    if not pattern.startswith(("~", "//")) or "/." in pattern:
        return False
    closed = PathSet.closing([pattern])
    return any(map(closed.matches, _USUAL_PLACES)) and not closed.matches(Location.of("x"))


def _meaning(bound: Bound) -> object:
    return bound.action, bound.verb, bound.patterns, bound.except_, bound.sandbox


def _as_tight(now: Bound, was: Bound) -> bool:
    strict = now.action in ("deny", was.action) and now.sandbox >= was.sandbox
    return strict and {*now.except_} <= {*was.except_}


def _may_hold_root(bound: Bound, exception: str) -> bool:
    """The analysis keeps `~/` and the project apart, but a gate on one may close the other."""
    if bound.verb not in ("read", "write") or bound.patterns is None:
        return False
    inner = ANCHORS.index(PathSet.opening([exception]).patterns[0].anchor or "./")
    return any(
        pattern.anchor in ANCHORS[inner + 1 :] and "/." not in pattern.text
        for pattern in PathSet.closing(bound.patterns).patterns
    )
