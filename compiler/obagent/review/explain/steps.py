"""The rules that bear on one tool for one agent, each with the line that states it."""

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
    AUTHORING_TOOLS,
    HOST_CHILDREN,
    MAIN,
    MODEL_MADE,
    REPLY_TOOL,
    label,
    matches,
)
from obagent.plan.record import Names
from obagent.plan.role import Role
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

    def of_main(self, tool: str) -> Iterator[Step]:
        gates = [*self._gates(tool, MAIN)]
        yield from gates
        holding = self.grants.gates.closing(MAIN, {tool}).get(tool, ())
        actions = {self.plan.deny[name].action for name in holding}
        own = tool in AUTHORING_TOOLS or (tool in self.openers and tool not in self.plan.powers)
        if "deny" in actions:
            return
        if own and "select" not in actions:
            yield Step("note", "obagent offers it only while a selected entry opens it")
        if own or "select" in actions:
            yield from self._selection(tool)
        else:
            closer = "no other gate" if gates else "no gate"
            yield Step("opens", f"{closer} closes it, and `{MAIN}` keeps every such host tool")

    def _selection(self, tool: str) -> Iterator[Step]:
        policy, session = self.policy, self.plan.session
        if tool in AUTHORING_TOOLS and not policy.authoring.enabled:
            yield Step("closes", "authoring is off", policy.at("authoring", "enabled"))
            return
        ids = self.openers.get(tool, [])
        chains = [[*self._opener(id, tool)] for id in ids]
        # One selected entry is enough, and the others then close nothing.
        for chain in [each for each in chains if each[-1].bearing == "opens"] or chains:
            yield from chain
        if not ids:
            yield Step("closes", "no entry opens it")
        elif not self.plan.entries.keys().isdisjoint(ids):
            state = f"the master switch is {'on' if session.enabled else 'off'} in a new session"
            bearing: Mark = "opens" if session.enabled else "closes"
            yield Step(bearing, state, policy.at("session", "enabled"))
            if session.locked:
                message = "nobody can change the switch or the selection"
                yield Step("note", message, policy.at("session", "locked"))

    def _opener(self, id: str, tool: str) -> Iterator[Step]:
        policy, path, name = self.policy, ("entries", id), quoted(id)
        if id not in self.plan.entries:
            yield self.left_out(id)
            return
        at = self._item((*path, "opens"), tool) or policy.key_at(*path)
        yield Step("opens", f"the entry {name} opens it", at)
        if self.plan.entries[id].selected:
            yield Step(
                "opens", f"{name} is selected in a new session", policy.at(*path, "selected")
            )
        elif along := self.selected_with.get(id):
            message = f"{name} is selected along with the continuable {quoted(along)}"
            yield Step("opens", message, policy.at("entries", along, "selected"))
        else:
            message = f"{name} is not selected in a new session"
            yield Step("closes", message, policy.at(*path, "selected"))

    def left_out(self, id: str) -> Step:
        """Say why an entry of the policy is not in the plan."""
        if self.policy.entries[id].disabled:
            at = self.policy.at("entries", id, "disabled")
            return Step("closes", f"the entry {quoted(id)} is disabled", at)
        message = f"the entry {quoted(id)} is dropped: the allowlists and gates leave it no tools"
        return Step("closes", message, self.policy.key_at("entries", id))

    def through(self, tool: str, way: str, child: str) -> Step:
        """Say that the main agent reaches the tool by calling `way`, which sets `child` to work."""
        if child == HOST_CHILDREN:
            openers = self.openers.get(way)
            at = self.policy.key_at("entries", openers[0]) if openers else None
        elif child == MODEL_MADE:
            at = self.policy.at("authoring", "capabilities")
        else:
            at = next(self._request(child, tool)).at
        return Step(
            "opens", f"{quoted(way)} hands work to {self.named([child])}, with this tool", at
        )

    def of_child(self, id: str, tool: str) -> Iterator[Step]:
        if id not in self.plan.entries:
            yield self.left_out(id)
        if tool == REPLY_TOOL:
            yield from self._reply(id)
        elif tool not in self.toolbox.powers and tool not in self.openers:
            yield Step("closes", "a child gets only known tools")
        else:
            yield from self._request(id, tool)
            yield from self._obstacles(id, tool)
        if at := self._item(("entries", id, "denyTools"), tool):
            yield Step("closes", "taken out by `denyTools`", at)

    def _request(self, id: str, tool: str) -> Iterator[Step]:
        policy, path, name = self.policy, ("entries", id), quoted(id)
        spec, entry = policy.entries[id], self.plan.entries.get(id)
        givers = {given for given, tools in self.toolbox.bindings.items() if tool in tools}
        request, permission_at = self.grants.request(spec), policy.at(*path, "permission")
        if spec.role:
            yield from self._role(id, entry.role, tool, givers) if entry and entry.role else ()
        elif request.by == "capabilities":
            if tool in request.tools:
                by = next(i for i in items_at(policy, (*path, "capabilities")) if i.data in givers)
                yield Step("opens", f"{name} asks for {quoted(by.data)}", by.at)
            else:
                message = f"{name} asks for no capability that gives it"
                yield Step("closes", message, policy.at(*path, "capabilities"))
        elif request.by == "full":
            if tool in request.tools:
                yield Step("opens", f"{name} is `full`, which asks for it", permission_at)
            else:
                message = f"{name} is `full`, but that gives only tools that a capability binds"
                yield Step("closes", message, permission_at)
        else:
            yield Step("note", f"{name} is `readonly`", permission_at)
            listed = ("allowlists", "readOnlyTools")
            if tool in request.tools:
                yield Step("opens", "it is one of the read-only tools", self._item(listed, tool))
            else:
                yield Step("closes", "it is not one of the read-only tools", policy.at(*listed))

    def _role(self, id: str, role: Role, tool: str, givers: set[str]) -> Iterator[Step]:
        at, approve = self.policy.at("entries", id, "role"), ("entries", id, "approve")
        if granted := sorted(givers.intersection(role.granted)):
            approved = self._item(approve, granted[0])
            message = f"the role asks for {quoted(granted[0])}"
            yield Step("opens", message + ", which is approved" * bool(approved), approved or at)
        elif tool == "skill" and role.skills:
            yield Step("opens", "the role has skills of its own", at)
        elif optional := sorted(givers.intersection(role.not_granted)):
            message = f"{quoted(optional[0])} is optional for the role, and not under `approve`"
            yield Step("closes", message, self.policy.at(*approve))
        elif denied := sorted(self.toolbox.powers.get(tool, frozenset()).intersection(role.denied)):
            yield Step("closes", f"the role itself rules out {named(denied)}", at)
        else:
            yield Step("closes", "the role is granted nothing that gives it", at)

    def _obstacles(self, id: str, tool: str) -> Iterator[Step]:
        delegates = "it starts or controls other agents, and a child never delegates"
        if tool not in self.toolbox.powers:
            yield Step("closes", delegates)
        for obstacle in self.grants.of(id).obstacles(tool) if tool in self.toolbox.powers else ():
            if obstacle.kind == "power":
                beyond, outside = named(obstacle.powers, MOST_LISTED), self.grants.allowlist.name
                message = f"it has the power of {beyond}, outside {outside}"
                yield Step("closes", message, obstacle.rule.at)
            elif obstacle.kind == "delegates":
                yield Step("closes", delegates)
        yield from self._gates(tool, id)

    def _reply(self, id: str) -> Iterator[Step]:
        policy, name = self.policy, quoted(id)
        at = policy.at("entries", id, "modes")
        if "continuable" in delegation_tools(id, policy.entries[id]):
            yield Step("opens", f"{name} is continuable, so it may message its parent", at)
        else:
            yield Step("closes", f"{name} is not continuable", at)
        if not policy.session.child_reply_to_parent:
            at = policy.at("session", "childReplyToParent")
            yield Step("closes", "children may not message their parent", at)
        yield from self._gates(REPLY_TOOL, id, ignoring="select")

    def _gates(self, tool: str, agent: str, ignoring: str = "") -> Iterator[Step]:
        for name, bearing in self.gates.mentions(agent, tool):
            gate, path, title = self.policy.gates[name], ("gates", name), quoted(name)
            if gate.action == ignoring:
                continue
            if gate.disabled:
                at = self.policy.at(*path, "disabled")
                yield Step("note", f"the gate {title} is disabled", at)
            elif bearing == "for-others":
                yield self.for_others(name)
            elif bearing == "excepted":
                excepted = self._item((*path, "except"), tool)
                yield Step("note", f"the gate {title} makes an exception for it", excepted)
            else:
                yield self._holding(name, tool, agent)

    def for_others(self, name: str) -> Step:
        whom = self.policy.gates[name].applies_to
        said = whom if isinstance(whom, str) else named(whom, MOST_LISTED)
        message = f"the gate {quoted(name)} applies to {said} only"
        return Step("note", message, self.policy.at("gates", name, "appliesTo"))

    def _holding(self, name: str, tool: str, agent: str) -> Step:
        path, action = ("gates", name), self.policy.gates[name].action
        mark, words = _FOR_MAIN[action] if agent == MAIN else ("closes", _FOR_CHILDREN[action])
        words = words.format(quoted(name))
        if by_name := self._item((*path, "tools"), tool):
            return Step(mark, words, by_name)
        items = items_at(self.policy, (*path, "capabilities"))
        power = next(item for item in items if item.data in self.toolbox.powers[tool])
        return Step(mark, f"{words} (it has the power of {quoted(power.data)})", power.at)

    def _item(self, path: KeyPath, name: str) -> Position | None:
        """Locate the first item of a list that matches the name."""
        return next((i.at for i in items_at(self.policy, path) if matches(name, [i.data])), None)
