"""Warns of gates that can be walked round."""

from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic
from obagent.judge.agents import binds
from obagent.judge.reach import Reach, Routes
from obagent.passes.claims import plainest
from obagent.passes.toolbox import Toolbox, as_a_rule
from obagent.plan.model import Action
from obagent.plan.names import MAIN, covered, label
from obagent.policy.model import Policy

_SOFT: tuple[Action, ...] = ("ask", "select")


def ineffective_gates(policy: Policy, toolbox: Toolbox, reach: Reach) -> Iterator[Diagnostic]:
    gates, tools = reach.plan.deny, toolbox.powers.keys()
    alike = {action: reach.widest.gates.closing(MAIN, tools, action) for action in _SOFT}
    children = {
        (has, reach.widest.gates.singling_out(child)): child
        for child, has in reversed(reach.children.items())
    }
    binders: dict[str, set[str]] = {}
    for capability, bound in toolbox.bindings.items():
        for tool in bound:
            binders.setdefault(tool, set()).add(capability)
    for name, gate in gates.items():
        spec = policy.gates[name]
        if "ineffective-gate" in spec.accept:
            continue
        named = gate.closes(covered(spec.tools, tools))
        powers = {*spec.capabilities}.union(*(binders.get(tool, ()) for tool in named))
        # What the gate excepts is left open on purpose.
        others = toolbox.with_power(powers) - covered(gate.except_, tools)
        agents: dict[str, Routes] = {}
        if others and binds(gate.applies_to, MAIN):
            agents[MAIN] = _round_gates(reach, others, alike.get(gate.action, {}).keys())
        for child in children.values() if others else ():
            if binds(gate.applies_to, child) and not others.isdisjoint(reach.children[child]):
                agents[child] = reach.of(child)
        for agent, routes in agents.items():
            if not others.isdisjoint(routes):
                route = plainest(
                    toolbox,
                    label(agent, reach.plan.targets),
                    {t: routes[t] for t in others & routes.keys()},
                )
                power = min(powers & toolbox.powers[route[-1]])
                yield Diagnostic(
                    code="ineffective-gate",
                    severity="warning",
                    message=f"`{name}` leaves `{power}` within reach: {' → '.join(route)}",
                    at=policy.key_at("gates", name),
                    help=f"close `capabilities: [{power}]` for every agent, "
                    "list what is to stay open under `except`, or give a reason under "
                    f"`accept: {{ineffective-gate: …}}`{as_a_rule([power])}",
                )
                break


def _round_gates(reach: Reach, tools: Set[str], gated: Set[str]) -> Routes:
    """Return the main agent's routes to `tools` that pass none of the `gated` tools."""
    routes = {tool: via for tool, via in reach.main.items() if tool in tools and tool not in gated}
    for through, child in reach.delegations() if not gated.isdisjoint(tools) else ():
        if through not in gated or through.startswith("subagent"):
            routes = {tool: (through,) for tool in reach.children[child] if tool in tools} | routes
    return routes
