"""Gains and losses of tools, in words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from obagent.plan.names import CHILDREN, MAIN
from obagent.plan.record import Names, names
from obagent.review.diff.access import NO_PLAN
from obagent.review.diff.change import (
    GAIN,
    LOSS,
    MOST_LISTED,
    MOST_NAMED,
    Change,
    Direction,
    more_names,
    named,
    quoted,
)
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.tool_gains import Cause, ToolGains


def tool_changes(both: Comparison) -> Iterator[Change]:
    for direction, gains in zip((GAIN, LOSS), both.tool_gains, strict=True):
        yield from _Account(both, gains, direction).changes()


class _Account:
    def __init__(self, both: Comparison, gains: ToolGains, direction: Direction) -> None:
        self.both, self.gains, self.way = both, gains, direction

    def changes(self) -> Iterator[Change]:
        gains, can = self.gains, self.way.can
        for throughs, powers in gains.through_children().items():
            through = f"{',' * (self.way is GAIN)} through {named(throughs, MOST_NAMED)}"
            yield self._change([MAIN], f"`{MAIN}` {can} {self.both.abilities(powers)}{through}", [])
        for cause in sorted(gains.holders, key=lambda c: (MAIN not in gains.holders[c], c)):
            yield self._held(cause)
        for without, lifted in (("asking", gains.unasked), ("an entry selected", gains.unselected)):
            for gates, tools in lifted.items():
                summary = f"`{MAIN}` {can} call {named(tools, MOST_NAMED)} without {without}"
                yield self._change([MAIN], summary, [*_all_of(tools), *self._because(Cause(gates))])
        for cause in sorted(gains.freed.keys() - gains.holders.keys()):
            if gains.idle(cause):
                yield self._unheld(cause)

    def _held(self, cause: Cause) -> Change:
        holders, after = self.gains.holders[cause], self.gains.after
        alike: dict[Names, list[str]] = defaultdict(list)
        for agent, tools in holders.items():
            alike[(*tools,)].append(self.both.label(agent))
        agents = [*map(self.both.label, holders)]
        gained = {self._new_powers(agent, tools) for agent, tools in holders.items()}
        every = names(tool for tools in alike for tool in tools)
        abilities = self.both.abilities(frozenset().union(*gained))
        mixed = " between them" if len(gained if abilities else alike) > 1 else ""
        what = abilities or f"call {named(every, MOST_NAMED)}"
        if len(alike) > 1:
            details = [f"{named(who, MOST_LISTED)}: {named(tools)}" for tools, who in alike.items()]
        else:
            details = [f"tools: {named(every)}"] if abilities else _all_of(every)
            details += more_names(agents)
        of_main = holders.get(MAIN, ()) if self.way is GAIN else ()
        if asks := [tool for tool in of_main if tool in after.asked]:
            details.append(f"`{MAIN}` must ask before it calls {named(asks)}")
        if later := [tool for tool in of_main if tool in after.on_selection]:
            details.append(f"`{MAIN}` needs an entry selected for {named(later)}")
        if any(tool.endswith("*") for tool in every):
            details.append("a name that ends in `*` stands for tools that no inventory lists")
        if NO_PLAN not in cause.gates and (idle := self.gains.idle(cause)):
            details.append(f"{self.way.closed} too, though no agent's tools change: {named(idle)}")
        summary = f"{named(agents, MOST_NAMED)}{mixed} {self.way.can} {what}"
        return self._change(agents, summary, [*details, *self._because(cause)])

    def _new_powers(self, agent: str, tools: list[str]) -> frozenset[str]:
        gains = self.gains
        had = gains.usable(gains.before, agent, gains.had[agent])
        if agent == MAIN and self.way is LOSS:  # A power is not lost while a child has it.
            had |= gains.before.reach.powers(MAIN)
        return gains.usable(gains.after, agent, tools) - had

    def _unheld(self, cause: Cause) -> Change:
        tools = self.gains.idle(cause)
        children = [*map(self.both.label, self.gains.freed_for[cause])]
        whom = " to children" if CHILDREN in children else f" to {named(children, MOST_NAMED)}"
        whom *= bool(children) and self.gains.before.denied.keys().isdisjoint(tools)
        what = f"{named(tools, MOST_NAMED)}, though no agent's tools change"
        subjects = [f"gates.{name}" for name in cause.gates]
        details = [*_all_of(tools), *self._because(cause)]
        return self._change(subjects, f"{self.way.closed}{whom}: {what}", details)

    def _because(self, cause: Cause) -> Iterator[str]:
        way = self.way
        for name in cause.gates:
            if name != NO_PLAN:
                how = "has changed" if name in self.gains.after.plan.deny else way.gone
                yield f"because the gate {quoted(name)} {how}"
        if cause.bindings:
            bound = "now bound" if way is GAIN else "no longer bound"
            yield f"because these tools are {bound} to {named(cause.bindings)}"
        if cause.allowlist:
            yield f"because `allowlists.capabilities` {way.adds} {named(self.gains.allowed)}"

    def _change(self, subjects: Iterable[str], summary: str, details: list[str]) -> Change:
        return Change(self.way.effect, ", ".join(subjects), summary, (*details,))


def _all_of(tools: Names | list[str]) -> list[str]:
    """Spell out a list that a summary cuts short."""
    return [f"tools: {named(tools)}"] if len(tools) > MOST_NAMED + 1 else []
