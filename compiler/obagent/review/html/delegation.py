"""The picture of who can start whom. Children with the same powers share one branch."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from obagent.plan.names import MAIN, REPLY_TOOL
from obagent.plan.record import Names
from obagent.review.matrix import Row, own_powers, startable_roles
from obagent.review.powers import all_powers
from obagent.review.sight import Sight

# The main agent, in this session or only in another; a person, for a role; or nobody at all.
Starter = Literal["now", "later", "person", "nobody"]


class Branch(Struct, frozen=True):
    starter: Starter
    powers: Names
    gained: Names  # Those that the main agent has only by handing work to these children.
    agents: list[str]


def branches(sight: Sight, rows: Sequence[Row]) -> list[Branch]:
    """Order them by starter, then by what they add to the main agent, then by power."""
    view, reach = sight.view, sight.reach
    children = [row for row in rows if row.agent != MAIN]
    now = {child for _, child in reach.delegations(view)}
    later = {child for tool, child in reach.delegations() if tool != REPLY_TOOL} - now
    roles = startable_roles(view)
    starters: dict[Starter, set[str]] = {
        "now": now,
        "later": later,
        "person": roles,
        "nobody": {row.agent for row in children} - now - later - roles,
    }
    own = {
        "now": own_powers(sight, MAIN),
        "later": own_powers(Sight(reach.widest), MAIN),
    }
    order = {power: index for index, power in enumerate(all_powers(view.plan))}
    found = []
    for starter, ids in starters.items():
        groups: dict[Names, list[str]] = {}
        for row in children:
            if row.agent in ids:
                powers = (*sorted(row.powers, key=order.__getitem__),)
                groups.setdefault(powers, []).append(row.agent)
        limbs = []
        for powers, agents in groups.items():
            gained = (power for power in powers if starter in own and power not in own[starter])
            limbs.append(Branch(starter, powers, (*gained,), agents))
        found += sorted(limbs, key=lambda limb: (-len(limb.gained), -len(limb.powers)))
    return found
