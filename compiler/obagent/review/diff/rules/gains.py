"""The files, commands and sites that agents can get at after a change and could not before."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from obagent.judge.agents import binds
from obagent.plan.model import Only, Plan
from obagent.plan.names import CHILDREN, GROUPS, MAIN
from obagent.review.diff.access import Access
from obagent.review.diff.rules.openings import Opening, Openings, Search

RuleGains = dict[Opening, list[str]]  # With the agents that gain each.


def rule_gains(before: Access, after: Access, *, sure_only: bool) -> RuleGains:
    search = Search()
    found = [
        (opening, agents)
        for agents in alike(before, after)
        for opening in Openings(before.holder(agents[0]), after.holder(agents[0]), search)
    ]
    used = {(o.rule, part.pattern) for o, _ in found if o.manner != "idle" for part in o.parts}
    gains: RuleGains = defaultdict(list)
    for opening, agents in found:
        parts = tuple(
            part
            for part in opening.parts
            if (part.sure or not sure_only)
            and (opening.manner != "idle" or (opening.rule, part.pattern) not in used)
        )
        if parts:
            gains[replace(opening, parts=parts)] += agents
    for agents in gains.values():
        agents.sort(key=lambda agent: (agent != MAIN, agent in GROUPS, agent))
    return gains


def alike(before: Access, after: Access) -> Iterable[list[str]]:
    """Group the agents that a changed rule binds, so that each kind is compared once."""
    old, new = before.plan.rules, after.plan.rules
    changed = {
        rule.applies_to
        for ours, theirs in ((old, new), (new, old))
        for name, rule in ours.items()
        if theirs.get(name) != rule
    }
    lasting = before.reach.children.keys() & after.reach.children.keys()
    groups: dict[object, list[str]] = defaultdict(list)
    for agent in (MAIN, *sorted(lasting), CHILDREN):
        was, now = _only(before.plan, agent), _only(after.plan, agent)
        retooled = now and before.reach.children[agent] != after.reach.children[agent]
        if was != now or retooled or any(binds(whom, agent) for whom in changed):
            groups[before.holder(agent), after.holder(agent)].append(agent)
    return groups.values()


def _only(plan: Plan, agent: str) -> Only | None:
    entry = plan.entries.get(agent)
    return entry.child.only if entry and entry.child else None
