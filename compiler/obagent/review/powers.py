"""Capabilities in a reader's words."""

from collections.abc import Iterable

from obagent.plan.model import Plan

# A column's heading, and what an agent with that power can do. The order is the columns'.
_WORDS = {
    "filesystem.read": ("read", "read files"),
    "filesystem.write": ("write", "write files"),
    "shell.execute": ("shell", "run commands"),
    "network.fetch": ("fetch", "reach the network"),
    "web.search": ("search", "search the web"),
    "source-control.read": ("git read", "read git history"),
    "source-control.write": ("git write", "change git history"),
}


def heading(capability: str) -> str:
    return _WORDS[capability][0] if capability in _WORDS else capability


def ability(capability: str) -> str:
    """Complete "it can …"."""
    return _WORDS[capability][1] if capability in _WORDS else f"use {capability}"


def all_powers(plan: Plan) -> list[str]:
    """Return every power that a known tool has, the host's own first."""
    return [*_WORDS, *sorted(powers_of(plan, plan.powers) - _WORDS.keys())]


def powers_of(plan: Plan, tools: Iterable[str]) -> set[str]:
    return {power for tool in tools for power in plan.powers.get(tool, ())}


def allows_every_capability(plan: Plan) -> bool:
    """A plan spells out an allowlist that its policy leaves unset, as all that it knows."""
    from obagent.policy.inventory import built_in_capabilities

    return {*built_in_capabilities().ids, *plan.bindings} <= {*plan.allowlists.capabilities}
