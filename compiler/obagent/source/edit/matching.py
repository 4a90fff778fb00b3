"""Which old value is which new one."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any


def fingerprint(value: Any) -> Hashable:
    """Equal for equal values, where `true`, `1` and `1.0` differ and the order of keys is free."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(fingerprint, value))
    return value if isinstance(value, str) else repr(value).encode()


def same(one: Any, other: Any) -> bool:
    return fingerprint(one) == fingerprint(other)


def align(old: Sequence[Any], new: Sequence[Any]) -> dict[int, int]:
    """Map old indexes to new ones, in order: equal items, then like rows, then any others."""
    pairs: list[tuple[int, int]] = []
    for likeness in (fingerprint, _first_field, _kind):
        bounds = [(-1, -1), *pairs, (len(old), len(new))]
        for (old_from, new_from), (old_to, new_to) in pairwise(bounds):
            olds, news = range(old_from + 1, old_to), range(new_from + 1, new_to)
            if olds and news:
                pairs += _common(
                    {i: likeness(old[i]) for i in olds}, {i: likeness(new[i]) for i in news}
                )
        pairs.sort()
    return dict(pairs)


def _first_field(value: Any) -> Hashable:
    """A row is known by its first field, such as its `id`."""
    if isinstance(value, dict) and value:
        return fingerprint([*next(iter(value.items()))])
    return object()


def _kind(value: Any) -> Hashable:
    return type(value).__name__


def _common(old: dict[int, Hashable], new: dict[int, Hashable]) -> list[tuple[int, int]]:
    """Pair equal items in turn, and keep the longest run of pairs that don't cross."""
    places: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in old.items():
        places[item].append(index)
    ends: list[tuple[int, int]] = []  # The last pair of the best run of each length.
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for index, item in new.items():
        if places[item]:
            pair = places[item].popleft(), index
            length = bisect_left(ends, pair)
            before[pair] = ends[length - 1] if length else None
            ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := before[run[-1]]):
        run.append(earlier)
    return run
