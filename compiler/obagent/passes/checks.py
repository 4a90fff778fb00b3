"""Proves a policy's `checks`."""

from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic, Related
from obagent.diagnostics.wording import counted, did_you_mean
from obagent.judge.reach import Reach, Routes
from obagent.passes.kinds import kind_of, tools_of_entries
from obagent.passes.toolbox import Toolbox, items_at, likely_capability, unbound, unknown_tool
from obagent.plan.names import MAIN, covered
from obagent.plan.record import Names
from obagent.policy.model import Policy
from obagent.source.node import Node

KNOWN_TOOLS_ONLY = "checks on `main` cover known tools only"


class Checks:
    def __init__(self, policy: Policy, toolbox: Toolbox, reach: Reach) -> None:
        self.policy = policy
        self.toolbox = toolbox
        self.reach = reach
        entries = policy.entries.items()
        # Disabled agents are known too: a `cannot` about one holds, so tightening breaks nothing.
        self.agents = {MAIN, *(id for id, entry in entries if kind_of(entry) != "native")}
        self.tools = toolbox.powers.keys() | tools_of_entries(policy)

    def mistakes(self) -> Iterator[Diagnostic]:
        """Report checks that could not fail."""
        for name, check in self.policy.checks.items():
            path = ("checks", name)
            if check.agent is None:
                yield from self.policy.missing(path, "`agent`", "say whom it is about")
            elif not covered([check.agent], self.agents):
                help = did_you_mean(check.agent, self.agents, "name `main`, a subagent or a role")
                message = f"`{check.agent}` matches no agent"
                yield self.policy.error("unknown-entry", (*path, "agent"), message, help)
            if not check.can and not check.cannot:
                yield from self.policy.missing(path, "`can` or `cannot`", "say what must hold")
            for key in ("can", "cannot"):
                for item in items_at(self.policy, (*path, key)):
                    if not self._targets(item.data):
                        yield self._matches_nothing(item)

    def _matches_nothing(self, item: Node) -> Diagnostic:
        if item.data in self.toolbox.bindings:
            return unbound(item.data, item.at)
        if "." not in item.data:
            return unknown_tool(item, self.tools)
        help = likely_capability(item.data, self.toolbox)
        message = f"`{item.data}` is not a known capability"
        return Diagnostic(code="unknown-capability", message=message, at=item.at, help=help)

    def _targets(self, name: str) -> set[str]:
        if name in self.toolbox.bindings:
            return self.toolbox.with_power({name})
        return covered([name], self.tools)

    def failures(self) -> Iterator[Diagnostic]:
        children = self.reach.children
        for name, check in self.policy.checks.items():
            everyone = check.agent == "*"
            matched = {MAIN, *children} if everyone else covered([check.agent or ""], self.agents)
            agents = sorted(matched, key=lambda agent: (agent != MAIN, agent))
            for item in items_at(self.policy, ("checks", name, "cannot")):
                targets = self._targets(item.data)
                if failing := [a for a in agents if not targets.isdisjoint(self._ever(a))]:
                    yield self._reaches(name, item, failing, targets)
            for item in items_at(self.policy, ("checks", name, "can")):
                targets = self._targets(item.data)
                if failing := [a for a in agents if targets.isdisjoint(self._at_start(a))]:
                    lack = f"{_who(failing)} can't reach `{item.data}` in a new session"
                    message = f"`{name}` fails: {lack}"
                    help = f"`obagent explain {self.policy.tree.source.name} {item.data}` says why"
                    yield Diagnostic(code="check-failed", message=message, at=item.at, help=help)

    def _ever(self, agent: str) -> Routes | Names:
        return self.reach.main if agent == MAIN else self.reach.children.get(agent, ())

    def _at_start(self, agent: str) -> Routes | Names:
        return self.reach.main_at_start if agent == MAIN else self._ever(agent)

    def _reaches(self, name: str, item: Node, agents: list[str], targets: Set[str]) -> Diagnostic:
        power = item.data if item.data in self.toolbox.bindings else None
        route = plainest_route(self.toolbox, agents[0], self.reach.of(agents[0]), targets)
        route += filter(None, [power])
        related = [*self._granted_at(route)]
        if MAIN in agents:
            related.append(Related(KNOWN_TOOLS_ONLY))
        return Diagnostic(
            code="check-failed",
            message=f"`{name}` fails: {_who(agents)} can reach `{item.data}`: {' → '.join(route)}",
            at=item.at,
            related=(*related,),
            help="close a step of that path with a gate, an allowlist or `disabled: true`",
        )

    def _granted_at(self, route: list[str]) -> Iterator[Related]:
        for id, entry in self.reach.plan.entries.items():
            if id == route[0] or (route[0] == MAIN and route[1] in entry.opens):
                yield Related(f"the path runs through `{id}`", self.policy.key_at("entries", id))


def plainest_route(toolbox: Toolbox, agent: str, routes: Routes, targets: Set[str]) -> list[str]:
    """Prefer a tool that takes a path, a command or a URL to one that only assists it."""
    direct = toolbox.host.arguments
    tool = min(routes.keys() & targets, key=lambda t: (len(routes[t]), t not in direct, t))
    return [agent, *routes[tool], tool]


def _who(agents: list[str]) -> str:
    more = f" and {counted(len(agents) - 1, 'other agent')}" if len(agents) > 1 else ""
    return f"`{agents[0]}`{more}"
