"""Sums up calls as they stream by."""

from collections import Counter, deque
from collections.abc import Iterable

from obagent.guard.audit.record import Logged
from obagent.judge.decision import Verdict
from obagent.plan.record import Names
from obagent.review.audit.tally import Tally, has_run

MOST_LISTED = 50


class Summary:
    def __init__(self, calls: Iterable[Logged]) -> None:
        self.verdicts: Counter[tuple[str, Verdict]] = Counter()  # By agent.
        self.stopped: Tally[tuple[Verdict, str, Names]] = Tally()  # By agent and rules.
        self.outcomes: Counter[str] = Counter()
        # By host and project: each agent that called, with the tools that ran.
        self.used: dict[tuple[str, str], dict[str, set[str]]] = {}
        self.latest: deque[Logged] = deque(maxlen=MOST_LISTED)
        self.first = ""
        for call in calls:
            self._add(call)

    def _add(self, call: Logged) -> None:
        self.first = self.first or call.time
        self.latest.append(call)
        self.verdicts[call.agent, call.verdict] += 1
        if call.verdict != "allow":
            self.stopped.add((call.verdict, call.agent, call.rules), call)
        if call.outcome:
            self.outcomes[call.outcome] += 1
        tools = self.used.setdefault((call.host, call.project), {}).setdefault(call.agent, set())
        if has_run(call):
            tools.add(call.tool)
