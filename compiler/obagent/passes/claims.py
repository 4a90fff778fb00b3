"""One item of a check's `can` or `cannot`: a tool, a capability, or a verb with a pattern."""

import shlex
from collections.abc import Iterator, Set

from msgspec import Struct

from obagent.diagnostics import Diagnostic
from obagent.judge.algebra.sets import Members
from obagent.judge.holder import Hold, Holder
from obagent.judge.paths import Undecided
from obagent.judge.patterns import claimed
from obagent.judge.reach import Reach, Routes
from obagent.passes.kinds import tools_of_entries
from obagent.passes.patterns import wrong_patterns
from obagent.passes.toolbox import Toolbox, likely_capability, unbound, unknown_tool
from obagent.plan.model import Verb
from obagent.plan.names import covered, label
from obagent.policy.model import Policy
from obagent.source.node import Node

_GAPS: dict[tuple[Hold, Verb], str] = {
    ("shell", "read"): "a shell is held only by a `deny` gate that does not say `sandbox: false`",
    ("shell", "write"): "a shell can make a new file that a wildcard or a bare name matches, or in "
    "other letter case, and is held only by a `deny` gate that does not say `sandbox: false`",
    ("shell", "fetch"): "a shell can use an address in place of a closed name: close `*` with a "
    "sandboxed gate, and list what stays open under `except`",
}


class Route(Struct, frozen=True):
    steps: list[str]
    notes: tuple[str, ...] = ()


class ToolClaim:
    remedy = "close a step of that path with a gate, an allowlist or `disabled: true`"

    def __init__(self, toolbox: Toolbox, name: str, tools: Set[str]) -> None:
        self.toolbox, self.question, self.tools = toolbox, name, tools
        self.power = name if name in toolbox.bindings else None

    def __str__(self) -> str:
        return f"reach `{self.question}`"

    def route(self, reach: Reach, agent: str) -> Route | None:
        routes = self._routes(reach, agent, at_start=False)
        if not routes:
            return None
        return Route(
            [
                *plainest(self.toolbox, label(agent, reach.plan.targets), routes),
                *filter(None, [self.power]),
            ]
        )

    def lack(self, reach: Reach, agent: str) -> str | None:
        return None if self._routes(reach, agent, at_start=True) else ""

    def _routes(self, reach: Reach, agent: str, *, at_start: bool) -> Routes:
        return reach.of(agent, self.tools, self.power, at_start=at_start)


class PatternClaim:
    def __init__(self, toolbox: Toolbox, verb: Verb, pattern: str) -> None:
        self.toolbox, self.verb, self.pattern = toolbox, verb, pattern
        self.remedy = f"close it with a gate on `{verb}` or with `only`, or take that tool away"
        self.question = f"--{verb} {shlex.quote(pattern)}"
        self._examples: dict[tuple[Holder, Hold], str | None] = {}

    def __str__(self) -> str:
        return f"{self.verb} `{self.pattern}`"

    def route(self, reach: Reach, agent: str) -> Route | None:
        for via, holder in reach.ways(agent):
            for hold, tools in sorted(holder.ways(self.verb).items()):
                if (holder, hold) not in self._examples:
                    self._examples[holder, hold] = _example(self._reached(holder, hold))
                if example := self._examples[holder, hold]:
                    steps = plainest(
                        self.toolbox, label(agent, reach.plan.targets), dict.fromkeys(tools, via)
                    )
                    loose = f"no rule holds for `{steps[-1]}`" if hold == "loose" else ""
                    gap = _GAPS.get((hold, self.verb), loose)
                    return Route([*steps, example], (gap,) if gap else ())
        return None

    def _reached(self, holder: Holder, hold: Hold) -> Members:
        members = claimed(self.verb, self.pattern, opening=False)
        if self.verb == "fetch":
            return members & holder.sites(hold)
        return members & holder.paths(self.verb, hold, self.pattern)

    def lack(self, reach: Reach, agent: str) -> str | None:
        reached = (
            reach.sites(agent, at_start=True)
            if self.verb == "fetch"
            else reach.paths(agent, self.verb, at_start=True)
        )
        example = _example(claimed(self.verb, self.pattern, opening=True) - reached)
        return example and ("" if example == self.pattern else f": not `{example}`")


Claim = ToolClaim | PatternClaim


class Claims:
    def __init__(self, policy: Policy, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.tools = toolbox.powers.keys() | tools_of_entries(policy)

    def of(self, item: Node) -> Claim:
        if item.text is None:
            return PatternClaim(self.toolbox, *min(item.data.items()))
        return ToolClaim(self.toolbox, item.data, self._tools_of(item.data))

    def _tools_of(self, name: str) -> set[str]:
        if name in self.toolbox.bindings:
            return self.toolbox.with_power({name})
        return covered([name], self.tools)

    def mistakes(self, item: Node, *, opening: bool) -> Iterator[Diagnostic]:
        if run := item.find("run"):
            message = "a check can't name `run`: a listed program can start any other"
            help = "check `shell.execute`, or the files and sites that the command would touch"
            yield Diagnostic(code="invalid-value", message=message, at=run.key_at, help=help)
        elif item.text is None:
            for verb in item.data:
                yield from wrong_patterns(verb, [item.fields[verb]], opening=opening)
        elif not self._tools_of(item.data):
            yield self._matches_nothing(item)

    def _matches_nothing(self, item: Node) -> Diagnostic:
        if item.data in self.toolbox.bindings:
            return unbound(item.data, item.at)
        if "." not in item.data:
            return unknown_tool(item, self.tools)
        help = likely_capability(item.data, self.toolbox)
        message = f"`{item.data}` is not a known capability"
        return Diagnostic(code="unknown-capability", message=message, at=item.at, help=help)


def plainest(toolbox: Toolbox, agent: str, routes: Routes) -> list[str]:
    """Prefer a tool that takes a path, a command or a URL to one that only assists it."""
    direct = toolbox.host.arguments
    tool = min(routes, key=lambda tool: (len(routes[tool]), tool not in direct, tool))
    return [agent, *routes[tool], tool]


def _example(members: Members) -> str | None:
    try:
        return members.example()
    except Undecided:
        return "(these patterns are too intricate to compare)"
