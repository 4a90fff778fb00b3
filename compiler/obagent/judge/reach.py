"""What each agent can get done, by itself or through others.

Selecting more never closes a tool, so the widest selection stands for all of them.
"""

from functools import cached_property

from obagent.judge.view import SessionView
from obagent.plan.model import Plan
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE, REPLY_TOOL
from obagent.plan.record import Names

# Each tool within reach, with the tools that lead to it; none for one that the agent has itself.
Routes = dict[str, Names]


class Reach:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def children(self) -> dict[str, Names]:
        """Every kind of child, with its tools. A child never delegates, so that is its reach."""
        return self.widest.children

    @cached_property
    def widest(self) -> SessionView:
        return self.plan.view(None if self.plan.session.locked else self.plan.entries)

    @cached_property
    def main(self) -> Routes:
        """What the main agent reaches under some selection. A tool that asks counts as open."""
        return self._routes(self.widest, self.delegations())

    @cached_property
    def main_at_start(self) -> Routes:
        """What it reaches in a new session, before a person or a model adds an agent."""
        view = self.plan.view()
        planned = [step for step in self.delegations(view) if step[1] != MODEL_MADE]
        return self._routes(view, planned)

    def of(self, agent: str) -> Routes:
        return self.main if agent == MAIN else dict.fromkeys(self.children[agent], ())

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

    def _routes(self, view: SessionView, steps: list[tuple[str, str]]) -> Routes:
        routes: Routes = dict.fromkeys(view.offered, ())
        first = {self.children[child]: through for through, child in reversed(steps)}
        for tools, through in reversed(first.items()):
            for tool in tools:
                if tool != REPLY_TOOL:  # A child's reply gives its parent nothing.
                    routes.setdefault(tool, (through,))
        return routes
