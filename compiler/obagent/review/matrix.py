"""Which agent has which power in one session. The terminal table and the page both draw this."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from obagent.judge.holder import Holder
from obagent.judge.view import SessionView
from obagent.plan.names import MAIN, REPLY_TOOL
from obagent.review.limits import VERB_OF, is_held_to_a_list
from obagent.review.sight import Sight

How = Literal["has", "listed", "asks", "through"]

LEGEND: dict[How, str] = {
    "has": "has it",
    "listed": "only what is listed",
    "asks": "asks first",
    "through": "through a child",
}


class Row(Struct, frozen=True):
    agent: str
    on: bool  # It can run in this session.
    powers: dict[str, How]


def matrix(sight: Sight) -> list[Row]:
    """Return the main agent, then every kind of child."""
    at_work = children_at_work(sight)
    on = {*at_work, *startable_roles(sight.view), *sight.view.active}
    alike: dict[Holder, dict[str, How]] = {}
    rows = []
    for id in sight.reach.children:
        if (holder := sight.holder(id)) not in alike:
            alike[holder] = own_powers(sight, id)
        rows.append(Row(id, id in on, alike[holder]))
    lent = _through(alike[holder] for holder in {*map(sight.holder, at_work)})
    return [Row(MAIN, True, lent | own_powers(sight, MAIN)), *rows]


def children_at_work(sight: Sight) -> dict[str, str]:
    """Map each child that the main agent can set to work in this session to a tool for that."""
    view = sight.view
    # It can also steer a role that a person has started.
    roles = sorted(startable_roles(view)) if REPLY_TOOL in view.offered else ()
    started = {child: tool for tool, child in reversed(sight.reach.delegations(view))}
    return dict.fromkeys(roles, REPLY_TOOL) | started


def startable_roles(view: SessionView) -> set[str]:
    """A person needs neither the switch nor a selection to start one, except under a lock."""
    plan = view.plan
    ids = view.active if plan.session.locked else plan.entries
    return {id for id in ids if plan.entries[id].role and not view.unavailable(id)}


def own_powers(sight: Sight, agent: str) -> dict[str, How]:
    powers: dict[str, How] = {}
    for tool, verdict in sight.verdicts(agent).items():
        for power in sorted(sight.powers(agent, tool)):
            if powers.get(power) != "has":  # The most direct way wins.
                powers[power] = "has" if verdict == "allow" else "asks"
    for power, verb in VERB_OF.items():
        if powers.get(power) == "has" and is_held_to_a_list(sight.holder(agent), verb):
            powers[power] = "listed"
    return powers


def _through(children: Iterable[dict[str, How]]) -> dict[str, How]:
    return {power: "through" for powers in children for power in powers}
