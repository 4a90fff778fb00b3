"""What sets of paths and sets of sites have in common."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, Generic, Self, TypeVar

from obagent.judge.algebra.budget import Budget, Undecided
from obagent.judge.algebra.deduction import Choice, Goal, Known, deduce, ruled_out
from obagent.judge.algebra.formulas import (
    AllOf,
    AnyOf,
    Formula,
    Leaf,
    Not,
    factored,
    joined,
    leaves_of,
)

Member = TypeVar("Member")
Kind = TypeVar("Kind", bound=Leaf)


class PatternSet(Generic[Member, Kind]):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    @classmethod
    def union(cls, sets: Iterable[Self]) -> Self:
        return cls(joined(AnyOf, [each.formula for each in sets]))

    def __or__(self, other: Self) -> Self:
        return self.union((self, other))

    def __and__(self, other: Self) -> Self:
        return type(self)(joined(AllOf, [self.formula, other.formula]))

    def __sub__(self, other: Self) -> Self:
        return type(self)(joined(AllOf, [self.formula, Not(other.formula)]))

    def __eq__(self, other: object) -> bool:
        """Spelled alike. Sets that are spelled otherwise may have the same members too."""
        return isinstance(other, type(self)) and self.formula == other.formula

    def __hash__(self) -> int:
        return hash(self.formula)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.formula})"

    def matches(self, member: Member) -> bool:
        return self.formula.matches(member)

    @cached_property
    def patterns(self) -> tuple[Kind, ...]:
        """Every pattern that the set is made of, exceptions too."""
        return tuple(dict.fromkeys(leaves_of(self.formula)))

    def example(self) -> str | None:
        """Return a member, or None if the set is empty. Raises `Undecided`."""
        try:
            return _example(self)
        except RecursionError:
            raise Undecided("these sets are nested too deeply to compare") from None

    def _search(self, budget: Budget) -> str | None:
        pending: list[tuple[Goal, Known, list[Choice], list[Any]]]
        pending = [((factored(self.formula), True), {}, [], [])]
        while pending:
            goal, known, choices, avoided = pending.pop()
            known, choices, avoided = {**known}, [*choices], [*avoided]
            budget.spend(len(known) // 16)
            if not deduce(goal, known, choices, budget):
                continue
            if (member := self._guess(known, avoided, budget)) is None:
                continue
            holding = (many.parts[n] for many in ruled_out(known) for n in many.holding(member))
            if overlooked := tuple(part for part in holding if known.get(part, True)):
                pending.append(((AnyOf(overlooked), False), known, choices, avoided))
                continue
            budget.spend(sum(map(len, choices)))
            unmet = [c for c in choices if all(f.matches(member) != wanted for f, wanted in c)]
            if not unmet:
                return str(member)
            pending += [(goal, known, choices, avoided) for goal in reversed(min(unmet, key=len))]
        return None

    def is_empty(self) -> bool:
        """What can't be decided is not."""
        try:
            return self.example() is None
        except Undecided:
            return False

    def _guess(self, known: Known, avoided: list[Any], budget: Budget) -> Member | None:
        """Find what matches just the patterns that it must. Those in the way join `avoided`."""
        leaves: list[Any] = [formula for formula in known if isinstance(formula, Leaf)]
        needed = [leaf for leaf in leaves if known[leaf]]
        while (member := self._witness(needed, avoided, budget)) is not None:
            budget.spend(len(leaves))
            in_the_way = [leaf for leaf in leaves if not known[leaf] and leaf.matches(member)]
            if not in_the_way:
                break
            avoided += in_the_way
        return member

    def _witness(
        self, needed: Sequence[Kind], avoided: Sequence[Kind], budget: Budget
    ) -> Member | None:
        """Find what matches all of `needed` and none of `avoided`, if anything does."""
        raise NotImplementedError


Members = PatternSet[Any, Any]  # Paths, or sites.


@lru_cache(maxsize=1 << 12)
def _example(members: Members) -> str | None:
    """Agents have most of their rules in common, so most questions come again."""
    return members._search(Budget())
