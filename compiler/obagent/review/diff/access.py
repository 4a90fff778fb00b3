"""What one side of a diff lets agents call, as the judge sees it."""

from collections.abc import Set
from functools import cached_property

from obagent.judge.holder import Holder
from obagent.judge.reach import Reach
from obagent.plan.model import Plan
from obagent.plan.names import AUTHORING_TOOLS, MAIN
from obagent.plan.record import Names

NO_PLAN = ""  # The gate that closes everything where there is no plan yet.


class Access:
    """What a plan closes, of the given tools. Each map gives the gates that close a tool."""

    def __init__(self, plan: Plan, tools: Set[str], own_files: Names) -> None:
        self.plan = plan
        self.reach = Reach(plan, own_files)
        self._tools, self._gates = tools, self.reach.widest.gates
        self.denied = self._gates.closing(MAIN, tools, "deny")
        self.asked = self._gates.closing(MAIN, tools, "ask")
        selecting = self._gates.closing(MAIN, tools, "select")
        self.on_selection = {t: selecting.get(t, ()) for t in self.reach.widest.on_selection(tools)}
        opened = {tool for entry in plan.entries.values() for tool in entry.opens}
        # For the main agent: what needs no selection, and what some selection gives.
        self.always = tools - self.denied.keys() - self.on_selection.keys()
        self.ever = self.always | (tools & opened) - self.denied.keys()

    def holder(self, agent: str) -> Holder:
        """An agent that the plan lacks, such as `CHILDREN`, has its rules and no tools."""
        if agent in self.reach.children:
            return self.reach.holder(agent)
        return self._main if agent == MAIN else self.reach.with_tools(agent, frozenset())

    @cached_property
    def _main(self) -> Holder:
        return self.reach.with_tools(MAIN, self.reach.widest.offered)

    def gated_alike(self, child: str) -> Names:
        """Return a key that is the same for children with the same gates."""
        return self._gates.singling_out(child)

    def closed_to(self, child: str) -> dict[str, Names]:
        return self._gates.closing(child, self._tools)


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
