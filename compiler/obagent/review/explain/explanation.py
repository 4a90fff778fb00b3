"""What `explain` answers: a standing, and the chains of rules that lead to it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from obagent.diagnostics import refusal
from obagent.diagnostics.wording import did_you_mean
from obagent.passes.kinds import kind_of
from obagent.plan.names import MAIN
from obagent.plan.record import Names
from obagent.review.diff.change import MOST_NAMED, named, quoted
from obagent.review.explain.steps import Step, Trace

Standing = Literal["open", "asks", "on-selection", "through-child", "closed"]

# From the most open to the least. Each completes "the tool is …".
STANDINGS: dict[Standing, str] = {
    "open": "open to {}",
    "asks": "open to {}, if a person agrees to each call",
    "on-selection": "closed to {} in a new session, but a selection opens it",
    "through-child": "closed to {} itself, but within its reach through a child",
    "closed": "closed to {}",
}
MOST_WAYS = 5


class Chain(Struct, frozen=True):
    """Tools that the same rules lead to the same verdict."""

    tools: Names
    verdict: Standing
    steps: tuple[Step, ...]


class Explanation(Struct, frozen=True):
    name: str
    agent: str
    verdict: Standing  # That of its most open tool.
    summary: str
    chains: tuple[Chain, ...]
    children: Names  # Every child that has one of the tools.


def headline(subject: str, agent: str, chains: Sequence[Chain]) -> tuple[Standing, str]:
    """`chains` go from the most open to the least."""
    best = chains[0].verdict
    summary = f"{subject} is {STANDINGS[best].format(quoted(agent))}"
    if best not in ("through-child", chains[-1].verdict):
        tools = (tool for chain in chains if chain.verdict == best for tool in chain.tools)
        summary += f" (by {named(sorted(tools), MOST_NAMED)})"
    return best, summary


def check_agent(trace: Trace, agent: str) -> None:
    entries = trace.policy.entries
    agents = [MAIN, *(id for id, entry in entries.items() if kind_of(entry) != "native")]
    if agent in agents:
        return
    message = f"no agent is named `{agent}`"
    help = did_you_mean(agent, agents, "`obagent show` lists the agents")
    if agent in entries:
        message = f"`{agent}` opens tools for the main agent; it is no agent itself"
        help = "leave out --agent"
    raise refusal("unknown-entry", message, None, help)
