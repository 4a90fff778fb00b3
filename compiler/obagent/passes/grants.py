"""The intersection: which of the tools that a child asks for it gets, and why not the rest."""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import Literal

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.codes import Code
from obagent.diagnostics.wording import listed
from obagent.judge.gates import Gates
from obagent.passes.toolbox import Toolbox, as_a_rule, items_at, unbound, unknown_capabilities
from obagent.plan.names import CHILDREN, POWER_OF, REPLY_TOOL, covered
from obagent.plan.record import Names, names
from obagent.policy.builtin import built_in
from obagent.policy.inventory import built_in_capabilities
from obagent.policy.model import Entry, Policy
from obagent.source.node import KeyPath


class Allowlist(Struct, frozen=True):
    """A rule that lets through only tools whose powers it all allows."""

    allowed: frozenset[str]
    name: str  # Completes "add it to …".
    rule: Related


class Obstacle(Struct, frozen=True):
    """Why a child can't have a tool."""

    kind: Literal["power", "delegates", "gate"]
    why: str  # Completes "the tool …".
    rule: Related
    remedy: str
    powers: Names = ()  # Those that an allowlist lacks.


class Request(Struct, frozen=True):
    """What a subagent entry asks for, and by which of its keys."""

    by: Literal["capabilities", "full", "readonly"]
    tools: Set[str]


class Grants:
    """Judges for one child: by default, for one that no gate lists by name."""

    def __init__(
        self, policy: Policy, toolbox: Toolbox, gates: Gates, agent: str = CHILDREN
    ) -> None:
        self.policy = policy
        self.toolbox = toolbox
        self.gates = gates
        tools = toolbox.powers.keys()
        self.gated = gates.closing(agent, tools)
        self.delegating = covered(built_in("defaults").data["gates"]["agents"]["tools"], tools)
        silenced = gates.closing(agent, {REPLY_TOOL}, "deny", "ask")
        self.may_reply = policy.session.child_reply_to_parent and not silenced
        self.allowlist = self.allowlist_at(
            ("allowlists", "capabilities"), policy.allowlists.capabilities
        )
        self._alike = {gates.singling_out(agent): self}

    def of(self, agent: str) -> "Grants":
        key = self.gates.singling_out(agent)
        if key not in self._alike:
            self._alike[key] = Grants(self.policy, self.toolbox, self.gates, agent)
        return self._alike[key]

    def allowlist_at(self, path: KeyPath, allowed: Iterable[str] | None) -> Allowlist:
        """Return the allowlist that the list at `path` sets. None allows everything."""
        powers = frozenset(self.toolbox.bindings if allowed is None else allowed)
        rule = Related("the allowlist is set here", self.policy.at(*path))
        name = f"`{'.'.join(map(str, path))}`"
        return Allowlist(powers.union(built_in_capabilities().toolless), name, rule)

    def obstacles(self, tool: str, allowlists: Sequence[Allowlist] = ()) -> Iterator[Obstacle]:
        for each in (self.allowlist, *allowlists):
            if beyond := names(self.toolbox.powers[tool] - each.allowed):
                why = f"also has the power of {listed(beyond)}"
                remedy = f"add {listed(beyond)} to {each.name}"
                yield Obstacle("power", why, each.rule, remedy, beyond)
        if tool in self.delegating:
            why, rule = "starts or controls other agents", Related("a child never delegates")
            yield Obstacle("delegates", why, rule, "take it out of the binding")
        for name in self.gated.get(tool, ()):
            rule = Related("the gate is set here", self.policy.key_at("gates", name))
            remedy = f"give `{name}` an `except`, or `appliesTo: main`"
            if POWER_OF["run"] in self.toolbox.powers[tool]:
                remedy += as_a_rule(self.gates.by_name[name].capabilities)
            yield Obstacle("gate", f"is closed to children by the gate `{name}`", rule, remedy)

    def obstacle(self, tool: str, allowlists: Sequence[Allowlist] = ()) -> Obstacle | None:
        return next(self.obstacles(tool, allowlists), None)

    def request(self, entry: Entry) -> Request:
        if entry.capabilities is not None:
            return Request("capabilities", self.tools_of(entry.capabilities))
        if entry.permission == "full":
            return Request("full", self._bound)
        return Request("readonly", frozenset(self.policy.allowlists.read_only_tools))

    @cached_property
    def _bound(self) -> frozenset[str]:
        return frozenset(self.toolbox.host.full_extras).union(*self.toolbox.bindings.values())

    @cached_property
    def surviving(self) -> frozenset[str]:
        """The tools that the allowlist and the gates leave to children."""
        return frozenset(tool for tool in self.toolbox.powers if not self.obstacle(tool))

    @cached_property
    def full(self) -> frozenset[str]:
        return self.surviving & self._bound

    @cached_property
    def readonly(self) -> frozenset[str]:
        return self.surviving.intersection(self.policy.allowlists.read_only_tools)

    def refusal(
        self,
        capability: str,
        at: Position,
        deny_tools: Names = (),
        allowlists: Sequence[Allowlist] = (),
        without: str = "remove it",  # How the user would do without the capability.
    ) -> Diagnostic | None:
        """Say why a child can't have all of a known capability, but for its `deny_tools`."""
        code: Code = "capability-not-allowed"
        for allowlist in (self.allowlist, *allowlists):
            if capability not in allowlist.allowed:
                message = f"`{capability}` is not an allowed capability"
                help = f"{without}, or add it to {allowlist.name}"
                return Diagnostic(
                    code=code, message=message, at=at, related=(allowlist.rule,), help=help
                )
        if (
            not self.toolbox.bindings[capability]
            and capability not in built_in_capabilities().toolless
        ):
            return unbound(capability, at, without=without)
        for tool in sorted(self.tools_of([capability], deny_tools)):
            if obstacle := self.obstacle(tool, allowlists):
                return Diagnostic(
                    code=code,
                    message=f"`{capability}` needs `{tool}`, which {obstacle.why}",
                    at=at,
                    related=(obstacle.rule,),
                    help=f"{without}, put `{tool}` under `denyTools`, or {obstacle.remedy}",
                )
        return None

    @cached_property
    def grantable(self) -> frozenset[str]:
        """The capabilities that any entry can have whole."""
        anywhere = Position("")
        return frozenset(name for name in self.toolbox.bindings if not self.refusal(name, anywhere))

    def tools_of(self, capabilities: Iterable[str], deny_tools: Names = ()) -> set[str]:
        """Return the tools that these capabilities bind, whether or not they are allowed."""
        tools = {tool for name in capabilities for tool in self.toolbox.bindings.get(name, ())}
        return tools - covered(deny_tools, tools) if deny_tools else tools

    def refusals(
        self, path: KeyPath, deny_tools: Names = (), allowlists: Sequence[Allowlist] = ()
    ) -> Iterator[Diagnostic]:
        """Report each capability in the list at `path` that a child can't have."""
        yield from unknown_capabilities(self.policy, path, self.toolbox)
        for item in items_at(self.policy, path):
            known = item.data in self.toolbox.bindings
            if known and (found := self.refusal(item.data, item.at, deny_tools, allowlists)):
                yield found
