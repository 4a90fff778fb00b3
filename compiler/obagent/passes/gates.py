"""Turns gates into the plan's deny lists."""

import re
from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import did_you_mean
from obagent.passes.kinds import unknown_agents
from obagent.passes.toolbox import (
    Toolbox,
    is_no_tool,
    items_at,
    unbound,
    unknown_capabilities,
    unknown_tool,
    unknown_tools,
)
from obagent.plan.model import VERBS, Agents, Gate
from obagent.plan.record import names
from obagent.policy import model
from obagent.policy.builtin import built_in
from obagent.policy.model import Policy

_TOOL_PATTERN = re.compile(r"[A-Za-z0-9_.-]+\*?|\*")
_IF_PRESENT = ", or set `ifPresent: true` on the gate"


def compile_gates(
    policy: Policy, toolbox: Toolbox, entry_tools: Set[str]
) -> tuple[dict[str, Gate], list[Diagnostic]]:
    known = toolbox.powers.keys() | entry_tools
    gates = {
        name: compile_gate(gate, toolbox)
        for name, gate in sorted(policy.gates.items())
        if not gate.disabled and not gate.verbs
    }
    return gates, [
        found for name in policy.gates for found in _mistakes(policy, name, toolbox, known)
    ]


def compile_gate(gate: model.Gate, toolbox: Toolbox) -> Gate:
    return Gate(
        action=gate.action,
        applies_to=audience(gate),
        tools=names([*gate.tools, *toolbox.with_power({*gate.capabilities})]),
        capabilities=names(gate.capabilities),
        except_=names(gate.except_),
        message=gate.message,
    )


def audience(gate: model.Gate) -> Agents:
    return gate.applies_to if isinstance(gate.applies_to, str) else names(gate.applies_to)


def _mistakes(policy: Policy, name: str, toolbox: Toolbox, known: Set[str]) -> Iterator[Diagnostic]:
    gate, path = policy.gates[name], ("gates", name)
    if not gate.if_present:
        yield from unknown_agents(policy, items_at(policy, (*path, "appliesTo")), _IF_PRESENT)
    own = built_in("defaults").data["gates"].get(name, {})
    if (own.keys() & VERBS) and not (gate.verbs or gate.tools or gate.capabilities):
        message, help = f"`{name}` is left with nothing to close", "write `disabled: true` instead"
        if not gate.disabled:
            yield Diagnostic(
                code="invalid-value", message=message, at=policy.key_at(*path), help=help
            )
        return
    if (
        not policy.is_built_in(*path, "sandbox")
        and {*gate.verbs} <= {"run"}
        and policy.tree.find(*path, "sandbox")
    ):
        message = "`sandbox` does nothing here: it is for gates on files and sites"
        yield policy.error("misplaced-key", (*path, "sandbox"), message, "remove it")
    if gate.verbs:
        return
    if not gate.tools and not gate.capabilities and name not in built_in("defaults").data["gates"]:
        help = did_you_mean(name, policy.gates.keys() - {name}, "say what it closes")
        yield from policy.missing(
            path, "`tools`, `capabilities`, `read`, `write`, `run` or `fetch`", help
        )
    yield from unknown_capabilities(policy, (*path, "capabilities"), toolbox)
    for item in items_at(policy, (*path, "except")):
        if not _TOOL_PATTERN.fullmatch(item.data):
            message = f"`{item.data}` is not a tool's name, nor a prefix that ends in `*`"
            help = "for a part of a tool, use a gate on `read`, `write`, `run` or `fetch`"
            yield Diagnostic(code="invalid-value", message=message, at=item.at, help=help)
            return
    if gate.if_present:
        # No tool that appears later is named like a server, or like a capability.
        hopeless = (item for item in items_at(policy, (*path, "tools")) if is_no_tool(item.data))
        yield from (
            unknown_tool(item, known, _IF_PRESENT) for item in hopeless if item.data not in known
        )
        return
    for key in ("tools", "except"):
        if not policy.is_built_in(*path, key):
            yield from unknown_tools(policy, (*path, key), known, _IF_PRESENT)
    for item in items_at(policy, (*path, "capabilities")):
        if item.data in toolbox.bindings and not toolbox.with_power({item.data}):
            yield unbound(item.data, item.at, _IF_PRESENT)
