"""Which agent has which power in one session. The terminal table and the page both draw this."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

from msgspec import Struct

from obagent.judge.reach import Reach
from obagent.judge.view import SessionView
from obagent.plan.names import MAIN, REPLY_TOOL
from obagent.plan.record import Names
from obagent.review.powers import powers_of

How = Literal["has", "asks", "through"]

LEGEND: dict[How, str] = {"has": "has it", "asks": "asks first", "through": "through a child"}


class Row(Struct, frozen=True):
    agent: str
    on: bool  # It can run in this session.
    powers: dict[str, How]


def matrix(view: SessionView, reach: Reach) -> list[Row]:
    """Return the main agent, then every kind of child."""
    started = {child for _, child in reach.delegations(view)}
    roles = startable_roles(view)
    on = started | roles | {*view.active}
    if REPLY_TOOL in view.offered:  # The main agent can steer a role that a person has started.
        started |= roles

    @cache
    def of_child(tools: Names) -> dict[str, How]:
        return dict.fromkeys(powers_of(view.plan, tools), "has")

    children = (Row(id, id in on, of_child(tools)) for id, tools in reach.children.items())
    return [Row(MAIN, True, _of_main(view, reach, started)), *children]


def startable_roles(view: SessionView) -> set[str]:
    """A person needs neither the switch nor a selection to start one, except under a lock."""
    plan = view.plan
    ids = view.active if plan.session.locked else plan.entries
    return {id for id in ids if plan.entries[id].role and not view.unavailable(id)}


def _of_main(view: SessionView, reach: Reach, started: Iterable[str]) -> dict[str, How]:
    verdicts = view.verdicts(view.known_tools)
    sources: dict[How, set[str]] = {  # The most direct way comes last, and so wins.
        "through": {tool for child in started for tool in reach.children[child]},
        "asks": {tool for tool in verdicts if verdicts[tool] == "ask"},
        "has": {tool for tool in verdicts if verdicts[tool] == "allow"},
    }
    return {power: how for how, tools in sources.items() for power in powers_of(view.plan, tools)}
