"""A step is a rule that bears on an answer, with the line that states it."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from obagent.diagnostics import Position
from obagent.judge.gates import Gates
from obagent.passes.gates import compile_gate
from obagent.passes.grants import Grants
from obagent.passes.kinds import delegation_tools
from obagent.passes.toolbox import items_at
from obagent.plan.model import Plan
from obagent.plan.names import (
    MAIN,
    label,
    matches,
)
from obagent.plan.record import Names
from obagent.policy.builtin import built_in
from obagent.policy.inventory import built_in_capabilities
from obagent.review.diff.change import MOST_LISTED, named, quoted
from obagent.source.node import KeyPath

Mark = Literal["opens", "closes", "asks", "note"]

_FOR_MAIN: dict[str, tuple[Mark, str]] = {
    "deny": ("closes", "denied by the gate {}"),
    "ask": ("asks", "the gate {} asks a person on each call"),
    "select": ("note", "the gate {} keeps it closed until a selected entry opens it"),
}
_FOR_CHILDREN = {
    "deny": "denied by the gate {}",
    "ask": "the gate {} asks a person, which a child can't do",
    "select": "closed by the gate {}; a selection opens it to `main` only",
}


class Step(Struct, frozen=True):
    bearing: Mark
    message: str
    at: Position | None = None


class Trace:
    def __init__(self, plan: Plan, grants: Grants) -> None:
        self.plan, self.grants = plan, grants
        self.policy, self.toolbox = grants.policy, grants.toolbox
        self.table = built_in(f"hosts/{self.toolbox.host.name}")
        specs = self.policy.gates.items()  # Disabled ones too.
        self.gates = Gates(
            {name: compile_gate(spec, self.toolbox) for name, spec in specs if not spec.verbs}
        )
        self.openers: dict[str, list[str]] = {}  # Disabled entries too.
        for id, entry in sorted(self.policy.entries.items()):
            for tool in entry.opens or filter(None, delegation_tools(id, entry).values()):
                self.openers.setdefault(tool, []).append(id)
        selected = sorted((id for id in plan.entries if plan.entries[id].selected), reverse=True)
        self.selected_with = {
            other: id for id in selected for other in plan.entries[id].also_selects
        }

    def named(self, agents: Iterable[str], most: int | None = None) -> str:
        return named(self.labels(agents), most)

    def labels(self, agents: Iterable[str]) -> Names:
        return tuple(label(agent, self.plan.targets) for agent in agents)

    def power(self, tool: str, capability: str) -> Step:
        """Say why the tool has this power."""
        bindings, rules = self.toolbox.bindings, built_in_capabilities()
        if tool in bindings[capability]:
            return Step("note", f"bound to {quoted(capability)}", self._bound_at(capability))
        by_nature = self.toolbox.host.also_have.get(tool, ())
        own = [*by_nature, *(name for name, tools in bindings.items() if tool in tools)]
        if capability in by_nature:
            at = self.table.nearest("alsoHave", tool).key_at
            return Step("note", f"has the power of {quoted(capability)}", at)
        source = next(name for name in own if capability in rules.implies.get(name, ()))
        message = f"has the power of {quoted(source)}, which implies {quoted(capability)}"
        return Step("note", message, built_in("capabilities").nearest("implies", source).key_at)

    def _bound_at(self, capability: str) -> Position:
        own = self.policy.tree.find("capabilities", capability)
        return (own or self.table.nearest("bindings", capability)).key_at

    def left_out(self, id: str) -> Step:
        """Say why an entry of the policy is not in the plan."""
        if self.policy.entries[id].disabled:
            at = self.policy.at("entries", id, "disabled")
            return Step("closes", f"the entry {quoted(id)} is disabled", at)
        message = f"the entry {quoted(id)} is dropped: the allowlists and gates leave it no tools"
        return Step("closes", message, self.policy.key_at("entries", id))

    def gates_on(self, tool: str, agent: str, ignoring: str = "") -> Iterator[Step]:
        for name, bearing in self.gates.mentions(agent, tool):
            gate, path, title = self.policy.gates[name], ("gates", name), quoted(name)
            if gate.action == ignoring:
                continue
            if gate.disabled:
                at = self.policy.at(*path, "disabled")
                yield Step("note", f"the gate {title} is disabled", at)
            elif bearing == "for-others":
                yield self._for_others(name)
            elif bearing == "excepted":
                excepted = self.item((*path, "except"), tool)
                yield Step("note", f"the gate {title} makes an exception for it", excepted)
            else:
                yield self._holding(name, tool, agent)

    def _for_others(self, name: str) -> Step:
        whom = self.policy.gates[name].applies_to
        said = whom if isinstance(whom, str) else named(whom, MOST_LISTED)
        message = f"the gate {quoted(name)} applies to {said} only"
        return Step("note", message, self.policy.at("gates", name, "appliesTo"))

    def _holding(self, name: str, tool: str, agent: str) -> Step:
        path, action = ("gates", name), self.policy.gates[name].action
        mark, words = _FOR_MAIN[action] if agent == MAIN else ("closes", _FOR_CHILDREN[action])
        words = words.format(quoted(name))
        if by_name := self.item((*path, "tools"), tool):
            return Step(mark, words, by_name)
        items = items_at(self.policy, (*path, "capabilities"))
        power = next(item for item in items if item.data in self.toolbox.powers[tool])
        return Step(mark, f"{words} (it has the power of {quoted(power.data)})", power.at)

    def item(self, path: KeyPath, name: str) -> Position | None:
        """Locate the first item of a list that matches the name."""
        return next((i.at for i in items_at(self.policy, path) if matches(name, [i.data])), None)
