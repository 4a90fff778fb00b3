"""The tools that agents can call after a change and could not before, and why.

A gate is judged here, by what it closes. tools.py puts the result into words.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from obagent.plan.names import CHILDREN, GROUPS, HOST_CHILDREN, MAIN, MODEL_MADE, REPLY_TOOL
from obagent.plan.record import Names, names
from obagent.review.diff.access import Access
from obagent.review.powers import allows_every_capability

Powers = Callable[[Iterable[str]], frozenset[str]]


class Cause(Struct, frozen=True, order=True):
    """What kept a tool away on one side only. With nothing, an agent's own request changed."""

    gates: Names = ()
    allowlist: bool = False
    bindings: Names = ()  # The capabilities that give the tool on one side only.
    tools: Names = ()  # Keeps different requests apart.


class ToolGains:
    def __init__(self, before: Access, after: Access, powers: Powers) -> None:
        self.before, self.after, self.powers = before, after, powers
        self.freed: dict[Cause, set[str]] = defaultdict(set)
        self.freed_for: dict[Cause, dict[str, None]] = defaultdict(dict)  # Which children.
        self.holders: dict[Cause, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.had: dict[str, Iterable[str]] = {}
        self.unselected: dict[Names, list[str]] = defaultdict(list)
        self.unasked: dict[Names, list[str]] = defaultdict(list)
        self._usable: dict[object, frozenset[str]] = {}
        self._compare_main()
        self._compare_children()

    @cached_property
    def allowed(self) -> Names:
        """The capabilities that only the allowlist kept from children."""
        before, after = (side.plan.allowlists.capabilities for side in (self.before, self.after))
        added = names({*after} - {*before})
        return () if added and allows_every_capability(self.before.plan) else added

    def _compare_main(self) -> None:
        before, after = self.before, self.after
        self.had[MAIN] = before.ever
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
        lifted = self._lift_gates()
        allowed = {*self.allowed}
        for agent, had, gained in self._children():
            self.had[agent] = had
            causes = {
                tool: Cause(
                    lifted[agent].get(tool, ()),
                    not allowed.isdisjoint(self.powers([tool])),
                    self._newly_bound.get(tool, ()),
                )
                for tool in gained
            }
            own = Cause(tools=names(tool for tool in gained if causes[tool] == Cause()))
            for tool in sorted(gained):
                self.holders[own if causes[tool] == Cause() else causes[tool]][agent].append(tool)

    def _lift_gates(self) -> dict[str, dict[str, Names]]:
        """For each child, map the tools that no gate closes any more to the gates that did."""
        before, after = self.before, self.after
        lasting = before.reach.children.keys() & after.reach.children.keys()
        alike: dict[object, list[str]] = defaultdict(list)
        for child in (CHILDREN, *sorted(lasting | GROUPS.keys())):
            alike[before.gated_alike(child), after.gated_alike(child)].append(child)
        told = {*self.unselected, *self.unasked}
        by_child: dict[str, dict[str, Names]] = {}
        for children in alike.values():
            was, now = before.closed_to(children[0]), after.closed_to(children[0])
            lifted = {tool: gates for tool, gates in was.items() if tool not in now}
            by_child |= dict.fromkeys(children, lifted)
            for gates in {*lifted.values()} - told:
                self.freed[Cause(gates)].update(tool for tool in lifted if lifted[tool] == gates)
                self.freed_for[Cause(gates)] |= dict.fromkeys(children)
        return by_child

    @cached_property
    def _newly_bound(self) -> dict[str, Names]:
        bound: dict[str, Names] = {}
        for capability, tools in sorted(self.after.plan.bindings.items()):
            for tool in {*tools} - {*self.before.plan.bindings.get(capability, ())}:
                bound[tool] = (*bound.get(tool, ()), capability)
        return bound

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

    def idle(self, cause: Cause) -> list[str]:
        """List what these gates let go, and yet no agent has."""
        return sorted(self.freed.get(cause, set()) - self._held)

    @cached_property
    def _held(self) -> set[str]:
        return {t for holders in self.holders.values() for tools in holders.values() for t in tools}

    def usable(self, side: Access, agent: str, tools: Iterable[str]) -> frozenset[str]:
        """Return the powers of these tools, less those that the agent's rules leave nothing of."""
        key = (side.holder(agent), (*tools,))
        if key not in self._usable:
            holder, known = key[0], side.plan.powers
            emptied = {tool: {*known.get(tool, ())} - holder.powers(tool) for tool in key[1]}
            self._usable[key] = frozenset().union(*(self.powers([t]) - emptied[t] for t in key[1]))
        return self._usable[key]

    def through_children(self) -> dict[Names, set[str]]:
        """Return the powers that the main agent gains only by delegating, by the tools for that."""
        before, after = self.before, self.after
        steps = after.reach.delegations()
        if not self.holders and {*steps} <= {*before.reach.delegations()}:
            return {}  # No agent has a new tool, and none is newly within reach.
        had = self.usable(before, MAIN, before.always)
        if lacked := self.powers(after.reach.main) - had:
            lacked -= self.usable(after, MAIN, after.reach.widest.offered)
            lacked -= self.usable(before, MAIN, before.reach.widest.offered)
        ways: dict[str, dict[str, None]] = defaultdict(dict)
        for _, child in before.reach.delegations():
            lacked -= self._lends(before, child, lacked)
        for through, child in steps:
            for power in self._lends(after, child, lacked):
                ways[power][through] = None
        by_way: dict[Names, set[str]] = defaultdict(set)
        for power in sorted(ways):
            by_way[(*ways[power],)].add(power)
        return by_way

    def _lends(self, side: Access, child: str, wanted: frozenset[str]) -> frozenset[str]:
        tools = [tool for tool in side.reach.children[child] if tool != REPLY_TOOL]
        if not wanted or wanted.isdisjoint(self.powers(tools)):
            return frozenset()
        return wanted & self.usable(side, child, tools)
