"""Sets that patterns describe, with union, intersection and difference, and an exact `example`.

A set is only a formula until someone asks. To find a member we first cancel what the formula both
needs and rules out. Then we guess from the few patterns that the member must match, and bring in
another only when it refutes the guess. So patterns that have nothing to do with it cost little.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct

MAX_STEPS = 1_000_000

Member = TypeVar("Member")
Kind = TypeVar("Kind", bound="Leaf")


class Undecided(Exception):
    """The patterns are too intricate to compare within the budget."""


class Budget:
    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Undecided(f"comparing these patterns takes more than {MAX_STEPS:,} steps")


class Leaf:
    """One pattern. Those that are spelled alike should be one object, so that they cancel."""

    def matches(self, member: Any) -> bool:
        raise NotImplementedError


class AnyOf(Struct, frozen=True, cache_hash=True):
    parts: tuple["Formula", ...]

    def matches(self, member: object) -> bool:
        for part in self.parts:  # noqa: SIM110 (`any` takes twice as long, on every call judged)
            if part.matches(member):
                return True
        return False


class AllOf(Struct, frozen=True, cache_hash=True):
    parts: tuple["Formula", ...]

    def matches(self, member: Any) -> bool:
        return all(part.matches(member) for part in self.parts)


class Not(Struct, frozen=True, cache_hash=True):
    part: "Formula"

    def matches(self, member: object) -> bool:
        return not self.part.matches(member)


Formula = Leaf | AnyOf | AllOf | Not
_Goal = tuple[Formula, bool]  # It must hold, or must not.
_Known = dict[Formula, bool]
_Choice = list[_Goal]  # At least one of them must be met.


class PatternSet(Generic[Member, Kind]):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    @classmethod
    def union(cls, sets: Iterable[Self]) -> Self:
        return cls(_joined(AnyOf, [each.formula for each in sets]))

    def __or__(self, other: Self) -> Self:
        return self.union((self, other))

    def __and__(self, other: Self) -> Self:
        return type(self)(_joined(AllOf, [self.formula, other.formula]))

    def __sub__(self, other: Self) -> Self:
        return type(self)(_joined(AllOf, [self.formula, Not(other.formula)]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.formula})"

    def matches(self, member: Member) -> bool:
        return self.formula.matches(member)

    @cached_property
    def patterns(self) -> tuple[Kind, ...]:
        """Every pattern that the set is made of, exceptions too."""
        return tuple(dict.fromkeys(_leaves(self.formula)))

    def example(self) -> str | None:
        """Return a member, or None if the set is empty. Raises `Undecided`."""
        budget = Budget()
        pending: list[tuple[_Goal, _Known, list[_Choice], list[Any]]]
        pending = [((self.formula, True), {}, [], [])]
        while pending:
            goal, known, choices, avoided = pending.pop()
            known, choices, avoided = {**known}, [*choices], [*avoided]
            budget.spend(len(known) // 16)
            if not _deduce(goal, known, choices, budget):
                continue
            if (member := self._guess(known, avoided, budget)) is None:
                continue
            budget.spend(sum(map(len, choices)))
            unmet = [c for c in choices if all(f.matches(member) != wanted for f, wanted in c)]
            if not unmet:
                return str(member)
            pending += [(goal, known, choices, avoided) for goal in reversed(min(unmet, key=len))]
        return None

    def _guess(self, known: _Known, avoided: list[Any], budget: Budget) -> Member | None:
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


def _joined(kind: type[AnyOf | AllOf], formulas: list[Formula]) -> Formula:
    """Stay flat, so that a long chain of operators nests no deeper than a short one."""
    parts: list[Formula] = []
    for formula in formulas:
        parts += formula.parts if type(formula) is kind else (formula,)
    return kind(tuple(parts))


def _leaves(formula: Formula) -> Iterator[Any]:
    if isinstance(formula, Leaf):
        yield formula
    else:
        for part in (formula.part,) if isinstance(formula, Not) else formula.parts:
            yield from _leaves(part)


def _deduce(goal: _Goal, known: _Known, choices: list[_Choice], budget: Budget) -> bool:
    """Add the goal to `known` and `choices`, and all that follows. False on a contradiction."""
    goals = [goal]
    while goals:
        for formula, wanted in goals:  # The list grows as we go.
            if formula in known:
                if known[formula] != wanted:
                    return False
                continue
            known[formula] = wanted
            if isinstance(formula, Not):
                goals.append((formula.part, not wanted))
            elif not isinstance(formula, Leaf):
                parts = [(part, wanted) for part in formula.parts]
                if isinstance(formula, AllOf) == wanted:
                    goals += parts
                else:
                    choices.append(parts)
        budget.spend(len(goals) + sum(map(len, choices)))
        left = [rest for choice in choices if (rest := _still_open(choice, known)) is not None]
        if [] in left:
            return False
        goals = [choice[0] for choice in left if len(choice) == 1]
        choices[:] = [choice for choice in left if len(choice) > 1]
    return True


def _still_open(choice: _Choice, known: _Known) -> _Choice | None:
    """Return the goals that can still be met, or None if one already is."""
    rest = []
    for goal in choice:
        if (value := _value(goal[0], known)) is None:
            rest.append(goal)
        elif value == goal[1]:
            return None
    return rest


def _value(formula: Formula, known: _Known) -> bool | None:
    if (value := known.get(formula)) is not None or isinstance(formula, Leaf):
        return value
    if isinstance(formula, Not):
        return opposite(_value(formula.part, known))
    return combined(formula, (_value(part, known) for part in formula.parts))


def opposite(value: bool | None) -> bool | None:
    return None if value is None else not value


def combined(formula: AnyOf | AllOf, values: Iterable[bool | None]) -> bool | None:
    """What the formula comes to when its parts have these values, where None is not known."""
    deciding = isinstance(formula, AnyOf)
    result: bool | None = not deciding
    for value in values:
        if value is deciding:
            return deciding
        if value is None:
            result = None
    return result
