"""Patterns joined by or, and and not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct


class Leaf:
    """One pattern. Those that are spelled alike should be one object, so that they cancel."""

    def matches(self, member: Any) -> bool:
        raise NotImplementedError

    @property
    def word(self) -> str:
        """What it matches has this in its `gist`, unless it has no gist."""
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


class Many(AnyOf, frozen=True, dict=True):
    """A long union, such as all the gates, of which few parts bear on any one question."""

    def matches(self, member: Any) -> bool:
        return bool(self.holding(member))

    def holding(self, member: Any) -> list[int]:
        """Number the parts that match. Most have a word that the member plainly lacks."""
        gist = member.gist
        suspects = {n for word, n in self._words if gist is None or word in gist}
        return [n for n in sorted(suspects) if self.parts[n].matches(member)]

    @cached_property
    def naming(self) -> dict[Formula, list[Formula]]:
        """The parts in which each pattern stands."""
        parts = defaultdict(list)
        for part in self.parts:
            for leaf in leaves_of(part):
                parts[leaf].append(part)
        return dict(parts)

    @cached_property
    def _words(self) -> list[tuple[str, int]]:
        return [(word, n) for n, part in enumerate(self.parts) for word in {*_words_of(part)}]


def _words_of(formula: Formula) -> list[str]:
    """Whatever matches has one of these."""
    if isinstance(formula, Leaf):
        return [formula.word]
    if isinstance(formula, AnyOf):
        return [word for part in formula.parts for word in _words_of(part)]
    return _words_of(formula.parts[0]) if isinstance(formula, AllOf) and formula.parts else [""]


def joined(kind: type[AnyOf | AllOf], formulas: list[Formula]) -> Formula:
    """Stay flat, so that a long chain of operators nests no deeper than a short one."""
    parts: list[Formula] = []
    for formula in formulas:
        parts += formula.parts if type(formula) is kind else (formula,)
    return kind(tuple(parts))


def leaves_of(formula: Formula) -> Iterator[Any]:
    if isinstance(formula, Leaf):
        yield formula
    else:
        for part in (formula.part,) if isinstance(formula, Not) else formula.parts:
            yield from leaves_of(part)


def factored(formula: Formula) -> Formula:
    """Say once what alternatives share: what many agents reach repeats the gates that bind them."""
    if isinstance(formula, Leaf | Many):
        return formula
    if isinstance(formula, Not):
        return Not(factored(formula.part))
    if isinstance(formula, AllOf):
        return AllOf(tuple(map(factored, formula.parts)))
    if not any(type(part) is AllOf for part in formula.parts):
        return formula
    rows = [dict.fromkeys(part.parts) for part in formula.parts if type(part) is AllOf]
    others = [factored(part) for part in formula.parts if type(part) is not AllOf]
    counts = Counter(part for row in rows for part in row)
    for commonest, count in counts.most_common():
        if count > 1 and len(alike := [row for row in rows if commonest in row]) > 1:
            rows = [row for row in rows if commonest not in row]
            shared = {part: None for part in alike[0] if all(part in row for row in alike)}
            rests = (AllOf(tuple(part for part in row if part not in shared)) for row in alike)
            others.append(factored(AllOf((*shared, AnyOf(tuple(dict.fromkeys(rests)))))))
    return AnyOf((*others, *(factored(AllOf(tuple(row))) for row in rows)))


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
