"""Whom a gate, a rule or a check is about."""

from obagent.plan.model import Agents
from obagent.plan.names import CHILDREN, GROUPS, MAIN, matches


def binds(whom: Agents, agent: str) -> bool:
    """`agent` is `MAIN`, an entry's id or a group. `CHILDREN` is a child that no list names."""
    if isinstance(whom, str):
        return whom == "all" or (whom == MAIN) == (agent == MAIN)
    if "*" in whom or (agent != MAIN and CHILDREN in whom):
        return True
    if agent in GROUPS:
        return GROUPS[agent] in whom
    return agent != CHILDREN and matches(agent, whom)
