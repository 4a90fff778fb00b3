"""What one agent's own tools can touch. Every gap in enforcement counts as open."""

from collections.abc import Set
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

from msgspec.structs import replace

from obagent.judge.algebra.formulas import AnyOf, Many
from obagent.judge.algebra.sets import Members
from obagent.judge.bounds import Bound, Strength, lists_of
from obagent.judge.paths import Location, PathSet, pattern_for
from obagent.judge.paths.pattern import parsed
from obagent.judge.rules import Action, Fetch, Read, Rulebook, Write
from obagent.judge.sites import Site, SiteSet
from obagent.plan.model import Plan, Verb
from obagent.plan.names import CONFINED_TOOLS, FETCH_TOOLS, FILE_TOOLS, MAIN, POWER_OF, matches

# How rules reach a tool: by its arguments, by a sandbox, or not at all.
Hold = Literal["judged", "shell", "loose"]
Kind = TypeVar("Kind", bound=Members)

_FILE_VERBS: tuple[Verb, ...] = ("read", "write")
_PROC = PathSet.closing(["//proc/"])
_GIT = PathSet.closing([".git"]) & PathSet.PROJECT
_is_allowlist = lru_cache(maxsize=1 << 12)(SiteSet.is_allowlist)


class Holder:
    def __init__(self, plan: Plan, agent: str, tools: Set[str], gates: Rulebook) -> None:
        """Agents share `gates`, and what has been worked out about them."""
        self.plan, self.agent, self.tools = plan, agent, tools
        self.gates, self.lists = gates, tuple(lists_of(plan, agent))
        self._ways: dict[Verb, dict[Hold, list[str]]] = {}
        self._lost: dict[Hold, frozenset[str]] = {}

    @cached_property
    def rules(self) -> Rulebook:
        return Rulebook(self.agent, self.gates.bounds + self.lists)

    def on(self, verb: Verb) -> tuple[Bound, ...]:
        return self.gates.on(verb) + self._lists_on(verb)

    def _lists_on(self, verb: Verb) -> tuple[Bound, ...]:
        return tuple(bound for bound in self.lists if bound.is_on(verb))

    def ways(self, verb: Verb) -> dict[Hold, list[str]]:
        """Group the tools that have the verb's power by how rules reach them."""
        if verb not in self._ways:
            ways, powers = self._ways.setdefault(verb, {}), self.plan.powers
            for tool in sorted(t for t in self.tools if POWER_OF[verb] in powers.get(t, ())):
                ways.setdefault(hold_of(tool), []).append(tool)
        return self._ways[verb]

    def left(self, everything: Kind, verb: Verb, least: Strength) -> Kind:
        """Take away what the rules close, of those that are at least so strong."""
        kind, lists = type(everything), (bound.members.formula for bound in self._lists_on(verb))
        return everything - kind(self.gates.closed(verb, least)) - kind(AnyOf((*lists,)))

    def paths(self, verb: Verb, hold: Hold, spelled: str = "") -> PathSet:
        """`spelled` is a pattern whose letter case a new file would have."""
        if hold == "judged":
            return self.left(self._territory(verb), verb, "deny")
        if hold == "loose":
            return PathSet.EVERYTHING
        lists = PathSet.union(_mounted(bound, verb) for bound in self._lists_on(verb))
        gates = _all_mounted(self.gates, verb, spelled if verb == "write" else "")
        return PathSet.EVERYTHING - gates - lists

    def sites(self, hold: Hold) -> SiteSet:
        if hold == "judged":
            return self.left(SiteSet.EVERYTHING, "fetch", "deny")
        left = self.left(SiteSet.EVERYTHING, "fetch", "sandbox")
        # A program can use an address in place of a closed name. What a list leaves, it names.
        lists = [SiteSet.EVERYTHING - bound.sites for bound in self._lists_on("fetch")]
        held = hold == "shell" and any(map(_is_allowlist, [*lists, left]))
        return left if held else SiteSet.EVERYTHING

    def reaches(self, action: Action, hold: Hold) -> bool:
        match action:
            case Read(location):
                return self.paths("read", hold).matches(location)
            case Write(location):
                return self.paths("write", hold).matches(location)
            case Fetch(Site() as site):
                return self.sites(hold).matches(site)
        return self.rules.decide(action).verdict != "deny"

    def gap(self, bound: Bound, action: Action, hold: Hold) -> str | None:
        """Say why a rule that is about this action does not hold for such tools, if it doesn't."""
        if hold != "shell":
            return "no rule holds for these tools" if hold == "loose" else None
        if not bound.sandbox:
            why = "a sandbox can't ask" if bound.action == "ask" else "it has `sandbox: false`"
            return f"{why}, so it holds only for a line as typed"
        match action:
            case Read(location) if _PROC.matches(location):
                return "a sandbox has a `/proc` of its own, and hides none of it"
            case Read(location) if not _mounted(bound, "read").matches(location):
                return "outside the project, a sandbox hides only what `~/` or `//` names"
            case Write(location) if not _mounted(bound, "write").matches(location):
                return (
                    "a sandbox protects only the files that exist, unless a path is named in full"
                )
            case Fetch() if self.reaches(action, hold):
                return "a program can use an address in place of a closed name"
        return None

    def powers(self, tool: str) -> frozenset[str]:
        """Return the tool's powers, less those that the rules leave nothing of."""
        if (hold := hold_of(tool)) not in self._lost:
            self._lost[hold] = frozenset(self._emptied(hold))
        return frozenset(self.plan.powers.get(tool, ())) - self._lost[hold]

    def _emptied(self, hold: Hold) -> list[str]:
        if hold == "loose":
            return []
        left = {POWER_OF[verb]: self.paths(verb, hold) for verb in _FILE_VERBS}
        offline = self.sites(hold).is_empty()
        if offline and hold == "shell":  # With the network, it can push.
            left["source-control.write"] = left[POWER_OF["write"]] & PathSet.closing(["./.git"])
        # Most sets hold a path that is easy to guess, which spares a search among many rules.
        lists = (bound.except_ for bound in self._lists_on("write"))
        folders = ["", *("/".join(parsed(each[0], True).start) for each in lists if each)]
        guesses = [Location.of(f"./{folder}/x") for folder in folders]
        lost = [p for p, s in left.items() if not any(map(s.matches, guesses)) and s.is_empty()]
        return lost + [POWER_OF["fetch"]] * offline

    def _territory(self, verb: Verb) -> PathSet:
        """Where an agent's file tools may go, rules or none."""
        if self.agent == MAIN:
            return PathSet.EVERYTHING
        if verb == "write":
            return PathSet.PROJECT - _GIT
        folders = self.plan.allowlists.paths
        return PathSet.union([PathSet.PROJECT, *map(_wherever, folders)])


@lru_cache(maxsize=1 << 14)
def hold_of(tool: str) -> Hold:
    if tool in FILE_TOOLS or tool in FETCH_TOOLS:
        return "judged"
    return "shell" if matches(tool, CONFINED_TOOLS) else "loose"


@lru_cache(maxsize=1 << 10)
def _all_mounted(gates: Rulebook, verb: Verb, spelled: str) -> PathSet:
    held = [bound for bound in gates.on(verb) if bound.sandbox]
    if spelled:
        held = [_in_the_case_of(spelled, bound) for bound in held]
    return PathSet(Many(tuple(_mounted(bound, verb).formula for bound in held)))


@lru_cache(maxsize=1 << 14)
def _mounted(bound: Bound, verb: Verb) -> PathSet:
    """Return the part of a rule that a sandbox is sure to hold."""
    if bound.patterns is None:
        # Programs need the system's files, so `only.read` hides no more than the project.
        return bound.paths & PathSet.PROJECT if bound.verb == "read" else bound.paths
    if verb == "write":  # A mount can't stop a new file that a wildcard or a bare name matches.
        return PathSet.closing(
            (p for p in bound.patterns if parsed(p, False).is_named), bound.except_
        )
    placed = (p for p in bound.patterns if parsed(p, False).anchor)
    return (PathSet.closing(placed, bound.except_) - _PROC) | (bound.paths & PathSet.PROJECT)


def _in_the_case_of(spelled: str, bound: Bound) -> Bound:
    """A mount for `./docs/` does not stop a new `Docs`."""
    start = parsed(spelled, False).start

    def is_other_case(pattern: str) -> bool:
        pairs = zip(parsed(pattern, False).start, start, strict=False)
        return any(own != name and own.casefold() == name.casefold() for own, name in pairs)

    kept = bound.patterns and tuple(p for p in bound.patterns if not is_other_case(p))
    return bound if kept == bound.patterns else replace(bound, patterns=kept)


def _wherever(folder: str) -> PathSet:
    """Return every place that an item of `allowlists.paths` could be, on any machine."""
    names = [name for name in folder.split("/") if name not in ("", ".")]
    anywhere = ".." in names or (names[:1] != ["~"] and not folder.startswith("/"))
    if anywhere:
        last = names[len(names) - names[::-1].index("..") :] if ".." in names else names[1:]
        below = pattern_for("/".join(last))[2:]
        return PathSet.opening(f"{start}**/{below}" if below else start for start in ("~/", "//"))
    if names[:1] == ["~"]:
        return PathSet.opening([pattern_for("/".join(names[1:]), "~/")])
    places = [pattern_for("/".join(names), "//")]
    if (depth := {"root": 1, "home": 2, "Users": 2}.get(names[0]) if names else 0) is not None:
        places.append(pattern_for("/".join(names[depth:]), "~/"))
    return PathSet.opening(places)
