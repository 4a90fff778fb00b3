"""What the host has, and what its tools can do."""

from collections.abc import Iterable
from functools import cache

from msgspec import convert

from obagent.plan.record import Names
from obagent.policy.builtin import built_in
from obagent.policy.model import Section

DEFAULT_INVENTORY = "dsh-0.2"


class Inventory(Section, frozen=True):
    tools: frozenset[str] = frozenset()
    prompt_variables: frozenset[str] = frozenset()


class Capabilities(Section, frozen=True):
    """policies/capabilities.yml, which explains each field."""

    bindings: dict[str, Names]
    toolless: Names
    implies: dict[str, Names]
    also_have: dict[str, Names]
    acting: Names
    full_extras: Names
    starts_children: Names


@cache
def built_in_capabilities() -> Capabilities:
    return convert(built_in("capabilities").data, Capabilities)


def built_in_inventory(name: str = DEFAULT_INVENTORY) -> Inventory:
    return convert(built_in(f"inventories/{name}").data, Inventory)


def united(inventories: Iterable[Inventory]) -> Inventory:
    """Add these inventories' names to the built-in one's."""
    parts = [built_in_inventory(), *inventories]
    return Inventory(
        frozenset().union(*(part.tools for part in parts)),
        frozenset().union(*(part.prompt_variables for part in parts)),
    )
