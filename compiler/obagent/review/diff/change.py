"""One item of a diff, and the words that items are made of."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from obagent.diagnostics.wording import joined, visible
from obagent.plan.names import ANY_HOSTS_CHILDREN, GROUPS
from obagent.review.diff.words import Piece

Effect = Literal["widen", "narrow", "prompt", "neutral"]
EFFECTS: tuple[Effect, ...] = ("widen", "narrow", "prompt", "neutral")

MOST_NAMED = 3  # In a summary.
MOST_LISTED = 30  # In a detail.


class Direction(Struct, frozen=True):
    """The words for a gain, or for a loss, which is a gain read backwards."""

    effect: Effect
    can: str
    closed: str
    gone: str  # Of a gate.
    adds: str  # Of an allowlist.


GAIN = Direction("widen", "can now", "no longer closed", "is removed", "adds")
LOSS = Direction("narrow", "can no longer", "now closed", "is new", "drops")


class Excerpt(Struct, frozen=True):
    """The word diff of one subject's text."""

    subject: str
    pieces: tuple[Piece, ...]


class Change(Struct, frozen=True):
    """In `summary` and `details`, all text from a plan is `quoted`, and nothing else is."""

    effect: Effect
    subject: str  # An agent, an entry or a key of the plan. Several are joined by commas.
    summary: str
    details: tuple[str, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    examples: tuple[tuple[str, str, str], ...] = ()  # An agent, a verb, and a path or a site.


class Finding(Struct, frozen=True):
    """A change to one subject. Those that differ in nothing else become one `Change`."""

    effect: Effect
    subject: str
    predicate: str  # Follows the subject, or a list of subjects.
    details: tuple[str, ...] = ()
    pieces: tuple[Piece, ...] = ()
    noun: str = ""  # Precedes the subject.


def quoted(text: str) -> str:
    """Put text between backticks, from which it can't break out."""
    return "`" + (visible(text).replace("`", "<U+0060>") or '""') + "`"


def named(names: Iterable[str], most: int | None = None) -> str:
    """List names in the given order, all of them or the first `most`."""
    return cut_short([*names], most, _name)


def _name(name: str) -> str:
    return name if name in GROUPS or name == ANY_HOSTS_CHILDREN else quoted(name)


def cut_short(items: list[str], most: int | None, spell: Callable[[str], str] = str) -> str:
    shown = items[:most] if most and len(items) > most + 1 else items
    rest = len(items) - len(shown)
    return joined([*map(spell, shown), *[f"{rest:,} more"] * bool(rest)])


def more_names(subjects: list[str]) -> list[str]:
    """Return a detail that goes on where a summary's list of subjects stops, if it does."""
    rest = subjects[MOST_NAMED:]
    return [f"the others: {named(rest, MOST_LISTED)}"] if len(rest) > 1 else []
