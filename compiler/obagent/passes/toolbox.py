"""Binds capabilities to tools, and works out each tool's powers."""

import re
from collections.abc import Iterable, Iterator, Set

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Position
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.plan.host import Host
from obagent.plan.names import POWER_OF, covered
from obagent.plan.record import Names, names
from obagent.policy.inventory import built_in_capabilities
from obagent.policy.model import Policy
from obagent.source.node import KeyPath, Node


class Toolbox(Struct, frozen=True):
    host: Host
    bindings: dict[str, Names]  # Every known capability; an unbound one has no tools.
    powers: dict[str, frozenset[str]]  # Every known host tool.

    def with_power(self, capabilities: Set[str]) -> set[str]:
        if not capabilities:
            return set()
        return {tool for tool, has in self.powers.items() if not has.isdisjoint(capabilities)}


def bind(policy: Policy, host: Host, known: frozenset[str]) -> tuple[Toolbox, list[Diagnostic]]:
    rules = built_in_capabilities()
    diagnostics: list[Diagnostic] = []
    bindings = dict.fromkeys((*rules.ids, *rules.toolless), ()) | host.bindings
    direct = {tool: {*host.also_have.get(tool, ())} for tool in known}
    for capability, tools in policy.capabilities.items():
        diagnostics += unknown_tools(policy, ("capabilities", capability), known)
        if capability in known or capability.startswith("subagent_"):
            # A check takes tools and capabilities alike, so no name may be both.
            message, at = (
                f"`{capability}` is a tool's name",
                policy.key_at("capabilities", capability),
            )
            help = "give the capability another name, such as `issues.read`"
            diagnostics.append(Diagnostic(code="name-collision", message=message, at=at, help=help))
        elif capability in rules.toolless:
            diagnostics.append(_already_bound(policy, capability))
        elif capability in host.bindings:
            # Whoever asks for a built-in capability gets its own tools, and never more.
            for tool in known.intersection(tools):
                direct[tool].add(capability)
        else:
            bindings[capability] = tuple(known.intersection(tools))

    for capability, tools in bindings.items():
        for tool in tools:
            direct[tool].add(capability)
    powers = {
        tool: frozenset(has).union(*(rules.implies.get(power, ()) for power in has))
        for tool, has in direct.items()
    }
    return Toolbox(
        host, {name: names(tools) for name, tools in bindings.items()}, powers
    ), diagnostics


def _already_bound(policy: Policy, capability: str) -> Diagnostic:
    return Diagnostic(
        code="already-bound",
        message=f"`{capability}` needs no tool, and is always allowed",
        at=policy.key_at("capabilities", capability),
        help="bind these tools to a capability with a name of its own",
    )


def items_at(policy: Policy, path: KeyPath) -> list[Node]:
    node = policy.tree.find(*path)
    return node.items if node else []


def unknown_tools(
    policy: Policy, path: KeyPath, known: Set[str], advice: str = ""
) -> Iterator[Diagnostic]:
    """Report each name or prefix in the list at `path` that matches no known tool."""
    for item in items_at(policy, path):
        if item.data not in known and not covered((item.data,), known):
            yield unknown_tool(item, known, advice)


def is_no_tool(name: str) -> bool:
    """Say whether this is a capability's name or an MCP server's."""
    return name in built_in_capabilities().ids or bool(re.fullmatch(r"mcp__(?:(?!__)[^*])+", name))


def unknown_tool(item: Node, known: Set[str], advice: str = "") -> Diagnostic:
    name = item.data
    if name in built_in_capabilities().ids:
        help = f"`{name}` is a capability, and this list takes tools"
    elif is_no_tool(name):
        help = f"that is a server's name: write `{name}__*` for all its tools"
        help += "" if covered([f"{name}__*"], known) else f", and add them to `host.tools`{advice}"
    else:
        spellings = {f"{tool[: len(name) - 1]}*" for tool in known} if "*" in name else known
        declare = f"if the host has it, add it to `host.tools`{advice}"
        help = f"{likely} Or, {declare}" if (likely := did_you_mean(name, spellings)) else declare
    message = f"`{name}` matches no known tool"
    return Diagnostic(code="unknown-tool", message=message, at=item.at, help=help)


def unknown_capabilities(policy: Policy, path: KeyPath, toolbox: Toolbox) -> Iterator[Diagnostic]:
    for item in items_at(policy, path):
        name = item.data
        if name in toolbox.bindings or ("capabilities", name) in policy.damaged:
            continue
        if givers := [given for given, tools in toolbox.bindings.items() if name in tools]:
            help = (
                f"`{name}` is a tool, and this list takes capabilities: use {listed(givers, 'or')}"
            )
        else:
            help = likely_capability(name, toolbox)
        message = f"`{name}` is not a known capability"
        yield Diagnostic(code="unknown-capability", message=message, at=item.at, help=help)


def likely_capability(name: str, toolbox: Toolbox) -> str:
    bound = sorted(id for id, tools in toolbox.bindings.items() if tools)
    if wholes := [id for id in bound if name in id.split(".")]:
        return f"did you mean {listed(wholes, 'or')}?"
    advice = f"use {listed(bound, 'or', 12)}, or bind it to tools under `capabilities`"
    return did_you_mean(name, toolbox.bindings, advice)


def as_a_rule(powers: Iterable[str]) -> str:
    """Closing the network's tools closes the shell. Point to the rule that keeps it."""
    rule = '. A gate with `fetch: ["*"]` closes the network and keeps the shell'
    return rule if POWER_OF["fetch"] in powers else ""


def unbound(
    capability: str, at: Position, advice: str = "", without: str = "remove it"
) -> Diagnostic:
    return Diagnostic(
        code="unbound-capability",
        message=f"no tool of this host gives `{capability}`",
        at=at,
        help=f"bind it to tools under `capabilities`{advice}, or {without}",
    )
