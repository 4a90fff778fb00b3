"""Agents as data, for `show --format json`."""

from collections.abc import Iterable
from typing import Any

from msgspec import to_builtins

from obagent.judge.bounds import Bound
from obagent.plan.names import MAIN
from obagent.plan.record import Names, names
from obagent.review.limits import rule_name
from obagent.review.matrix import own_powers
from obagent.review.sight import Sight

# Past this, what children have in common is not repeated for each: it would grow with the square.
MOST_TOOLS_SPELLED_OUT = 300


def one_agent(sight: Sight, id: str) -> dict[str, Any]:
    tools, prompt = sight.offer(id)
    refused = names(sight.known_tools.difference(tools))
    return _agent(sight, id, (tools, refused, prompt), sight.holder(id).rules.bounds)


def every_agent(sight: Sight) -> dict[str, Any]:
    children = [id for id, entry in sorted(sight.plan.entries.items()) if entry.child]
    if len(sight.view.known_tools) <= MOST_TOOLS_SPELLED_OUT:
        return {"agents": [one_agent(sight, id) for id in (MAIN, *children)]}
    from obagent.policy.inventory import vocabulary

    host = sight.host or vocabulary()
    built_in = sight.known_tools & host.tools.union(host.aliases)
    agents = [one_agent(sight, MAIN)]
    for id in children:
        tools, prompt = sight.offer(id)
        refused = (*names(built_in.difference(tools)), "*")
        agents.append(_agent(sight, id, (tools, refused, prompt), sight.holder(id).lists))
    return {"agents": agents, "gates": to_builtins(sight.plan.rules)}


def _agent(
    sight: Sight, id: str, offer: tuple[Names, Names, str], bounds: Iterable[Bound]
) -> dict[str, Any]:
    rules = [
        {
            "rule": bound.key if bound.patterns else f"entries.{id}.{rule_name(bound)}",
            "action": bound.action,
            bound.verb: bound.patterns or ["*"],
            "except": bound.except_,
            "sandbox": bound.sandbox,
        }
        for bound in bounds
    ]
    facts = dict(zip(("tools", "deny", "prompt"), offer, strict=True))
    return {"agent": id, **facts, "powers": sorted(own_powers(sight, id)), "rules": rules}
