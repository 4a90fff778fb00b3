"""Why one agent may or may not read a file, write it, run a line or fetch a URL."""

from collections.abc import Iterator

from msgspec.structs import replace

from obagent.diagnostics import Position
from obagent.diagnostics.wording import counted
from obagent.judge.bounds import Bound
from obagent.judge.holder import Hold, Holder
from obagent.judge.reach import Reach
from obagent.judge.rules import Action, Rulebook
from obagent.passes.grants import Grants
from obagent.passes.toolbox import items_at
from obagent.plan.model import Plan
from obagent.plan.names import MAIN, POWER_OF
from obagent.plan.record import Names
from obagent.review.diff.change import quoted
from obagent.review.explain.explanation import (
    MOST_WAYS,
    STANDINGS,
    Chain,
    Explanation,
    Standing,
    check_agent,
    headline,
)
from obagent.review.explain.main_steps import of_main
from obagent.review.explain.question import Question
from obagent.review.explain.steps import Mark, Step, Trace

_DOING = {"read": "reading", "write": "writing", "run": "running", "fetch": "fetching"}

_OTHERWISE_CLOSED = {
    "read": "a child's file tools read only the workspace and `allowlists.paths`",
    "write": "a child's file tools write only in the workspace, and not in `.git`",
    "run": "the line is too long or too deeply nested to be judged",
    "fetch": "the sandbox lets only listed sites through",
}


def explain_action(
    plan: Plan, grants: Grants, question: Question, agent: str, own_files: Names
) -> Explanation:
    trace, reach = Trace(plan, grants), Reach(plan, own_files)
    check_agent(trace, agent)
    asker = _Asker(trace, reach, question)
    chains = sorted(asker.chains(agent), key=lambda chain: [*STANDINGS].index(chain.verdict))
    subject = f"{_DOING[question.verb]} {quoted(question.text)}"
    verdict, summary = headline(subject, agent, chains)
    real = plan.entries.keys() | {child for _, child in reach.delegations()}
    children = (child for child in reach.children if child in real and asker.can(child))
    return Explanation(question.text, agent, verdict, summary, (*chains,), trace.labels(children))


class _Asker:
    def __init__(self, trace: Trace, reach: Reach, question: Question) -> None:
        self.trace, self.reach, self.question = trace, reach, question
        arguments = trace.toolbox.host.arguments.items()
        self.typed = tuple(tool for tool, of in arguments if of.run and of.dialect != "pwsh")
        self._can: dict[Holder, bool] = {}

    def can(self, child: str) -> bool:
        holder, question = self.reach.holder(child), self.question
        if holder not in self._can:
            holds = question.tools(holder, self.typed)
            self._can[holder] = any(question.through(holder, hold) != "deny" for hold in holds)
        return self._can[holder]

    def chains(self, agent: str) -> Iterator[Chain]:
        if agent != MAIN and agent not in self.reach.children:
            yield Chain((), "closed", (self.trace.left_out(agent),))
            return
        tools = self.reach.widest.offered if agent == MAIN else {*self.reach.children[agent]}
        own = self.reach.with_tools(agent, tools)
        holds = self.question.tools(own, self.typed)
        chains = [
            chain for hold, some in sorted(holds.items()) for chain in self._own(own, hold, some)
        ]
        if not holds:
            power = POWER_OF[self.question.verb]
            lack = f"{quoted(agent)} has no tool with the power of {quoted(power)}"
            chains = [Chain((), "closed", (Step("closes", lack), *self._rules(own, "judged")))]
        yield from chains
        ways = [way for way in self.reach.delegations() if agent == MAIN and self.can(way[1])]
        if ways and all(chain.verdict != "open" for chain in chains):
            steps = [
                Step("opens", f"{quoted(t)} hands work to {self.trace.named([c])}, which may")
                for t, c in ways
            ]
            if len(ways) > MOST_WAYS:
                more = counted(len(ways) - MOST_WAYS, "more such way")
                steps[MOST_WAYS:] = [Step("opens", f"and {more}")]
            yield Chain(tuple(tool for tool, _ in ways), "through-child", (*steps,))

    def _own(self, holder: Holder, hold: Hold, tools: list[str]) -> Iterator[Chain]:
        verdict = self.question.through(holder, hold)
        at_start = self.trace.plan.view().verdicts({*tools}) if holder.agent == MAIN else {}
        alike: dict[Standing, list[str]] = {}
        for tool in tools:
            whole = at_start.get(tool, "allow")
            standing: Standing = "asks" if "ask" in (verdict, whole) else "open"
            standing = (
                "closed" if verdict == "deny" else "on-selection" if whole == "deny" else standing
            )
            alike.setdefault(standing, []).append(tool)
        steps = [*self._rules(holder, hold)]
        bearing: Mark = "closes" if verdict == "deny" else "asks"
        if verdict == "allow":
            steps.append(Step("opens", "nothing else closes it" if steps else "no rule closes it"))
        elif all(step.bearing != bearing for step in steps):
            steps.append(Step(bearing, self._otherwise(holder, hold)))
        for standing, some in alike.items():
            gated = at_start.get(some[0], "allow") != "allow"
            yield Chain(
                (*some,), standing, (*steps, *(of_main(self.trace, some[0]) if gated else ()))
            )

    def _otherwise(self, holder: Holder, hold: Hold) -> str:
        """Say why, where no pattern meets the question as it is spelled."""
        if all(holder.reaches(action, hold) for action in self.question.actions):
            reason = self.question.decision(holder).reason.replace("`", '"')
            return f"on this machine the agent is told {quoted(reason)}"
        return _OTHERWISE_CLOSED[self.question.verb]

    def _rules(self, holder: Holder, hold: Hold) -> Iterator[Step]:
        for bound in holder.rules.bounds:
            if met := self._met(bound):
                gaps = [gap for action in met if (gap := holder.gap(bound, action, hold))]
                if len(gaps) < len(met):
                    yield self._holding(bound)
                else:
                    yield Step(
                        "note", f"{_title(bound)} is about it, but {gaps[0]}", self._cited(bound)
                    )
            elif self._met(replace(bound, except_=())):
                yield self._excepting(bound)

    def _met(self, bound: Bound) -> list[Action]:
        alone = Rulebook("", [bound])
        return [each for each in self.question.actions if alone.decide(each).rules == (bound.key,)]

    def _holding(self, bound: Bound) -> Step:
        at = self._cited(bound)
        if bound.patterns is None:
            return Step("closes", f"it is outside {_title(bound)}", at)
        if bound.action == "ask":
            return Step("asks", f"{_title(bound)} asks a person each time", at)
        if self.trace.plan.rules[bound.key.removeprefix("gates.")].action == "ask":
            return Step("closes", f"{_title(bound)} asks a person, which a child can't do", at)
        return Step("closes", f"denied by {_title(bound)}", at)

    def _excepting(self, bound: Bound) -> Step:
        path = (*bound.key.split("."), *(["except"] if bound.patterns else []))
        items = items_at(self.trace.policy, path)
        at = next((i.at for i in items if not self._met(replace(bound, except_=(i.data,)))), None)
        words = "makes an exception for it" if bound.patterns else "has it"
        return Step("note", f"{_title(bound)} {words}", at or self.trace.policy.key_at(*path))

    def _cited(self, bound: Bound) -> Position:
        path = (*bound.key.split("."),)
        items = items_at(self.trace.policy, (*path, bound.verb)) if bound.patterns else []
        met = (item.at for item in items if self._met(replace(bound, patterns=(item.data,))))
        return next(met, self.trace.policy.key_at(*path))


def _title(bound: Bound) -> str:
    if bound.patterns is None:
        return quoted(f"only.{bound.verb}")
    return f"the gate {quoted(bound.key.removeprefix('gates.'))}"
