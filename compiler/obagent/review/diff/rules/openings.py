"""What the rules of one agent let go, with an example of each path and site."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from obagent.judge.algebra.formulas import Formula
from obagent.judge.algebra.sets import PatternSet
from obagent.judge.bounds import Bound
from obagent.judge.commands import covers
from obagent.judge.holder import Holder
from obagent.judge.paths import PathSet, Undecided
from obagent.judge.sites import SiteSet
from obagent.plan.model import Verb
from obagent.plan.record import Names, names
from obagent.review.diff.rules.commands import lets_nothing_go, still_closes
from obagent.review.diff.rules.pieces import Piece, Successors

Manner = Literal[
    "open",
    "asking",  # It can, once a person agrees.
    "unasked",
    "unconfined",  # Only a program that its shell starts can.
    "gap",  # Likewise, though a rule forbids it: a sandbox holds some spellings better than others.
    "idle",  # No rule stops it, but it has no way to.
]
Members = PatternSet[Any, Any]

_MOST_UNDECIDED = 3  # Each takes a whole budget, and one is enough to call the change wider.


class Part(Struct, frozen=True):
    pattern: str | None  # None is all that lies `outside` these patterns.
    outside: Names = ()
    example: str = ""
    sure: bool = True
    kept: Names = ()  # The commands within it that stay closed.


class Opening(Struct, frozen=True):
    verbs: tuple[Verb, ...]
    manner: Manner
    rule: str  # What closed it: `gates.NAME`, or the agent's own `only.VERB`.
    gone: bool  # That rule is not merely changed.
    parts: tuple[Part, ...]


class Search:
    """Looks for examples, and stops trying where patterns are made to be hard."""

    def __init__(self) -> None:
        self._undecided = 0
        self._found: dict[Formula, str | None] = {}  # Agents share most of their rules.

    def example(self, members: Members) -> str | None:
        """Return a member, None if there is none, or "" if that is not known."""
        if members.formula not in self._found:
            self._found[members.formula] = self._look(members)
        return self._found[members.formula]

    def _look(self, members: Members) -> str | None:
        try:
            return members.example() if self._undecided < _MOST_UNDECIDED else ""
        except Undecided:
            self._undecided += 1
            return ""


class Openings:
    """Both sides are judged with the later tools, as a change of tools is reported by itself."""

    def __init__(self, was: Holder, now: Holder, search: Search) -> None:
        self.was, self.now, self.search = was, now, search

    def __iter__(self) -> Iterator[Opening]:
        successors = Successors(self.now.rules.bounds)
        for bound in self._earlier_bounds():
            found: dict[tuple[tuple[Verb, ...], Manner], dict[object, Part]] = defaultdict(dict)
            for piece in successors.pieces(bound):
                if any(piece.pattern in parts for parts in found.values()):
                    continue
                for (manner, example), verbs in self._gains(piece).items():
                    outside = () if piece.pattern else bound.except_
                    sure = piece.sure and (bool(example) or bound.verb == "run")
                    part = Part(piece.pattern, outside, example, sure, self._kept(piece))
                    found[verbs, manner][piece.pattern] = part
            rule = f"only.{bound.verb}" if bound.patterns is None else bound.key
            for (verbs, manner), parts in found.items():
                yield Opening(verbs, manner, rule, self._is_gone(bound), (*parts.values(),))

    def _kept(self, piece: Piece) -> Names:
        if piece.closed.verb != "run" or piece.pattern is None:
            return ()
        denying = (bound for bound in self.now.rules.on("run") if bound.action == "deny")
        closed = (pattern for bound in denying for pattern in bound.patterns or ())
        return names(each for each in closed if covers(piece.pattern, each, opening=False))

    def _is_gone(self, bound: Bound) -> bool:
        if bound.patterns is None:
            return all(now.key != bound.key for now in self.now.rules.bounds)
        return bound.key.removeprefix("gates.") not in self.now.plan.rules

    def _earlier_bounds(self) -> list[Bound]:
        """To have had no tool for a verb is to have had an empty list, so say where it now goes."""
        lacked = {
            bound.key: replace(bound, except_=())
            for bound in self.now.rules.bounds
            if bound.patterns is None and not self.was.ways(bound.verb)
        }
        return [*(b for b in self.was.rules.bounds if b.key not in lacked), *lacked.values()]

    def _gains(self, piece: Piece) -> dict[tuple[Manner, str], tuple[Verb, ...]]:
        bound = piece.closed
        if bound.verb == "run":
            return {(manner, ""): ("run",)} if (manner := self._of_commands(piece)) else {}
        members: Members = bound.sites if bound.verb == "fetch" else bound.paths
        if piece.opened:
            members &= (SiteSet if bound.verb == "fetch" else PathSet).opening([piece.opened])
        gains: dict[tuple[Manner, str], tuple[Verb, ...]] = {}
        for verb in ("read", "write") if bound.verb == "read" else (bound.verb,):
            for manner, open_now in self._layers(verb, piece):
                if gains and manner == "idle":
                    break
                if (example := self.search.example(members & open_now)) is not None:
                    gains[manner, example] = (*gains.get((manner, example), ()), verb)
                    break
        return gains

    def _layers(self, verb: Verb, piece: Piece) -> Iterator[tuple[Manner, Members]]:
        """Yield what is now open in each manner that the piece ruled out, the plainest first."""
        bound, now, ways = piece.closed, self.now, self.now.ways(verb)
        bounds = now.rules.on(verb)
        denying = [each for each in bounds if each.action == "deny"]
        held = [each for each in bounds if each.sandbox]
        if "shell" in ways or "judged" in ways:
            anywhere = "shell" in ways or verb == "fetch"
            within: Members = _left_by(verb, ()) if anywhere else now.paths(verb, "judged")
            yield "open" if bound.action == "deny" else "unasked", within & _left_by(verb, bounds)
            if bound.action == "deny" and len(denying) < len(bounds):
                yield "asking", within & _left_by(verb, denying)
        if "shell" in ways and bound.sandbox:
            yield "unconfined", _left_by(verb, held)
            if verb != "fetch":
                had = self.was.paths(verb, "shell") if piece.sure else PathSet.NOTHING
                yield "gap", now.paths(verb, "shell") - had
        if bound.patterns is not None:  # A gate also binds the tools that an agent gets later.
            as_strict = denying if bound.action == "deny" else bounds
            yield "idle", _left_by(verb, held if bound.sandbox else as_strict)

    def _of_commands(self, piece: Piece) -> Manner | None:
        was = piece.closed
        if lets_nothing_go(piece):
            return None
        holding = {now.action for now in self.now.rules.on("run") if still_closes(now, piece)}
        if holding & {"deny", was.action}:
            return None
        if not self._has_shell:
            return None if was.patterns is None else "idle"
        return "unasked" if was.action == "ask" else "asking" if holding else "open"

    @cached_property
    def _has_shell(self) -> bool:
        return bool(self.now.ways("run"))


def _left_by(verb: Verb, bounds: Sequence[Bound]) -> Members:
    if verb == "fetch":
        return SiteSet.EVERYTHING - SiteSet.union(bound.sites for bound in bounds)
    return PathSet.EVERYTHING - PathSet.union(bound.paths for bound in bounds)
