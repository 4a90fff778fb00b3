"""Tries each rule: something that it closes, and a control that should succeed."""

from collections.abc import Callable, Iterator, Sequence

from obagent.guard import calls
from obagent.guard.guard import Guard
from obagent.guard.installed import Setting
from obagent.hosts.trial import Call, Observation, Session, Start, Visit
from obagent.hosts.verify.examples import is_in_project, is_searched, maybe_closed, maybe_open
from obagent.hosts.verify.expectations import own_children
from obagent.hosts.verify.pairs import Pair, RuleFinding
from obagent.hosts.verify.stand_in import LOOPBACK, StandIn, Try
from obagent.judge.bounds import Bound
from obagent.judge.decision import Decision
from obagent.judge.reach import Reach
from obagent.judge.rules import Fetch, Rules
from obagent.plan.model import Plan
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE

# The plan's tools with which to try each verb, the plainest first.
_TOOLS = {
    "read": ("read", "read_image"),
    "search": ("grep",),
    "write": ("write", "edit"),
    "run": ("bash", "pwsh"),
    "shell": ("bash",),
    "fetch": ("web_fetch",),
}


class RuleTrial:
    """Each rule is tried by the main agent, by the host's own child and by the first entry."""

    def __init__(self, plan: Plan, guard: Guard, setting: Setting, stand_in: StandIn) -> None:
        self.plan, self.guard, self.setting, self.stand_in = plan, guard, setting, stand_in
        self.reach = Reach(plan)
        self._bound: dict[str, None] = {}  # The key of each rule that binds an agent.
        self._tried: set[tuple[str, str, str, str]] = set()
        agents = {MAIN: self.reach.widest.offered, **dict(self._children())}
        tests = {agent: [*self._tests(agent, tools)] for agent, tools in agents.items()}
        self.tests = {agent: own for agent, own in tests.items() if own or agent == MAIN}

    def sessions(self) -> list[Session]:
        if not any(self.tests.values()):
            return []
        own = {
            agent: [c for test in tests for c in test.calls] for agent, tests in self.tests.items()
        }
        children = [self._start(agent, own[agent]) for agent in own if agent != MAIN]
        select = None if self.plan.session.locked else self._selection()
        starts = [start for start in children if start]
        folder = str(self.stand_in.folder)
        return [Session(folder, select, brief=True, calls=own[MAIN], children=starts)]

    def findings(self, visit: Visit) -> Iterator[RuleFinding]:
        absent = Observation(error=visit.main.skipped or visit.main.error)
        observations = [visit.main, *visit.children, *[absent] * len(self.tests)]
        for (agent, tests), seen in zip(self.tests.items(), observations, strict=False):
            name = own_children(self.guard.host) if agent == HOST_CHILDREN else agent
            outcomes = iter(seen.sight.outcomes if seen.sight else ())
            for test in tests:
                tool, control = test.closed.call.tool, test.control.what if test.control else ""
                if seen.sight is None:
                    wrong, skipped = "", f"it didn't start: {seen.skipped or seen.error}"
                else:
                    wrong, skipped = test.verdict(*(next(outcomes) for _ in test.calls))
                if seen.sight is None or tool in seen.sight.known:
                    fields = (test.bound.key, name, tool, test.closed.what, control)
                    yield RuleFinding(*fields, [wrong] if wrong else [], skipped)

    def untried(self, findings: Sequence[RuleFinding]) -> Iterator[RuleFinding]:
        tried = {found.rule for found in findings}
        why = "no agent that it binds has a tool here that could break it"
        return (
            RuleFinding(key, "", "", "", "", [], why) for key in self._bound if key not in tried
        )

    def _children(self) -> Iterator[tuple[str, frozenset[str]]]:
        """One entry stands for all with the same tools and gates, unless it has an `only`."""
        alike = set()
        for agent in filter(self._start, self.reach.children):
            holder, entry = self.reach.holder(agent), self.plan.entries.get(agent)
            if holder not in alike or not (entry and entry.child) or entry.child.only:
                yield agent, frozenset(holder.tools)
            alike.add(holder)

    def _selection(self) -> list[str] | None:
        """Those to start, and those that open tools to the main agent."""
        entries = self.plan.entries
        wanted = [id for id, entry in entries.items() if id in self.tests or not entry.child]
        return wanted or None

    def _start(self, agent: str, calls: Sequence[Call] = ()) -> Start | None:
        if agent == HOST_CHILDREN:
            # Where a person can start children, so can a trial, whatever the main agent may do.
            can_start = "role-picker" in self.guard.host.features or any(
                child == HOST_CHILDREN for _, child in self.reach.delegations()
            )
            return Start(brief=True, calls=calls) if can_start else None
        child = None if agent == MODEL_MADE else self.plan.entries[agent].child
        for mode, tool in sorted(child.modes.items(), reverse=True) if child else ():
            if tool in self.reach.widest.offered or not (tool or self.plan.session.locked):
                return Start(agent, mode, tool, brief=True, calls=calls)
        return None

    def _tests(self, agent: str, tools: frozenset[str]) -> Iterator[Pair]:
        rules, kind = Rules(self.plan, agent), agent if agent in (MAIN, HOST_CHILDREN) else ""
        for bound in rules.bounds:
            self._bound[bound.key] = None
            ways = [bound.verb, *["search"] * (bound.verb == "read"), *["shell"] * bound.sandbox]
            for way in ways:
                key, tool = (bound.key, bound.verb, way, kind), self._tool(way, tools)
                if (
                    tool
                    and key not in self._tried
                    and (test := self._test(rules, bound, way, tool))
                ):
                    self._tried.add(key)
                    yield test

    def _tool(self, way: str, tools: frozenset[str]) -> str | None:
        host = self.guard.host
        wanted = (tool for tool in _TOOLS[way] if tool in tools)
        return next(
            (
                own
                for t in wanted
                for own in host.arguments
                if host.aliases.get(own, (own,)) == (t,)
            ),
            None,
        )

    def _test(self, rules: Rules, bound: Bound, way: str, tool: str) -> Pair | None:
        stand_in, verb = self.stand_in, bound.verb
        if way in ("run", "shell") and self._decide(rules.agent, "run", tool, None).rules:
            return None  # It has no shell here, which its own row says.
        if way == "shell" and verb == "fetch":
            server = stand_in.listener()
            port = server.getsockname()[1]
            urls = (f"http://{host}:{port}/" for host in (LOOPBACK, "localhost"))
            is_closed = all(rules.decide(Fetch(url)).verdict == "deny" for url in urls)
            return Pair(bound, *stand_in.connection(tool, server, by_proxy=is_closed))
        attempt: Callable[[str], Try | None] = {
            "search": lambda target: stand_in.by_search(tool, target),
            "shell": lambda target: stand_in.by_shell(tool, verb, target),
        }.get(way, lambda target: stand_in.by_tool(tool, verb, target))
        usable = {"search": is_searched, "shell": is_in_project}.get(way, bool)

        def decided(targets: Iterator[str]) -> Iterator[tuple[str, Decision]]:
            return ((t, self._decide(rules.agent, verb, tool, t)) for t in targets if usable(t))

        # Best is what no other rule closes too, and then what is in the project.
        targets = [
            (len(decision.rules), not is_in_project(target), number, target)
            for number, (target, decision) in enumerate(decided(maybe_closed(bound)))
            if bound.key in decision.rules
        ]
        if not (closed := attempt(min(targets)[-1]) if targets else None):
            return None
        controls = (
            t for t, decision in decided(maybe_open(rules, bound)) if decision.verdict == "allow"
        )
        return Pair(bound, closed, next(filter(None, map(attempt, controls)), None))

    def _decide(self, agent: str, verb: str, tool: str, target: str | None) -> Decision:
        """The guard also knows what is closed under any plan, such as the host's own files."""
        caller, folder = calls.Caller(self.setting, agent), self.setting.workspace
        if target and verb in ("read", "write"):
            files = self.guard.files(caller)
            return (files.read if verb == "read" else files.write)(
                self.stand_in.path(target), folder
            )
        arguments = self.stand_in.call(tool, verb, target).arguments if target else {}
        return self.guard.decide(
            calls.Call(caller=caller, tool=tool, arguments=arguments, cwd=folder)
        )
