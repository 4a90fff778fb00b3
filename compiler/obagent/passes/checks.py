"""Proves a policy's `checks`."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic, Related
from obagent.diagnostics.wording import counted
from obagent.judge.agents import binds
from obagent.judge.reach import Reach
from obagent.passes.claims import Claim, Claims
from obagent.passes.kinds import agents_of, unknown_agents
from obagent.passes.toolbox import Toolbox, items_at
from obagent.plan.names import CHILDREN, GROUPS, MAIN, label
from obagent.policy.model import Policy
from obagent.source.node import Node

KNOWN_TOOLS_ONLY = "checks on `main` cover known tools only"


class Checks:
    def __init__(self, policy: Policy, toolbox: Toolbox) -> None:
        self.policy = policy
        self.claims = Claims(policy, toolbox)

    def mistakes(self) -> Iterator[Diagnostic]:
        """Report checks that could not fail."""
        for name, check in self.policy.checks.items():
            path = ("checks", name)
            if (agent := self.policy.tree.find(*path, "agent")) is None:
                yield from self.policy.missing(path, "`agent`", "say whom it is about")
            else:
                whom = [agent, *items_at(self.policy, (*path, "except"))]
                yield from [*unknown_agents(self.policy, whom)] or self._about_nobody(name)
            if not check.can and not check.cannot:
                yield from self.policy.missing(path, "`can` or `cannot`", "say what must hold")
            for key in ("can", "cannot"):
                for item in items_at(self.policy, (*path, key)):
                    yield from self.claims.mistakes(item, opening=key == "can")

    def _about_nobody(self, name: str) -> Iterator[Diagnostic]:
        if not self._agents(name, [*agents_of(self.policy), *GROUPS]):
            message = f"`{name}` excepts every agent that it is about"
            yield self.policy.error(
                "unknown-entry", ("checks", name, "except"), message, "except fewer"
            )

    def _agents(self, name: str, among: list[str]) -> list[str]:
        check = self.policy.checks[name]
        whom = (check.agent or "",)
        agents = (a for a in among if binds(whom, a) and not binds(check.except_, a))
        return sorted(agents, key=lambda agent: (agent != MAIN, agent))

    def reached(self, reach: Reach) -> Iterator[Diagnostic]:
        """Report each `cannot` that does not hold."""
        for name, agents, item, claim in self._each("cannot", reach):
            routes = {agent: route for agent in agents if (route := claim.route(reach, agent))}
            if not routes:
                continue
            route = next(iter(routes.values()))
            related = [*self._granted_at(reach, route.steps), *map(Related, route.notes)]
            what = f"{_who([*routes], reach)} can {claim}"
            yield Diagnostic(
                code="check-failed",
                message=f"`{name}` fails: {what}: {' → '.join(route.steps)}",
                at=item.at,
                related=(*related, *[Related(KNOWN_TOOLS_ONLY)] * (MAIN in routes)),
                help=claim.remedy,
            )

    def lacking(self, reach: Reach, where: str = "") -> Iterator[Diagnostic]:
        """Report each `can` that does not hold."""
        for name, agents, item, claim in self._each("can", reach):
            lacks = {a: lack for a in agents if (lack := claim.lack(reach, a)) is not None}
            if lacks:
                what = f"{_who([*lacks], reach)} can't {claim} in a new session{where}"
                message = f"`{name}` fails: {what}{next(iter(lacks.values()))}"
                help = f"`obagent explain {self.policy.tree.source.name} {claim.question}` says why"
                yield Diagnostic(code="check-failed", message=message, at=item.at, help=help)

    def _each(self, key: str, reach: Reach) -> Iterator[tuple[str, list[str], Node, Claim]]:
        for name, check in self.policy.checks.items():
            # A check that names an agent is about it even while it is disabled.
            whole = check.agent in ("*", CHILDREN, *GROUPS.values())
            among = [MAIN, *reach.children] if whole else agents_of(self.policy)
            items = items_at(self.policy, ("checks", name, key))
            agents = self._agents(name, among) if items else []
            yield from ((name, agents, item, self.claims.of(item)) for item in items)

    def _granted_at(self, reach: Reach, route: list[str]) -> Iterator[Related]:
        for id, entry in reach.plan.entries.items():
            if id == route[0] or (route[0] == MAIN and route[1] in entry.opens):
                yield Related(f"the path runs through `{id}`", self.policy.key_at("entries", id))


def _who(agents: list[str], reach: Reach) -> str:
    more = f" and {counted(len(agents) - 1, 'other agent')}" if len(agents) > 1 else ""
    return f"`{label(agents[0], reach.plan.targets)}`{more}"
