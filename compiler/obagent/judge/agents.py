"""Whom a gate, a rule or a check is about."""

from collections import defaultdict
from collections.abc import Mapping

from obagent.plan.model import Agents
from obagent.plan.names import CHILDREN, GROUPS, MAIN, matches
from obagent.plan.record import Names, names


def binds(whom: Agents, agent: str) -> bool:
    """`agent` is `MAIN`, an entry's id or a group. `CHILDREN` is a child that no list names."""
    if isinstance(whom, str):
        return whom == "all" or (whom == MAIN) == (agent == MAIN)
    if "*" in whom or (agent != MAIN and CHILDREN in whom):
        return True
    if agent in GROUPS:
        return GROUPS[agent] in whom
    return agent != CHILDREN and matches(agent, whom)


class Listings:
    """Finds the gates whose `appliesTo` lists an agent, without asking each that lists others."""

    def __init__(self, whom: Mapping[str, Agents]) -> None:
        self._whom = whom
        self._by_item: dict[str, list[str]] = defaultdict(list)  # Under "*", all that are not ids.
        for name, listed in whom.items():
            for item in () if isinstance(listed, str) else listed:
                self._by_item["*" if item == CHILDREN or item.endswith("*") else item].append(name)

    def of(self, agent: str) -> Names:
        if not self._by_item:
            return ()
        likely = self._by_item.get(GROUPS.get(agent, agent), []) + self._by_item.get("*", [])
        return names(name for name in likely if binds(self._whom[name], agent))
