"""The intersection: which of the tools that a child asks for it gets, and why not the rest."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.codes import Code
from obagent.diagnostics.wording import listed
from obagent.passes.gates import closed_by
from obagent.passes.toolbox import Toolbox, items_at, unbound, unknown_capabilities, unknown_tools
from obagent.plan.model import Gate
from obagent.plan.names import REPLY_TOOL, covered
from obagent.plan.record import Names
from obagent.policy.builtin import built_in
from obagent.policy.inventory import built_in_capabilities
from obagent.policy.model import Policy
from obagent.source.node import KeyPath


class Ceiling(Struct, frozen=True):
    """A rule that lets through only tools whose powers it all allows."""

    allowed: frozenset[str]
    name: str  # Completes "add it to …".
    rule: Related


class Obstacle(Struct, frozen=True):
    """Why a child can't have a tool."""

    why: str  # Completes "the tool …".
    rule: Related
    remedy: str


class Grants:
    def __init__(self, policy: Policy, toolbox: Toolbox, gates: dict[str, Gate]) -> None:
        self.policy = policy
        self.toolbox = toolbox
        tools = toolbox.powers.keys()
        self.gated = closed_by(gates, tools, "main", "deny", "ask", "select")
        self.delegating = covered(built_in("defaults").data["gates"]["agents"]["tools"], tools)
        silenced = closed_by(gates, {REPLY_TOOL}, "main", "deny", "ask")
        self.may_reply = policy.session.child_reply_to_parent and not silenced
        self.allowlist = self.ceiling(
            ("allowlists", "capabilities"), policy.allowlists.capabilities
        )

    def ceiling(self, path: KeyPath, allowed: Iterable[str] | None) -> Ceiling:
        """Return the ceiling that the list at `path` sets. None allows everything."""
        names = frozenset(self.toolbox.bindings if allowed is None else allowed)
        rule = Related("the allowlist is set here", self.policy.at(*path))
        name = f"`{'.'.join(map(str, path))}`"
        return Ceiling(names.union(built_in_capabilities().toolless), name, rule)

    def obstacle(self, tool: str, ceilings: Sequence[Ceiling] = ()) -> Obstacle | None:
        for ceiling in (self.allowlist, *ceilings):
            if beyond := sorted(self.toolbox.powers[tool] - ceiling.allowed):
                remedy = f"add {listed(beyond)} to {ceiling.name}"
                return Obstacle(f"also has the power of {listed(beyond)}", ceiling.rule, remedy)
        if tool in self.delegating:
            rule = Related("a child never delegates")
            return Obstacle("starts or controls other agents", rule, "take it out of the binding")
        if name := self.gated.get(tool):
            rule = Related("the gate is set here", self.policy.key_at("gates", name))
            remedy = f"give `{name}` an `except`, or `appliesTo: main`"
            return Obstacle(f"is closed to children by the gate `{name}`", rule, remedy)
        return None

    @cached_property
    def surviving(self) -> frozenset[str]:
        """The tools that the allowlist and the gates leave to children."""
        return frozenset(tool for tool in self.toolbox.powers if not self.obstacle(tool))

    @cached_property
    def full(self) -> frozenset[str]:
        extras = self.toolbox.host.full_extras
        return self.surviving & frozenset(extras).union(*self.toolbox.bindings.values())

    @cached_property
    def readonly(self) -> frozenset[str]:
        return self.surviving.intersection(self.policy.allowlists.read_only_tools)

    def refusal(
        self,
        capability: str,
        at: Position,
        deny_tools: Names = (),
        ceilings: Sequence[Ceiling] = (),
        without: str = "remove it",  # How the user would do without the capability.
    ) -> Diagnostic | None:
        """Say why a child can't have all of a known capability, but for its `deny_tools`."""
        code: Code = "capability-not-allowed"
        for ceiling in (self.allowlist, *ceilings):
            if capability not in ceiling.allowed:
                message = f"`{capability}` is not an allowed capability"
                help = f"{without}, or add it to {ceiling.name}"
                return Diagnostic(
                    code=code, message=message, at=at, related=(ceiling.rule,), help=help
                )
        if (
            not self.toolbox.bindings[capability]
            and capability not in built_in_capabilities().toolless
        ):
            return unbound(capability, at, without=without)
        for tool in sorted(self.tools_of([capability], deny_tools)):
            if obstacle := self.obstacle(tool, ceilings):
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
        self, path: KeyPath, deny_tools: Names = (), ceilings: Sequence[Ceiling] = ()
    ) -> Iterator[Diagnostic]:
        """Report each capability in the list at `path` that a child can't have."""
        yield from unknown_capabilities(self.policy, path, self.toolbox)
        for item in items_at(self.policy, path):
            known = item.data in self.toolbox.bindings
            if known and (found := self.refusal(item.data, item.at, deny_tools, ceilings)):
                yield found


def check_allowlists(policy: Policy, toolbox: Toolbox) -> Iterator[Diagnostic]:
    yield from unknown_capabilities(policy, ("allowlists", "capabilities"), toolbox)
    path = ("allowlists", "readOnlyTools")
    yield from unknown_tools(policy, path, toolbox.powers.keys())
    bound = set[str]().union(*toolbox.bindings.values())
    acting = built_in_capabilities().acting
    for item in items_at(policy, path):
        powers = sorted(toolbox.powers.get(item.data, ()))
        if beyond := [power for power in powers if power in acting or power.endswith(".write")]:
            message = f"`{item.data}` is not read-only: it has the power of {listed(beyond)}"
            help = "take it out of `allowlists.readOnlyTools`; an entry can ask for its capability"
            yield Diagnostic(code="not-read-only", message=message, at=item.at, help=help)
        elif item.data in toolbox.powers and item.data not in bound:
            message = f"nothing says that `{item.data}` is read-only"
            help = "bind it under `capabilities`, to one that only reads"
            yield Diagnostic(code="not-read-only", message=message, at=item.at, help=help)
