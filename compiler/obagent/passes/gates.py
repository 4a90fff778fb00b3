"""Turns gates into the plan's deny lists."""

from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import did_you_mean
from obagent.passes.toolbox import (
    Toolbox,
    is_no_tool,
    items_at,
    unbound,
    unknown_capabilities,
    unknown_tool,
    unknown_tools,
)
from obagent.plan.model import Gate
from obagent.plan.record import names
from obagent.policy import model
from obagent.policy.builtin import built_in
from obagent.policy.model import Policy

_IF_PRESENT = ", or set `ifPresent: true` on the gate"


def compile_gates(
    policy: Policy, toolbox: Toolbox, entry_tools: Set[str]
) -> tuple[dict[str, Gate], list[Diagnostic]]:
    known = toolbox.powers.keys() | entry_tools
    gates = {
        name: compile_gate(gate, toolbox)
        for name, gate in sorted(policy.gates.items())
        if not gate.disabled
    }
    return gates, [
        found for name in policy.gates for found in _mistakes(policy, name, toolbox, known)
    ]


def compile_gate(gate: model.Gate, toolbox: Toolbox) -> Gate:
    return Gate(
        action=gate.action,
        applies_to=gate.applies_to,
        tools=names([*gate.tools, *toolbox.with_power({*gate.capabilities})]),
        except_=names(gate.except_),
        message=gate.message,
    )


def _mistakes(policy: Policy, name: str, toolbox: Toolbox, known: Set[str]) -> Iterator[Diagnostic]:
    gate, path = policy.gates[name], ("gates", name)
    if not gate.tools and not gate.capabilities and name not in built_in("defaults").data["gates"]:
        help = did_you_mean(name, policy.gates.keys() - {name}, "say what it closes")
        yield from policy.missing(path, "`tools` or `capabilities`", help)
    yield from unknown_capabilities(policy, (*path, "capabilities"), toolbox)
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
