"""Judges a logged call under the plan before a change, and under the one after it."""

import os
from functools import cache, lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from obagent.guard.audit.record import PROXY, Logged
from obagent.judge.bounds import Bound, bounds_of
from obagent.judge.decision import Decision, Verdict, strictest
from obagent.judge.hosted import on_host
from obagent.judge.paths import pattern_for
from obagent.judge.reach import Reach
from obagent.judge.rules import Rulebook
from obagent.judge.territory import TERRITORY
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import GROUPS, MAIN
from obagent.plan.record import Names
from obagent.policy.builtin import shipped
from obagent.policy.inventory import host_table, vocabulary
from obagent.review.replay.acts import Deed

Effect = Literal["refused", "asked", "allowed", "undecided"]

_RANK: dict[Verdict, int] = {"allow": 0, "ask": 1, "deny": 2}
_AGENTS = {word: agent for agent, word in GROUPS.items()}
_REMEMBERED = 20_000  # Calls.


class Shift(Struct, frozen=True):
    effect: Effect
    verdict: Verdict | None  # Under the new plan, if it is known.
    rules: Names  # Those that would stop the call, that no longer would, or that might.


class _Side:
    """One plan on one host."""

    def __init__(self, plan: Plan, host: Host, folder: str) -> None:
        self.host, self.plan = host, on_host(plan, host).plan
        self.widest, self.at_start = Reach(self.plan).widest, self.plan.view()
        self.own_files = tuple(pattern_for(os.path.normpath(f"{folder}/{n}")) for n in plan.sources)

    def tools(self, call: Logged) -> Names:
        return () if call.tool == PROXY else self.host.aliases.get(call.tool, (call.tool,))

    def bounds(self, agent: str) -> list[Bound]:
        return [*bounds_of(self.plan, _AGENTS.get(agent, agent), self.own_files)]

    def needs_selecting(self, call: Logged) -> bool:
        return call.agent == MAIN and bool(self.widest.on_selection({*self.tools(call)}))

    def whole(self, call: Logged, selected: bool) -> Decision:
        """The log does not say what was selected, only whether that opened the tool."""
        agent = _AGENTS.get(call.agent, call.agent)
        decision = strictest(self.widest.decide(tool, agent) for tool in self.tools(call))
        if decision.verdict != "deny" and not selected and self.needs_selecting(call):
            return Decision("deny", call.rules)
        return decision


class _Change(Struct, frozen=True):
    """How the rules that bind one agent differ."""

    kept: Rulebook
    gone: Rulebook
    new: Rulebook
    sandbox: bool


class Judges:
    def __init__(self, old: Plan, new: Plan, folder: str) -> None:
        """`folder` is the policy's, from the project root."""
        self._plans, self._folder = (old, new), folder
        self._sides, self._change = cache(self._sides_on), cache(self._change_for)
        self._shift = lru_cache(_REMEMBERED)(self._judged)

    def shift(self, call: Logged) -> Shift | None:
        """Return how the call's verdict would change, if it would or might."""
        return self._shift(replace(call, time="", session="", plan="", outcome=None))

    def changes_sandbox(self, call: Logged) -> bool:
        runs = call.verdict != "deny" and any(act.verb == "run" for act in call.acts)
        return runs and self._change(call.host, call.agent, False).sandbox

    def _sides_on(self, host: str) -> list[_Side]:
        table = host_table(host) if host in shipped("hosts") else vocabulary()
        return [_Side(plan, table, self._folder) for plan in self._plans]

    def _change_for(self, host: str, agent: str, proxied: bool) -> _Change:
        old, new = (
            [b for b in s.bounds(agent) if b.sandbox or not proxied] for s in self._sides(host)
        )
        gone, added = [b for b in old if b not in new], [b for b in new if b not in old]
        parts = ([bound for bound in old if bound in new], gone, added)
        kept, before, after = (Rulebook(agent, part) for part in parts)
        return _Change(kept, before, after, any(bound.sandbox for bound in gone + added))

    def _judged(self, call: Logged) -> Shift | None:
        old, new = self._sides(call.host)
        listed = [side.plan.allowlists.paths for side in (old, new)]
        outside = any(a.verb == "read" and a.target.startswith(("~/", "//")) for a in call.acts)
        if call.agent != MAIN and outside and listed[0] != listed[1]:
            # The log has neither the session's folder nor the links that such a list depends on.
            more, fewer = {*listed[1]} - {*listed[0]}, {*listed[0]} - {*listed[1]}
            if more if TERRITORY in call.rules else fewer and call.verdict != "deny":
                return Shift("undecided", None, ("allowlists.paths",))
        if TERRITORY in call.rules:
            return None

        unopened = call.whole and call.verdict == "deny" and old.whole(call, True).verdict != "deny"
        selected = not (unopened and old.needs_selecting(call))
        before, after = old.whole(call, selected), new.whole(call, selected)
        doubts: Names = ()
        if new.needs_selecting(call) and not old.needs_selecting(call):
            at_start = strictest(map(new.at_start.decide, new.tools(call)))
            doubts = at_start.rules if at_start.verdict == "deny" else ()

        change = self._change(call.host, call.agent, call.tool == PROXY)
        deed = Deed(call)
        before = strictest([before, deed.as_logged(change.gone)])
        after = strictest([after, deed.at_least(change.new)])
        doubts += deed.in_doubt(change.new, change.gone)
        if before.verdict == after.verdict and not doubts:
            return None
        both = deed.as_logged(change.kept)
        before, after = strictest([before, both]), strictest([after, both])
        if _RANK[after.verdict] > _RANK[before.verdict]:
            return Shift(
                "refused" if after.verdict == "deny" else "asked", after.verdict, after.rules
            )
        if doubts and after.verdict != "deny":
            return Shift("undecided", None, (*dict.fromkeys(doubts),))
        return (
            Shift("allowed", after.verdict, before.rules)
            if before.verdict != after.verdict
            else None
        )
