"""The rule of a plan that gives an agent a power, and the rules that keep it from others."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from obagent.plan.names import CHILDREN, HOST_CHILDREN, MAIN, MODEL_MADE
from obagent.plan.record import Names, names
from obagent.review.powers import allows_every_capability, powers_of
from obagent.review.sight import Sight


class Reason(Struct, frozen=True):
    """Words, and then what they lead up to."""

    words: str
    keys: Names = ()
    gates: Names = ()
    agents: Names = ()


class Reasons:
    def __init__(self, sight: Sight) -> None:
        self.sight, self.view, self.plan = sight, sight.view, sight.plan
        self.allowlist = (
            None if allows_every_capability(self.plan) else {*self.plan.allowlists.capabilities}
        )

    def for_having(self, agent: str, power: str, tools: Names) -> tuple[Reason, ...]:
        """`tools` are those that give the agent this power."""
        planned = {name for tool in tools for name in self.sight.stands_for(tool)}
        return (*self._of_main(planned),) if agent == MAIN else (self._of_child(agent, planned),)

    def _of_main(self, tools: set[str]) -> Iterator[Reason]:
        asked, selected = self.view.gates.closing(MAIN, tools, "ask"), self.view.on_selection(tools)
        if tools - asked.keys() - selected:
            yield Reason("main has each tool that no gate closes")
        if asked:
            yield Reason("a person is asked, by", gates=names(g for t in asked for g in asked[t]))
        if selected:
            entries = (id for id in self.view.active if selected & {*self.plan.entries[id].opens})
            yield Reason("a selected entry opens it:", (*entries,))

    def _of_child(self, agent: str, tools: set[str]) -> Reason:
        plan = self.plan
        if agent == HOST_CHILDREN:
            return Reason("they get all of", ("permission: full",))
        if agent == MODEL_MADE:
            offers = plan.authoring.capabilities
            return Reason(
                "the ceiling on authoring has", names(n for n in offers if tools & {*offers[n]})
            )
        entry = plan.entries[agent]
        asked = entry.role.granted if entry.role else entry.child.requires if entry.child else ()
        if giving := names(name for name in asked if tools & {*plan.bindings.get(name, ())}):
            return Reason("its role is granted" if entry.role else "its entry asks for", giving)
        full = entry.child and entry.child.tools == plan.host_children.tools
        return Reason("it comes with its", ("permission: full" if full else "permission",))

    def for_lacking(self, power: str) -> Iterator[Reason]:
        if self.allowlist is not None and power not in self.allowlist:
            yield Reason("No child has it, as it is not in", ("allowlists.capabilities",))
        for whom, gates in self._closers.get(power, {}).items():
            yield Reason(f"Tools with this power are closed to {whom} by", gates=names(gates))

    @cached_property
    def _closers(self) -> dict[str, dict[str, set[str]]]:
        gates, known = self.view.gates, self.plan.powers.keys()
        singled = {gates.singling_out(child): child for child in self.sight.reach.children}
        everyone = gates.closing(CHILDREN, known)
        closing = [
            (MAIN, gates.closing(MAIN, known - self.view.offered, "deny", "select")),
            (CHILDREN, everyone),
        ]
        for listing, child in singled.items():
            own = gates.closing(child, known - everyone.keys()) if listing else {}
            closing.append(("some children", own))
        closers: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for whom, by_tool in closing:
            for tool, closed_by in by_tool.items():
                for power in powers_of(self.plan, [tool]):
                    closers[power][whom].update(closed_by)
        return closers
