"""What the rules of one agent let go, with an example of each path and site."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from obagent.judge.algebra.sets import Members
from obagent.judge.bounds import Bound
from obagent.judge.commands import covers
from obagent.judge.holder import Holder
from obagent.judge.paths import PathSet, Undecided
from obagent.judge.rules import Rulebook
from obagent.judge.sites import SiteSet
from obagent.plan.model import Verb
from obagent.plan.record import Names, names
from obagent.review.diff.rules.commands import CommandGates, lets_nothing_go, still_closes
from obagent.review.diff.rules.pieces import Piece, pieces

Manner = Literal[
    "open",
    "asking",  # It can, once a person agrees.
    "unasked",
    "unconfined",  # Only a program that its shell starts can.
    "gap",  # Likewise, though a rule forbids it: a sandbox holds some spellings better than others.
    "idle",  # No rule stops it, but it has no way to.
]

_MOST_UNDECIDED = 3  # Each takes a whole budget, and one is enough to call the change wider.


class Part(Struct, frozen=True):
    pattern: str | None  # None is all that lies `outside` these patterns.
    outside: Names = ()
    example: str = ""
    sure: bool = True
    kept: Names = ()  # The commands within it that stay closed.
    had: Names = ()  # And those that were open already.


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
        # Agents have most of their rules in common.
        self.example = cache(self._example)
        self.pieces_of_gates = cache(_pieces_of_gates)
        self.on_commands = cache(CommandGates)

    def _example(self, members: Members) -> str | None:
        """Return a member, None if there is none, or "" if that is not known."""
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
        of_gates = self.search.pieces_of_gates(self.was.gates, self.now.gates)
        for bound, its_pieces in (*of_gates, *pieces(self._earlier_lists(), self.now.lists)):
            found: dict[tuple[tuple[Verb, ...], Manner], dict[object, Part]] = defaultdict(dict)
            for piece in its_pieces:
                if any(piece.pattern in parts for parts in found.values()):
                    continue
                for (manner, example), verbs in self._gains(piece).items():
                    outside = () if piece.pattern else bound.except_
                    sure = piece.sure and (bool(example) or bound.verb == "run")
                    part = Part(
                        piece.pattern, outside, example, sure, self._kept(piece), _had(piece)
                    )
                    found[verbs, manner][piece.pattern] = part
            rule = f"only.{bound.verb}" if bound.patterns is None else bound.key
            for (verbs, manner), parts in found.items():
                yield Opening(verbs, manner, rule, self._is_gone(bound), (*parts.values(),))

    def _kept(self, piece: Piece) -> Names:
        if piece.closed.verb != "run" or piece.pattern is None:
            return ()
        return self.search.on_commands(self.now.gates).closed_within(piece.pattern)

    def _is_gone(self, bound: Bound) -> bool:
        if bound.patterns is None:
            return all(now.key != bound.key for now in self.now.lists)
        return bound.key.removeprefix("gates.") not in self.now.plan.rules

    def _earlier_lists(self) -> tuple[Bound, ...]:
        """To have had no tool for a verb is to have had an empty list, so say where it now goes."""
        lacked = {
            bound.key: replace(bound, except_=())
            for bound in self.now.lists
            if not self.was.ways(bound.verb)
        }
        return (*(b for b in self.was.lists if b.key not in lacked), *lacked.values())

    def _gains(self, piece: Piece) -> dict[tuple[Manner, str], tuple[Verb, ...]]:
        bound = piece.closed
        if bound.verb == "run":
            return {(manner, ""): ("run",)} if (manner := self._of_commands(piece)) else {}
        members = bound.members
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
        everything: Members = SiteSet.EVERYTHING if verb == "fetch" else PathSet.EVERYTHING
        if "shell" in ways or "judged" in ways:
            within = everything if "shell" in ways or verb == "fetch" else now.paths(verb, "judged")
            yield "open" if bound.action == "deny" else "unasked", now.left(within, verb, "ask")
            if bound.action == "deny" and any(each.action == "ask" for each in now.gates.on(verb)):
                yield "asking", now.left(within, verb, "deny")
        if "shell" in ways and bound.sandbox:
            yield "unconfined", now.left(everything, verb, "sandbox")
            if verb != "fetch":
                had = self.was.paths(verb, "shell") if piece.sure else PathSet.NOTHING
                yield "gap", now.paths(verb, "shell") - had
        if bound.patterns is not None:  # A gate also binds the tools that an agent gets later.
            yield "idle", now.left(everything, verb, "sandbox" if bound.sandbox else bound.action)

    def _of_commands(self, piece: Piece) -> Manner | None:
        was = piece.closed
        if lets_nothing_go(piece):
            return None
        lists = (each for each in self.now.lists if each.verb == "run")
        holding = self.search.on_commands(self.now.gates).still_closing(piece)
        holding |= {each.action for each in lists if still_closes(each, piece)}
        if holding & {"deny", was.action}:
            return None
        if not self.now.ways("run"):
            return None if was.patterns is None else "idle"
        return "unasked" if was.action == "ask" else "asking" if holding else "open"


def _pieces_of_gates(was: Rulebook, now: Rulebook) -> list[tuple[Bound, list[Piece]]]:
    return [*pieces(was.bounds, now.bounds)]


def _had(piece: Piece) -> Names:
    if piece.closed.verb != "run" or piece.opened is None:
        return ()
    return names(e for e in piece.closed.except_ if covers(piece.opened, e, opening=True))
