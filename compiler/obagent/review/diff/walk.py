"""Walks two plans side by side, and hands each difference to the handler for its field.

A field with no handler fails closed: any change to it is a widening.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import Struct, json
from msgspec.structs import FieldInfo, astuple, fields

from obagent.plan.model import Entry, Limits, Only
from obagent.review.diff.change import Effect, Finding, quoted
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.words import Piece

Path = tuple[str, ...]

_GATES = ("deny", "rules")


class Spot(Struct, frozen=True):
    """A place where the plans differ. A value that is absent is None."""

    path: Path  # As in the plan's JSON.
    old: Any
    new: Any
    both: Comparison

    @property
    def subject(self) -> str:
        if self.path[0] == "entries":
            return self.path[1]
        return ".".join(("gates", *self.path[1:]) if self.path[0] in _GATES else self.path)

    @property
    def entries(self) -> tuple[Entry, Entry]:
        """The entry that this place is in, before and after."""
        return self.both.old.plan.entries[self.path[1]], self.both.new.plan.entries[self.path[1]]

    def says(
        self, effect: Effect, predicate: str, *details: str, pieces: tuple[Piece, ...] = ()
    ) -> Finding:
        """State what this field did, as in "goes from 1 to 2"."""
        key = ".".join(step for step in self.path[2:] if step != "child")
        field = f": {quoted(key)}" if key and self.path[0] == "entries" else ""
        return Finding(effect, self.subject, f"{field} {predicate}", details, pieces)

    def at(self, *path: str, old: Any = None, new: Any = None) -> "Spot":
        return Spot((*self.path, *path), old, new, self.both)


Handler = Callable[[Spot], Iterable[Finding]]


class Handlers:
    """Handlers by path, where `*` is any key of a map.

    A handler whose path has others below it is asked only when the whole part comes or goes.
    """

    def __init__(self, table: Mapping[str, Handler]) -> None:
        self.own = table.get("")
        below: dict[str, dict[str, Handler]] = {}
        for path, handler in table.items():
            first, _, rest = path.partition(".")
            if first:
                below.setdefault(first, {})[rest] = handler
        self.below = {step: Handlers(rest) for step, rest in below.items()}

    def walk(self, spot: Spot) -> Iterator[Finding]:
        old, new = spot.old, spot.new
        if isinstance(old or new, Limits | Only):  # Having none is having each one absent.
            old, new = old or type(new)(), new or type(old)()
        if not self.below or old is None or new is None:
            yield from (self.own or unordered)(spot)
            yield from self._unhandled(spot) if self.below else ()
            return
        for key, was, now in _parts(old, new):
            if was != now:
                handlers = self.below.get("*" if isinstance(new, dict) else key, _NO_HANDLERS)
                yield from handlers.walk(Spot((*spot.path, key), was, now, spot.both))

    def _unhandled(self, spot: Spot) -> Iterator[Finding]:
        """In a part that comes or goes, find the fields that its handler can't know of."""
        value, side = (spot.old, "old") if spot.new is None else (spot.new, "new")
        if not isinstance(value, Struct):
            return
        for field in _fields(type(value)):
            part, handlers = getattr(value, field.name), self.below.get(field.encode_name)
            if handlers is None and part != field.default:
                yield from unordered(spot.at(field.encode_name, **{side: part}))
            elif handlers and handlers.below:
                yield from handlers._unhandled(spot.at(field.encode_name, **{side: part}))


def unordered(spot: Spot) -> Iterator[Finding]:
    yield spot.says("widen", goes(spot), "nothing shows that this is as tight as before")


def goes(spot: Spot) -> str:
    return f"goes from {_shown(spot.old)} to {_shown(spot.new)}"


def _shown(value: object) -> str:
    if value is None:
        return "none"
    if type(value) is int:
        return f"{value:,}"
    return quoted(value if isinstance(value, str) else json.encode(value, order="sorted").decode())


def _parts(old: Any, new: Any) -> Iterable[tuple[str, Any, Any]]:
    if isinstance(new, dict):
        return ((key, old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys()))
    return zip(new.__struct_encode_fields__, astuple(old), astuple(new), strict=True)


_fields: Callable[[type], tuple[FieldInfo, ...]] = cache(fields)
_NO_HANDLERS = Handlers({})
