"""Commands compare by which pattern covers which. What is not shown to stay closed is let go."""

from collections.abc import Iterable
from functools import cache, lru_cache

from obagent.judge.bounds import Bound
from obagent.judge.commands import covers, overlap
from obagent.judge.commands.operands import FILTERS
from obagent.judge.commands.patterns import ANY, closings, words_of
from obagent.judge.commands.programs import base_name
from obagent.judge.commands.starters import STARTERS
from obagent.judge.rules import Rulebook
from obagent.plan.record import Names, names
from obagent.review.diff.rules.pieces import Piece

# A list of what may run also lets these through, and whatever its items start.
_FREE = {"cd", *FILTERS}


class CommandGates:
    """A pattern covers only those that have all its plain words, which rules out most pairs."""

    def __init__(self, gates: Rulebook) -> None:
        self._gates = gates.on("run")
        self._patterns = [(p, _plain_words(p), g) for g in self._gates for p in g.patterns or ()]
        self.closed_within, self.still_closing = cache(self._within), cache(self._still_closing)

    def _within(self, wide: str) -> Names:
        """Return the patterns of `deny` gates that `wide` covers."""
        needed = _plain_words(wide)
        likely = (p for p, has, gate in self._patterns if needed <= has and gate.action == "deny")
        return names(each for each in likely if covers(wide, each, opening=False))

    def _still_closing(self, piece: Piece) -> frozenset[str]:
        """Return the actions of the gates that close all of a piece of an earlier rule."""
        likely: Iterable[Bound] = self._gates
        if piece.pattern and not piece.opened:
            has = _plain_words(piece.pattern)
            likely = (gate for _, needed, gate in self._patterns if needed <= has)
        return frozenset(gate.action for gate in likely if still_closes(gate, piece))


def _plain_words(pattern: str) -> frozenset[str]:
    """Those that are the program or an operand in every way that the pattern can match."""
    forms = [frozenset((form.program, *form.operands)) for form in closings(pattern)]
    return frozenset(word for word in forms[0].intersection(*forms) if ANY not in word)


def still_closes(now: Bound, piece: Piece) -> bool:
    """Whether this rule on commands closes all of a piece of an earlier one."""
    was = piece.closed
    patterns = was.patterns or (ANY,)
    if piece.opened:
        patterns = tuple(pattern for pattern in patterns if _opens_some(piece.opened, pattern))
    new = _not_covered(now.except_, was.except_)
    if piece.opened:
        new = [each for each in new if _share(each, piece.opened)]
    if _is_list(now) and all(_outside(pattern, now, new) for pattern in patterns):
        return True
    closing = [*filter(words_of, now.patterns or ())]
    # What a pattern would open, it also closes.
    whole = piece.opened and any(covers(wide, piece.opened, opening=True) for wide in closing)
    return all(
        (whole or any(covers(wide, pattern, opening=False) for wide in closing))
        and not any(_opens_some(each, pattern) for each in new)
        for pattern in patterns
    )


def lets_nothing_go(piece: Piece) -> bool:
    """An exception that an earlier one covers, or that is beside its gate, opens nothing."""
    was, opened = piece.closed, piece.opened
    if opened is None:
        return is_excepted(ANY, was)
    return is_excepted(opened, was) or not any(
        _opens_some(opened, pattern) for pattern in was.patterns or (ANY,)
    )


def is_excepted(pattern: str, bound: Bound) -> bool:
    return any(covers(each, pattern, opening=True) for each in bound.except_)


@lru_cache(maxsize=1 << 8)
def _not_covered(now: Names, was: Names) -> list[str]:
    """Each piece of a long list asks this, and most of the list is unchanged."""
    changed = names({*now} - {*was})
    return [each for each in changed if not any(covers(old, each, opening=True) for old in was)]


def _opens_some(exception: str, pattern: str) -> bool:
    return not words_of(pattern) or overlap(pattern, exception)


def _share(one: str, other: str) -> bool:
    """Two opening patterns may match one command."""
    pairs = zip(words_of(one), words_of(other), strict=False)
    return next((ANY in a + b for a, b in pairs if a != b or ANY in a), True)


def _is_list(bound: Bound) -> bool:
    return bound.patterns is None or not all(map(words_of, bound.patterns))


def _outside(pattern: str, listing: Bound, new: list[str]) -> bool:
    """No line that a list allows meets the closing pattern."""
    if not words_of(pattern) or not listing.except_:
        return not new
    programs = [base_name(word) for each in listing.except_ for word in words_of(each)[:1] or ANY]
    direct = not any(name in STARTERS or {ANY, "="} & {*name} for name in programs)
    free = any(form.program in _FREE or ANY in form.program for form in closings(pattern))
    return direct and not free and not any(overlap(pattern, each) for each in new)
