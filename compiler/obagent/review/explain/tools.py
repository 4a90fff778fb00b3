"""Why a tool or a capability is open or closed to an agent."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic, Refusal
from obagent.diagnostics.wording import counted, did_you_mean
from obagent.judge.reach import Reach
from obagent.passes.grants import Grants
from obagent.plan.model import Plan
from obagent.plan.names import GROUPS, MAIN, REPLY_TOOL, covered
from obagent.plan.record import Names
from obagent.policy.inventory import built_in_capabilities
from obagent.review.diff.change import MOST_NAMED, quoted
from obagent.review.explain.child_steps import of_child, through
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
from obagent.review.explain.steps import Step, Trace


def explain(plan: Plan, grants: Grants, name: str, agent: str = MAIN) -> Explanation:
    """`name` is a capability, a tool or a prefix. Raise `Refusal` for an unknown name or agent."""
    trace, reach = Trace(plan, grants), Reach(plan)
    check_agent(trace, agent)
    tools = _tools_of(trace, name)
    is_capability = name in grants.toolbox.bindings
    alike: dict[tuple[Standing, tuple[Step, ...]], list[str]] = {}
    judge = _Main(trace, reach, tools) if agent == MAIN else _Child(trace, reach, agent)
    for tool in sorted(tools):
        why = [trace.power(tool, name)] if is_capability else []
        alike.setdefault((judge.verdict(tool), (*why, *judge.steps(tool))), []).append(tool)
    chains = [Chain((*some,), verdict, steps) for (verdict, steps), some in alike.items()]
    chains.sort(key=lambda chain: [*STANDINGS].index(chain.verdict))
    if not chains:
        toolless = name in built_in_capabilities().toolless
        verdict, summary = headline(
            quoted(name), agent, [Chain((), "open" if toolless else "closed", ())]
        )
        summary += ": it needs no tool" if toolless else ": no tool of this host gives it"
        return Explanation(name, agent, verdict, summary, (), ())
    verdict, summary = headline(quoted(name), agent, chains)
    if verdict == "through-child":
        tool = chains[0].tools[0]
        summary += f": {' → '.join(map(quoted, [MAIN, *reach.main[tool], tool]))}"
    if isinstance(judge, _Main) and verdict == "asks":
        summary += judge.unasked(chains[0].tools)
    real = plan.entries.keys() | {child for _, child in reach.delegations()}
    children = (c for c, has in reach.children.items() if c in real and not tools.isdisjoint(has))
    return Explanation(name, agent, verdict, summary, (*chains,), trace.labels(children))


class _Main:
    def __init__(self, trace: Trace, reach: Reach, tools: set[str]) -> None:
        self.trace, self.reach = trace, reach
        # The tool of a disabled entry does not exist, whatever the gates would say of it.
        absent = tools & trace.openers.keys() - reach.widest.known_tools
        self.at_start = trace.plan.view().verdicts(tools - absent)
        self.at_most = reach.widest.verdicts(tools - absent)
        self.ways: dict[str, list[tuple[str, str]]] = {}
        for way, child in reach.delegations():
            for tool in tools.intersection(reach.children[child]) - {REPLY_TOOL}:
                self.ways.setdefault(tool, []).append((way, child))

    def verdict(self, tool: str) -> Standing:
        if (at_start := self.at_start.get(tool, "deny")) != "deny":
            return "open" if at_start == "allow" else "asks"
        if self.at_most.get(tool, "deny") != "deny":
            return "on-selection"
        return "through-child" if tool in self.ways else "closed"

    def unasked(self, tools: Names) -> str:
        """Say who has, with nobody asked, what the main agent must ask for."""
        children = dict.fromkeys(child for tool in tools for _, child in self.ways.get(tool, ()))
        verb = "has" if len(children) == 1 and not children.keys() & GROUPS else "have"
        return (
            f", but {self.trace.named(children, MOST_NAMED)} {verb} it unasked" if children else ""
        )

    def steps(self, tool: str) -> Iterator[Step]:
        if tool not in self.trace.plan.powers and tool not in self.trace.openers:
            yield Step("note", "no inventory lists it, so this holds if the host has it")
        yield from of_main(self.trace, tool)
        ways = self.ways.get(tool, []) if self.verdict(tool) != "open" else []
        yield from (through(self.trace, tool, *way) for way in ways[:MOST_WAYS])
        if len(ways) > MOST_WAYS:
            yield Step("opens", f"and {counted(len(ways) - MOST_WAYS, 'more such way')}")


class _Child:
    def __init__(self, trace: Trace, reach: Reach, id: str) -> None:
        self.trace, self.id = trace, id
        self.tools = reach.children.get(id, ())

    def verdict(self, tool: str) -> Standing:
        return "open" if tool in self.tools else "closed"

    def steps(self, tool: str) -> Iterator[Step]:
        return of_child(self.trace, self.id, tool)


def _tools_of(trace: Trace, name: str) -> set[str]:
    toolbox = trace.toolbox
    if name in toolbox.bindings:
        return toolbox.with_power({name})
    known = toolbox.powers.keys() | trace.openers.keys()
    if tools := covered([name], known):
        return tools
    if any(covered(gate.tools, {name}) for gate in trace.plan.deny.values()):
        return {name}
    declare = "if the host has it, `main` can call it and no child can; add it to `host.tools`"
    raise Refusal(
        Diagnostic(
            code="unknown-capability" if "." in name else "unknown-tool",
            message=f"`{name}` is no known tool or capability",
            help=did_you_mean(
                name,
                known | toolbox.bindings.keys(),
                "bind it to tools under `capabilities`" if "." in name else declare,
            ),
        )
    )
