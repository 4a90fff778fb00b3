"""Sets of paths."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import ClassVar, Self, cast

from obagent.judge.algebra.budget import Budget
from obagent.judge.algebra.formulas import AllOf, AnyOf, Formula, Not, combined, opposite
from obagent.judge.algebra.sets import PatternSet
from obagent.judge.paths.location import Location, Spelling
from obagent.judge.paths.pattern import Pattern, parsed
from obagent.judge.paths.sieve import Sieve


class PathSet(PatternSet[Location, Pattern]):
    EVERYTHING: ClassVar["PathSet"]
    NOTHING: ClassVar["PathSet"]
    PROJECT: ClassVar["PathSet"]

    @classmethod
    def closing(cls, patterns: Iterable[str], except_: Collection[str] = ()) -> Self:
        closed = AnyOf(tuple(parsed(text, False) for text in patterns))
        return cls(_Gate((closed, Not(cls.opening(except_).formula))) if except_ else closed)

    @classmethod
    def opening(cls, patterns: Iterable[str]) -> Self:
        return cls(AnyOf(tuple(parsed(text, True) for text in patterns)))

    def throughout(self, folder: Location) -> bool | None:
        """Whether the set has this folder and all in it, or none of that. None if it may vary."""
        return None if folder.above_root else _throughout(self.formula, folder)

    def may_differ(self, folder: Location, names: Collection[str]) -> Collection[str]:
        """Pick the names in a folder that are worth judging. All others are as the folder is."""
        return names if folder.above_root else self._sieve.pick(names)

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.patterns)

    def _witness(
        self, needed: Sequence[Pattern], avoided: Sequence[Pattern], budget: Budget
    ) -> Location | None:
        from obagent.judge.paths.witness import witness  # A host never asks.

        return witness(needed, avoided, budget)


class _Gate(AllOf, frozen=True):
    """Closing patterns less their exceptions, which each spelling of a path must get past."""

    def matches(self, member: Location) -> bool:
        return self.parts[0].matches(member) and any(
            pattern.meets(spelling) and not self._excepts(pattern, spelling, member)
            for pattern, spelling in _pairs(self.parts[0], member)
        )

    def throughout(self, folder: Location) -> bool | None:
        if self.matches(folder):
            opens = (p.may_meet_below(s) for p, s in _pairs(self._exceptions, folder))
            return None if any(opens) else True
        closes = (
            pattern.may_meet_below(spelling) and not self._excepts(pattern, spelling, folder)
            for pattern, spelling in _pairs(self.parts[0], folder)
        )
        return None if any(closes) else False

    @property
    def _exceptions(self) -> Formula:
        return cast(Not, self.parts[1]).part

    def _excepts(self, pattern: Pattern, spelling: Spelling, location: Location) -> bool:
        if self._exceptions.matches(Location((spelling,))):
            return True
        # `~/` except `./`: what closes the project from outside gives way to its own exceptions.
        from_outside = spelling.root is not None and pattern.meets(spelling.root)
        return from_outside and self._exceptions.matches(location)


def _pairs(patterns: Formula, location: Location) -> Iterator[tuple[Pattern, Spelling]]:
    for pattern in cast(AnyOf, patterns).parts:
        for spelling in location.spellings:
            yield cast(Pattern, pattern), spelling


def _throughout(formula: Formula, folder: Location) -> bool | None:
    if isinstance(formula, _Gate):
        return formula.throughout(folder)
    if isinstance(formula, Not):
        return opposite(_throughout(formula.part, folder))
    if isinstance(formula, AnyOf | AllOf):
        return combined(formula, (_throughout(part, folder) for part in formula.parts))
    pattern = cast(Pattern, formula)
    if pattern.matches(folder):
        return True
    spellings = folder.spellings[:1] if pattern.opening else folder.spellings
    return None if any(map(pattern.may_meet_below, spellings)) else False


PathSet.EVERYTHING = PathSet(AllOf(()))
PathSet.NOTHING = PathSet(AnyOf(()))
PathSet.PROJECT = PathSet.opening(["./"])
