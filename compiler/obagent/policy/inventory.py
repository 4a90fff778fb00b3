"""What the hosts have, and what tools can do."""

from collections.abc import Iterable
from functools import cache

from msgspec import convert

from obagent.plan.host import Host
from obagent.plan.record import Names
from obagent.policy.builtin import built_in, shipped
from obagent.policy.model import Section


class Inventory(Section, frozen=True):
    """The names that a policy adds to those of the hosts."""

    tools: frozenset[str] = frozenset()
    prompt_variables: frozenset[str] = frozenset()


class Capabilities(Section, frozen=True):
    """policies/capabilities.yml, which explains each field."""

    ids: Names
    toolless: Names
    implies: dict[str, Names]
    acting: Names


@cache
def built_in_capabilities() -> Capabilities:
    return convert(built_in("capabilities").data, Capabilities)


@cache
def host_table(name: str) -> Host:
    return convert(built_in(f"hosts/{name}").data, Host)


def vocabulary() -> Host:
    """Return the host whose tool names policies and plans speak."""
    return host_table("dsh")


def host_names() -> list[str]:
    return [*shipped("hosts")]


def united(inventories: Iterable[Inventory | Host]) -> Inventory:
    parts = [*inventories]
    return Inventory(
        frozenset().union(*(part.tools for part in parts)),
        frozenset().union(*(part.prompt_variables for part in parts)),
    )
