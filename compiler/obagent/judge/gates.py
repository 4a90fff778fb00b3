"""The gates on whole tools. Nothing else evaluates one."""

from collections.abc import Iterator, Mapping, Set
from typing import Literal

from obagent.judge.agents import Listings, binds
from obagent.plan.model import Action, Gate
from obagent.plan.names import matches
from obagent.plan.record import Names

# Why a gate that names a tool does or does not hold for a call.
Bearing = Literal["holds", "excepted", "for-others"]


class Gates:
    def __init__(self, gates: Mapping[str, Gate]) -> None:
        self.by_name = dict(sorted(gates.items()))
        self._listings = Listings({name: gate.applies_to for name, gate in gates.items()})

    def closing(self, agent: str, tools: Set[str], *actions: Action) -> dict[str, Names]:
        """Map each of the tools that a gate holds for to those gates: of any action, or these."""
        closers: dict[str, Names] = {}
        for name, gate in self.by_name.items():
            if (not actions or gate.action in actions) and binds(gate.applies_to, agent):
                for tool in gate.closes(tools):
                    closers[tool] = (*closers.get(tool, ()), name)
        return closers

    def mentions(self, agent: str, tool: str) -> Iterator[tuple[str, Bearing]]:
        """Name every gate that names the tool, also those that let this call through."""
        for name, gate in self.by_name.items():
            if not matches(tool, gate.tools):
                continue
            if not binds(gate.applies_to, agent):
                yield name, "for-others"
            else:
                yield name, "holds" if gate.closes({tool}) else "excepted"

    def singling_out(self, agent: str) -> Names:
        """Name the gates that list this agent. Children with the same ones are gated alike."""
        return self._listings.of(agent)
