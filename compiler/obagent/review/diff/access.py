"""What one side of a diff lets agents call, as the judge sees it."""

from collections.abc import Set
from functools import cached_property

from obagent.judge.reach import Reach
from obagent.plan.model import Plan
from obagent.plan.names import AUTHORING_TOOLS
from obagent.plan.record import Names

NO_PLAN = ""  # The gate that closes everything where there is no plan yet.


class Access:
    """What a plan closes, of the given tools. Each map gives the gates that close a tool."""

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

    @cached_property
    def allows_every_capability(self) -> bool:
        """A plan spells out an allowlist that its policy leaves unset, as all that it knows."""
        from obagent.policy.inventory import built_in_capabilities

        known = {*built_in_capabilities().ids, *self.plan.bindings}
        return known.issubset(self.plan.allowlists.capabilities)


def telling_names(old: Plan, new: Plan) -> set[str]:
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
