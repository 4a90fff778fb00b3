"""Who can call what, before and after. A gate is judged here, by what it closes.

A loss is a gain read backwards, so one comparison runs in both directions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from msgspec import Struct

from obagent.judge.reach import HOST_CHILDREN, MODEL_MADE, Reach
from obagent.plan.model import Gate, Plan
from obagent.plan.names import AUTHORING_TOOLS, MAIN, REPLY_TOOL
from obagent.plan.record import Names, names
from obagent.review.diff.change import (
    MOST_LISTED,
    MOST_NAMED,
    Change,
    joined,
    more_names,
    named,
    quoted,
)
from obagent.review.powers import ability, all_powers, heading

NO_PLAN = ""  # The gate that closes everything where there is no plan yet.
ALLOWLIST = "allowlists.capabilities"


class Access:
    """What one plan closes, of the given tools. Each map gives the gates that close a tool."""

    def __init__(self, plan: Plan, tools: Set[str]) -> None:
        self.plan = plan
        self.reach = Reach(plan)
        self.denied: dict[str, Names] = {}
        self.asked: dict[str, Names] = {}
        self.on_selection: dict[str, Names] = dict.fromkeys(
            tools & (AUTHORING_TOOLS | plan.delegation_tools()), ()
        )
        self.closed_to_children: dict[str, Names] = {}
        for_main = {"deny": self.denied, "ask": self.asked, "select": self.on_selection}
        for name, gate in sorted(plan.deny.items()):
            maps = [for_main[gate.action]] if gate.applies_to != "children" else []
            maps += [self.closed_to_children] if gate.applies_to != "main" else []
            for tool in gate.closes(tools):
                for closers in maps:
                    closers[tool] = (*closers.get(tool, ()), name)
        opened = {tool for entry in plan.entries.values() for tool in entry.opens}
        # For the main agent: what needs no selection, and what some selection gives.
        self.always = tools - self.denied.keys() - self.on_selection.keys()
        self.ever = self.always | (tools & opened) - self.denied.keys()


class Cause(Struct, frozen=True, order=True):
    """The rules that closed a tool on one side only. With none, an agent's own request changed."""

    gates: Names = ()
    allowlist: bool = False
    tools: Names = ()  # Keeps different requests apart.


class ToolDiff:
    def __init__(self, old: Plan, new: Plan) -> None:
        tools = _telling_names(old, new)
        self.old, self.new = Access(old, tools), Access(new, tools)
        # One set of labels for both sides: a tool that is only described anew is no gain.
        self._labels = old.powers | new.powers
        self._order = [*dict.fromkeys(["shell.execute", *all_powers(new), *all_powers(old)])]
        self._powers: dict[Names, frozenset[str]] = {}

    @cached_property
    def _directions(self) -> tuple["_Gains", "_Gains"]:
        return _Gains(self, self.old, self.new), _Gains(self, self.new, self.old)

    def changes(self) -> Iterator[Change]:
        for gains in self._directions:
            yield from gains.changes()

    @cached_property
    def cited_gates(self) -> set[str]:
        """The gates that these changes name as their cause."""
        return {name for gains in self._directions for name in gains.cited_gates()}

    @cached_property
    def cited_capabilities(self) -> set[str]:
        """The same for the items of the allowlist."""
        cited = (gains for gains in self._directions if any(c.allowlist for c in gains.holders))
        return {name for gains in cited for name in gains.allowed}

    @cached_property
    def one_sided_gates(self) -> list[dict[Gate, str]]:
        """The gates that are removed, and those that are new, each with its name."""
        old, new = self.old.plan.deny, self.new.plan.deny
        return [
            {gates[name]: name for name in sorted(gates.keys() - others.keys())}
            for gates, others in ((old, new), (new, old))
        ]

    def powers(self, tools: Iterable[str]) -> frozenset[str]:
        key = (*tools,)
        if key not in self._powers:
            self._powers[key] = frozenset(p for tool in key for p in self._labels.get(tool, ()))
        return self._powers[key]

    def abilities(self, powers: Set[str]) -> str:
        """Complete "it can …"."""
        return joined(
            ability(power) if heading(power) != power else f"use {quoted(power)}"
            for power in self._order
            if power in powers
        )


class _Gains:
    """What agents can do `after` and could not `before`."""

    def __init__(self, diff: ToolDiff, before: Access, after: Access) -> None:
        self.diff, self.before, self.after = diff, before, after
        self.forwards = after is diff.new
        self.can = "can now" if self.forwards else "can no longer"
        self.state = "no longer closed" if self.forwards else "now closed"
        self.allowed = names(
            {*after.plan.allowlists.capabilities} - {*before.plan.allowlists.capabilities}
        )
        self.freed: dict[Cause, set[str]] = defaultdict(set)
        self.holders: dict[Cause, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.had: dict[str, Iterable[str]] = {}
        self.unselected: dict[Names, list[str]] = defaultdict(list)
        self.unasked: dict[Names, list[str]] = defaultdict(list)
        self._compare_main()
        self._compare_children()

    def _compare_main(self) -> None:
        before, after = self.before, self.after
        # To say that a power is lost, no child may have it either.
        self.had[MAIN] = before.ever if self.forwards else before.ever | before.reach.main.keys()
        for tool in sorted((before.denied.keys() | before.on_selection) - after.denied.keys()):
            if tool not in before.denied and tool not in after.always:
                continue
            gates = before.denied.get(tool) or before.on_selection[tool]
            if tool in before.ever:
                self.unselected[gates].append(tool)
                continue
            self.freed[Cause(gates)].add(tool)
            if tool in after.ever:
                self.holders[Cause(gates)][MAIN].append(tool)
        for tool in sorted(before.asked.keys() - after.asked.keys()):
            if tool not in before.denied and tool not in after.denied:
                self.unasked[before.asked[tool]].append(tool)

    def _compare_children(self) -> None:
        before, after = self.before, self.after
        lifted = {
            tool: gates
            for tool, gates in before.closed_to_children.items()
            if tool not in after.closed_to_children
        }
        told = {*self.unselected, *self.unasked}
        for tool, gates in lifted.items():
            if gates not in told:
                self.freed[Cause(gates)].add(tool)
        for agent, had, gained in self._children():
            self.had[agent] = had
            causes = {
                tool: Cause(lifted.get(tool, ()), not self._allowed_before(tool)) for tool in gained
            }
            own = Cause(tools=names(tool for tool in gained if causes[tool] == Cause()))
            for tool in sorted(gained):
                self.holders[own if causes[tool] == Cause() else causes[tool]][agent].append(tool)

    def _allowed_before(self, tool: str) -> bool:
        return self.diff.powers([tool]).isdisjoint(self.allowed)

    def _children(self) -> Iterator[tuple[str, Names, set[str]]]:
        """Yield each child that gains tools, with those that it had and those that it gains."""
        before, after = self.before.plan, self.after.plan
        for id in sorted(before.entries.keys() & after.entries.keys()):
            was, now = before.entries[id].child, after.entries[id].child
            if was and now and was.tools != now.tools and (gained := {*now.tools} - {*was.tools}):
                yield id, was.tools, gained
        if gained := {*after.host_children.tools} - {*before.host_children.tools}:
            yield HOST_CHILDREN, before.host_children.tools, gained
        # A stored request names capabilities, so each one counts by itself.
        offers = before.authoring.capabilities
        gained = {
            tool
            for capability, tools in after.authoring.capabilities.items()
            for tool in {*tools} - {*offers.get(capability, ())}
        }
        if gained:
            yield MODEL_MADE, names(tool for tools in offers.values() for tool in tools), gained

    def cited_gates(self) -> Iterator[str]:
        for gates in (*self.unselected, *self.unasked):
            yield from gates
        for cause in (*self.freed, *self.holders):
            yield from cause.gates

    def changes(self) -> Iterator[Change]:
        yield from self._through_children()
        for cause in sorted(
            self.holders, key=lambda cause: (MAIN not in self.holders[cause], cause)
        ):
            yield self._held(cause)
        for without, lifted in (("asking", self.unasked), ("an entry selected", self.unselected)):
            for gates, tools in lifted.items():
                summary = f"`{MAIN}` {self.can} call {named(tools, MOST_NAMED)} without {without}"
                yield self._change([MAIN], summary, [*_all_of(tools), *self._because(Cause(gates))])
        for cause in sorted(self.freed.keys() - self.holders.keys()):
            if self._idle(cause):
                yield self._unheld(cause)

    def _idle(self, cause: Cause) -> list[str]:
        """List what these gates let go, and yet no agent has."""
        return sorted(self.freed.get(cause, set()) - self._held_tools)

    @cached_property
    def _held_tools(self) -> set[str]:
        return {t for holders in self.holders.values() for tools in holders.values() for t in tools}

    def _through_children(self) -> Iterator[Change]:
        before, reach, powers = self.before, self.after.reach, self.diff.powers
        unknown = before.always - before.plan.powers.keys()
        gained = powers(reach.main) - powers([*before.reach.main, *unknown, *reach.widest.offered])
        ways: dict[str, dict[str, None]] = defaultdict(dict)
        for through, child in reach.delegations() if gained else ():
            for power in gained & powers(t for t in reach.children[child] if t != REPLY_TOOL):
                ways[power][through] = None
        by_way: dict[Names, set[str]] = defaultdict(set)
        for power in sorted(ways):
            by_way[(*ways[power],)].add(power)
        for throughs, reached in by_way.items():
            through = f"{',' * self.forwards} through {named(throughs, MOST_NAMED)}"
            what = self.diff.abilities(reached) + through
            yield self._change([MAIN], f"`{MAIN}` {self.can} {what}", [])

    def _held(self, cause: Cause) -> Change:
        holders, powers = self.holders[cause], self.diff.powers
        alike: dict[Names, list[str]] = defaultdict(list)
        for agent, tools in holders.items():
            alike[(*tools,)].append(agent)
        gained = {powers(tools) - powers(self.had[agent]) for agent, tools in holders.items()}
        every = names(tool for tools in alike for tool in tools)
        abilities = self.diff.abilities(frozenset().union(*gained))
        mixed = " between them" if len(gained if abilities else alike) > 1 else ""
        what = abilities or f"call {named(every, MOST_NAMED)}"
        if len(alike) > 1:
            details = [f"{named(who, MOST_LISTED)}: {named(tools)}" for tools, who in alike.items()]
        else:
            details = [f"tools: {named(every)}"] if abilities else _all_of(every)
            details += more_names([*holders])
        if asks := [tool for tool in holders.get(MAIN, ()) if tool in self.after.asked]:
            details += [f"`{MAIN}` must ask before it calls {named(asks)}"] * self.forwards
        if later := [tool for tool in holders.get(MAIN, ()) if tool in self.after.on_selection]:
            details += [f"`{MAIN}` needs an entry selected for {named(later)}"] * self.forwards
        if any(tool.endswith("*") for tool in every):
            details.append("a name that ends in `*` stands for tools that no inventory lists")
        if NO_PLAN not in cause.gates and (idle := self._idle(cause)):
            details.append(f"{self.state} too, though no agent's tools change: {named(idle)}")
        summary = f"{named(holders, MOST_NAMED)}{mixed} {self.can} {what}"
        return self._change(holders, summary, [*details, *self._because(cause)])

    def _unheld(self, cause: Cause) -> Change:
        tools = self._idle(cause)
        whom = "" if self.before.denied.keys() & tools else " to children"
        summary = f"{self.state}{whom}: {named(tools, MOST_NAMED)}, though no agent's tools change"
        subjects = [f"gates.{name}" for name in cause.gates]
        return self._change(subjects, summary, [*_all_of(tools), *self._because(cause)])

    def _because(self, cause: Cause) -> Iterator[str]:
        for name in cause.gates:
            if name != NO_PLAN:
                gone = "is removed" if self.forwards else "is new"
                how = "has changed" if name in self.after.plan.deny else gone
                yield f"because the gate {quoted(name)} {how}"
        if cause.allowlist:
            verb = "adds" if self.forwards else "drops"
            yield f"because `{ALLOWLIST}` {verb} {named(self.allowed)}"

    def _change(self, subjects: Iterable[str], summary: str, details: list[str]) -> Change:
        return Change(
            "widen" if self.forwards else "narrow", ", ".join(subjects), summary, (*details,)
        )


def _all_of(tools: Names | list[str]) -> list[str]:
    """Spell out a list that a summary cuts short."""
    return [f"tools: {named(tools)}"] if len(tools) > MOST_NAMED + 1 else []


def _telling_names(old: Plan, new: Plan) -> set[str]:
    """Return a name for each way in which the two plans can treat a tool.

    A prefix stands for the tools, known to no inventory, that it is the longest to match.
    """
    tools = {*AUTHORING_TOOLS}
    for plan in (old, new):
        tools.update(*(gate.tools + gate.except_ for gate in plan.deny.values()))
        tools.update(*(entry.opens for entry in plan.entries.values()))
    # A delegation tool that only one side has comes or goes with its entry or its mode.
    one_sided = old.delegation_tools() ^ new.delegation_tools()
    return (tools - one_sided) | old.powers.keys() | new.powers.keys()
