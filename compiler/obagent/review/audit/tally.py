"""Counts calls by group, and says in words what the calls of a group did."""

from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

from obagent.diagnostics.wording import counted, joined
from obagent.guard.audit.record import Logged
from obagent.review.diff.change import quoted

Key = TypeVar("Key", bound=Hashable)

MOST_SHOWN = 80  # Characters of a target.
_MOST_KINDS = 100_000  # Of calls that are told apart. Any others count only for their group.
_DOING = {"read": "reading", "write": "writing", "run": "running", "fetch": "fetching"}


def has_run(call: Logged) -> bool:
    """A host may not tell how a question ended, and then the call may have run."""
    return call.verdict == "allow" or (call.verdict == "ask" and call.outcome in (None, "approved"))


def short(text: str) -> str:
    return text if len(text) <= MOST_SHOWN else text[: MOST_SHOWN - 1] + "…"


class Tally(Generic[Key]):
    def __init__(self) -> None:
        self.totals: Counter[Key] = Counter()
        self._kinds: dict[Key, Counter[tuple[str, str]]] = {}
        self._room = _MOST_KINDS

    def add(self, key: Key, call: Logged) -> None:
        self.totals[key] += 1
        act = call.acts[0] if call.acts else None
        kind = (_DOING[act.verb], short(act.target)) if act else ("calling", short(call.tool))
        if (kinds := self._kinds.get(key)) is None:
            kinds = self._kinds[key] = Counter()
        if kind in kinds or self._room > 0 or not kinds:
            self._room -= kind not in kinds
            kinds[kind] += 1

    def deeds(self, key: Key, most: int = 3) -> str:
        """Return "running `a` (9), running `b` (3) and 2 more calls"."""
        top = self._kinds[key].most_common(most)
        rest = self.totals[key] - sum(count for _, count in top)
        words = [
            f"{doing} {quoted(target)}" + f" ({count:,})" * (count < self.totals[key])
            for (doing, target), count in top
        ]
        return joined([*words, *[counted(rest, "more call")] * bool(rest)])
