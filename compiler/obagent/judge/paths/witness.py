"""Finds a file that some patterns match and others don't, or proves that there is none."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, count, permutations

from obagent.judge.algebra.budget import Budget
from obagent.judge.paths import globs
from obagent.judge.paths.folding import cases, folded
from obagent.judge.paths.location import ANCHORS, Location
from obagent.judge.paths.pattern import Pattern

_NO_NAMES = frozenset(("", ".", ".."))
_MOST_PAIRED = 4


def witness(
    needed: Sequence[Pattern], avoided: Sequence[Pattern], budget: Budget
) -> Location | None:
    if any(_part_ways(*pair) for pair in combinations(needed[:_MOST_PAIRED], 2)):
        return None
    for anchor in ANCHORS:
        if any(anchor not in pattern.anchors for pattern in needed):
            continue
        here = [pattern for pattern in avoided if anchor in pattern.anchors]
        for path in chain(_natural(needed), _shortest(needed, here, budget)):
            budget.spend(10 + len(needed) + len(here))
            location = Location.of(anchor + path)
            fits = _NO_NAMES.isdisjoint(path.split("/")) and all(
                p.matches(location) for p in needed
            )
            if fits and not any(p.matches(location) for p in here):
                return location
    return None


def _part_ways(one: Pattern, other: Pattern) -> bool:
    """`docs/a/*` and `docs/b/` have nothing in common, which takes no search to see."""
    return any(folded(a) != folded(b) for a, b in zip(one.start, other.start, strict=False))


def _natural(needed: Sequence[Pattern]) -> Iterator[str]:
    """Paths that a person would think of: `docs/x`, `x.md`, and for both `docs/x.md`."""
    named = [pattern for pattern in needed if pattern.names][:_MOST_PAIRED]
    pairs = [*permutations(named, 2)]
    yield from map(_sample, named)
    yield from (_sample(a, star=_sample(b)) for a, b in pairs if a.folder)
    yield from (_sample(a, deep=_sample(b).removesuffix("/x")) for a, b in pairs if b.folder)
    yield from (_sample(a, star=_sample(b)) for a, b in pairs)
    yield from (f"{_sample(a)}/{_sample(b)}" for a, b in pairs)
    yield from (f"x/{_sample(pattern)}" for pattern in named) if named else ["x"]


@lru_cache(maxsize=1 << 12)
def _sample(pattern: Pattern, star: str = "x", deep: str = "") -> str:
    names = [globs.sample(glob, star) if glob else deep for glob in pattern.as_typed.globs]
    return "/".join(filter(None, [*names, star * pattern.folder]))


def _shortest(
    needed: Sequence[Pattern], avoided: Sequence[Pattern], budget: Budget
) -> Iterator[str]:
    """Try all paths, breadth first, but only one of those that leave the patterns in one state."""
    machine = _Machine([*needed, *avoided])
    spans = machine.spans[: len(needed)]
    ends = [1 << (span.bit_length() - 1) for span in machine.spans]
    wanted, fatal = sum(ends[: len(needed)]), sum(ends[len(needed) :])
    moves = machine.moves(budget)
    seen: set[tuple[int, str | None]] = {(machine.start, "")}
    queue: list[tuple[int, str | None, str]] = [(machine.start, "", "")]
    for state, name, path in queue:  # `name` is None once the last name is a possible one.
        budget.spend(len(moves) * (1 + state.bit_length() // 1024))
        for letter, advancing, staying in moves:
            entered = (state & advancing) << 1
            after = entered | (entered & machine.deep) << 1 | state & staying
            if after & fatal or (letter == "/" and name is not None):
                continue
            if letter == "/" and after & wanted == wanted:
                yield path
                return
            dots = letter == "." and name in ("", ".")
            longer = "" if letter == "/" else f"{name}." if dots else None
            if (after, longer) not in seen:
                seen.add((after, longer))
                if all(after & span for span in spans):
                    queue.append((after, longer, path + letter))


class _Machine:
    """Runs patterns side by side. A state has a bit for each place that a path has reached."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.spans: list[int] = []  # Each pattern's bits. The highest says that it has matched.
        self.start = self.deep = self.stars = self.ends = 0
        self.waiting: dict[tuple[str | globs.OneOf, bool], int] = {}  # For a token, in any case?
        bit = 1
        for pattern in patterns:
            first = bit
            for glob in pattern.form.globs + [(globs.STAR,)] * pattern.inside_only:
                if glob is None:
                    self.deep |= bit
                for token in (*(glob or ()), "/"):
                    if token is globs.STAR:
                        self.stars |= bit
                    else:
                        key = (token, not pattern.opening)
                        self.waiting[key] = self.waiting.get(key, 0) | bit
                        bit <<= 1
            self.start |= first | (first & self.deep) << 1
            self.ends |= bit
            bit <<= 1
            self.spans.append(bit - first)

    def moves(self, budget: Budget) -> list[tuple[str, int, int]]:
        """A letter of each kind that patterns tell apart, with the bits it advances and keeps."""
        named = {"/", "."}
        for token, any_case in self.waiting:
            for letter in token if isinstance(token, str) else token.letters:
                named.update(cases(letter) if any_case else letter)
        spare = chain("xyzabcdefghijklmnopqrstuvw0123456789", map(chr, count(0x4E00)))
        other = next(letter for letter in spare if letter not in named)
        classes = [
            (*key, bits) for key, bits in self.waiting.items() if not isinstance(key[0], str)
        ]
        budget.spend(len(named) * (4 + len(classes)))
        kinds: dict[tuple[int, str], str] = {}
        for letter in (other, *sorted(named - {"\0"}, key=_plainest_first)):
            forms = (letter, folded(letter))
            bits = self.waiting.get((forms[0], False), 0) | self.waiting.get((forms[1], True), 0)
            bits |= sum(
                b for token, any_case, b in classes if globs.accepts(token, forms[any_case])
            )
            kinds.setdefault((bits, letter if letter in "/." else ""), letter)
        always = self.deep | self.ends
        return [
            (letter, bits, always if letter == "/" else always | self.stars)
            for (bits, _), letter in kinds.items()
        ]


def _plainest_first(letter: str) -> tuple[bool, bool, bool, str]:
    return not letter.isascii(), not letter.isalnum(), not letter.islower(), letter
