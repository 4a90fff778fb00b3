"""Tools that the host has and the plan knows nothing about."""

from collections.abc import Set

from obagent.diagnostics.wording import listed
from obagent.judge.agents import binds
from obagent.plan.model import Plan
from obagent.plan.names import MAIN
from obagent.policy.inventory import vocabulary


def unknown_powers(plan: Plan, open_tools: Set[str]) -> str:
    """Say which of the main agent's tools could have a power that the plan claims it lacks."""
    table, own = vocabulary(), plan.delegation_tools()
    powerless = table.tools.difference(table.also_have, *table.bindings.values())
    unknown = sorted(tool for tool in open_tools - own - powerless if not plan.powers.get(tool))
    if not unknown or not (claims := _claims(plan)):
        return ""
    return (
        f"open, with unknown powers that may undo {listed(claims, most=3)}: {listed(unknown)}; "
        "close each with a gate, or list it in `host.tools` and bind it under `capabilities`"
    )


def _claims(plan: Plan) -> list[str]:
    gates = (
        f"gates.{name}"
        for name, gate in plan.deny.items()
        if gate.capabilities and binds(gate.applies_to, MAIN)
    )
    tools = plan.powers.keys() | plan.delegation_tools()
    checks = (
        f"checks.{name}"
        for name, check in plan.checks.items()
        if binds((check.agent,), MAIN)
        and not binds(check.except_, MAIN)
        and any(claim not in tools for claim in check.cannot)
    )
    return [*gates, *checks]
