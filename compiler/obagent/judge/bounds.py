"""One list of patterns that binds an agent, whether a gate or its own `only` says so."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal

from msgspec import Struct

from obagent.judge.agents import binds
from obagent.judge.algebra.sets import Members
from obagent.judge.paths import PathSet, Roots, pattern_for
from obagent.judge.sites import SiteSet
from obagent.plan.model import VERBS, Plan, Rule, Verb
from obagent.plan.names import AGENT_FILES, MAIN
from obagent.plan.record import Names

Strength = Literal["ask", "deny", "sandbox"]  # Each holds wherever those before it do.


class Bound(Struct, frozen=True, dict=True):
    key: str  # Such as "gates.keys" or "entries.docs.only.write".
    action: Literal["ask", "deny"]
    verb: Verb
    patterns: Names | None  # None is everything.
    except_: Names
    sandbox: bool  # It holds for whatever a shell starts, too.
    message: str = ""

    def is_on(self, verb: Verb) -> bool:
        """What can't be read can't be written either."""
        return self.verb == verb or (verb == "write" and self.verb == "read")

    def is_at_least(self, strength: Strength) -> bool:
        return self.sandbox if strength == "sandbox" else self.action in ("deny", strength)

    @cached_property
    def paths(self) -> PathSet:
        if self.patterns is None:
            return PathSet.EVERYTHING - PathSet.opening(self.except_)
        return PathSet.closing(self.patterns, self.except_)

    @cached_property
    def sites(self) -> SiteSet:
        return SiteSet.closing(("*",) if self.patterns is None else self.patterns, self.except_)

    @property
    def members(self) -> Members:
        return self.sites if self.verb == "fetch" else self.paths


def bounds_of(plan: Plan, agent: str, own_files: Names = ()) -> tuple[Bound, ...]:
    """`own_files` are patterns that the gate `agent_files` closes besides its own."""
    return (*gates_of(plan, agent, own_files), *lists_of(plan, agent))


def gates_of(plan: Plan, agent: str, own_files: Names) -> Iterator[Bound]:
    for name, rule in plan.rules.items():
        if binds(rule.applies_to, agent):
            yield from _of_rule(name, rule, agent == MAIN, own_files if name == AGENT_FILES else ())


def lists_of(plan: Plan, agent: str) -> Iterator[Bound]:
    entry = plan.entries.get(agent)
    for verb in VERBS if entry and entry.child and (only := entry.child.only) else ():
        if (allowed := getattr(only, verb)) is not None:
            yield Bound(f"entries.{agent}.only.{verb}", "deny", verb, None, allowed, verb != "run")


@lru_cache(maxsize=1 << 14)
def _of_rule(name: str, rule: Rule, for_main: bool, own_files: Names) -> tuple[Bound, ...]:
    """Agents share these, and so the sets that they have built."""
    action = rule.action if for_main else "deny"  # A child can't ask, and nor can a sandbox.
    held = rule.sandbox and action == "deny"
    return tuple(
        Bound(
            f"gates.{name}",
            action,
            verb,
            patterns,
            rule.except_,
            held and verb != "run",
            rule.message,
        )
        for verb in VERBS
        if (patterns := getattr(rule, verb) + (own_files if verb == "write" else ()))
    )


def patterns_at(roots: Roots, folders: Iterable[str], files: Iterable[str]) -> Names:
    """Return a pattern for each file, absolute or relative to any of the folders."""
    files = [*files]
    paths = (os.path.normpath(os.path.join(folder, file)) for folder in folders for file in files)
    places = (roots.locate(path) for path in dict.fromkeys(paths))
    return tuple(pattern_for(at.spellings[0].text.rstrip("/"), at.anchor) for at in places)
