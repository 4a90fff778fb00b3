"""What each agent can get done, by itself or through others.

Selecting more never closes a tool, so the widest selection stands for all of them.
"""

from collections.abc import Set
from functools import cached_property

from obagent.judge.agents import Listings
from obagent.judge.bounds import gates_of
from obagent.judge.holder import Holder
from obagent.judge.paths import PathSet
from obagent.judge.rules import Rulebook
from obagent.judge.sites import SiteSet
from obagent.judge.view import SessionView
from obagent.plan.model import Plan, Verb
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE, REPLY_TOOL
from obagent.plan.record import Names

# Each tool within reach, with the tools that lead to it; none for one that the agent has itself.
Routes = dict[str, Names]
Way = tuple[Names, Holder]  # The tools that lead to an agent, and that agent.


class Reach:
    """By default under any selection; with `at_start`, in a new session. Asking counts as open."""

    def __init__(self, plan: Plan, own_files: Names = ()) -> None:
        self.plan, self.own_files = plan, own_files
        self._alike: dict[object, Holder] = {}
        self._gates: dict[object, Rulebook] = {}
        self._listings = Listings({name: rule.applies_to for name, rule in plan.rules.items()})

    @cached_property
    def widest(self) -> SessionView:
        return self.plan.view(None if self.plan.session.locked else self.plan.entries)

    @cached_property
    def children(self) -> dict[str, Names]:
        """Every kind of child, with its tools. A child never delegates, so that is its reach."""
        return self.widest.children

    @cached_property
    def main(self) -> Routes:
        return self.of(MAIN)

    def of(
        self,
        agent: str,
        among: Set[str] | None = None,
        power: str | None = None,
        *,
        at_start: bool = False,
    ) -> Routes:
        """Return the tools within reach. With `power`, those that the rules leave some of it."""
        routes: Routes = {}
        for via, holder in self.ways(agent, at_start=at_start):
            for tool in holder.tools if among is None else holder.tools & among:
                # A child's reply gives its parent nothing.
                if not (via and tool == REPLY_TOOL) and (not power or power in holder.powers(tool)):
                    routes.setdefault(tool, via)
        return routes

    def powers(self, agent: str) -> frozenset[str]:
        holders = (holder for _, holder in self.ways(agent))
        return frozenset().union(*(each.powers(tool) for each in holders for tool in each.tools))

    def paths(self, agent: str, verb: Verb, *, at_start: bool = False) -> PathSet:
        holders = (holder for _, holder in self.ways(agent, at_start=at_start))
        return PathSet.union(h.paths(verb, hold) for h in holders for hold in h.ways(verb))

    def sites(self, agent: str, *, at_start: bool = False) -> SiteSet:
        holders = (holder for _, holder in self.ways(agent, at_start=at_start))
        return SiteSet.union(h.sites(hold) for h in holders for hold in h.ways("fetch"))

    def ways(self, agent: str, *, at_start: bool = False) -> list[Way]:
        """List the agent itself, then one of each kind of child that it can set to work."""
        if agent != MAIN:
            return [((), self.holder(agent))] if agent in self.children else []
        return self._ways_at_start if at_start else self._ways_ever

    def holder(self, child: str) -> Holder:
        """Children with the same tools and rules share one, so large plans stay cheap."""
        entry, tools = self.plan.entries.get(child), self.children[child]
        only = entry.child.only if entry and entry.child else None
        key = (tools, only, self._gates_of(child))
        if key not in self._alike:
            self._alike[key] = self.with_tools(child, frozenset(tools))
        return self._alike[key]

    def with_tools(self, agent: str, tools: Set[str]) -> Holder:
        return Holder(self.plan, agent, tools, self._gates_of(agent))

    def _gates_of(self, agent: str) -> Rulebook:
        key = (agent == MAIN, self._listings.of(agent))
        if key not in self._gates:
            self._gates[key] = Rulebook(agent, gates_of(self.plan, agent, self.own_files))
        return self._gates[key]

    @cached_property
    def _ways_ever(self) -> list[Way]:
        return self._ways(self.widest, self.delegations())

    @cached_property
    def _ways_at_start(self) -> list[Way]:
        """Before a person or a model adds an agent."""
        view = self.plan.view()
        return self._ways(view, [step for step in self.delegations(view) if step[1] != MODEL_MADE])

    def _ways(self, view: SessionView, steps: list[tuple[str, str]]) -> list[Way]:
        first: dict[Holder, Names] = {self.with_tools(MAIN, view.offered): ()}
        for through, child in steps:
            first.setdefault(self.holder(child), (through,))
        return [(via, holder) for holder, via in first.items()]

    def delegations(self, view: SessionView | None = None) -> list[tuple[str, str]]:
        """List each tool with which the main agent sets a child to work, and that child.

        That is in the session `view` or, by default, in any session.
        """
        offered = (view or self.widest).offered
        entries = [(id, self.plan.entries[id]) for id in self.children if id in self.plan.entries]
        steps = [(tool, id) for id, entry in entries for tool in entry.opens if tool in offered]
        steps += [(t, HOST_CHILDREN) for t in self.plan.host_children.started_by if t in offered]
        if MODEL_MADE in self.children:
            steps += [(t, MODEL_MADE) for t in ("agent_create", "agent_update") if t in offered][:1]
        if view is None and REPLY_TOOL in offered:
            # A person starts a role, and the main agent can then steer it.
            steps += [(REPLY_TOOL, id) for id, entry in entries if entry.role]
        return steps
