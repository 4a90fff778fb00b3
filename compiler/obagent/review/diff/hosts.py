"""A host closes what it can't keep, so even a tighter plan can open something there."""

from collections.abc import Iterator

from obagent.judge.reach import Reach
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import FETCH_TOOLS, MAIN
from obagent.review.diff.change import GAIN, LOSS, MOST_NAMED, Change, more_names, named
from obagent.review.diff.comparison import Comparison


def host_changes(both: Comparison) -> Iterator[Change]:
    old, new = both.old.plan, both.new.plan
    for host in _lesser_hosts({*old.targets} & {*new.targets}):
        was, now = _kept_and_lost(old, host), _kept_and_lost(new, host)
        for way, (_, lost), (kept, _) in ((GAIN, was, now), (LOSS, now, was)):
            for ability in lost:
                if agents := [*map(both.label, sorted(lost[ability] & kept[ability]))]:
                    summary = f"{named(agents, MOST_NAMED)} {way.can} {ability} on {host.title}"
                    yield Change(way.effect, ", ".join(agents), summary, (*more_names(agents),))


def _lesser_hosts(targets: set[str]) -> list[Host]:
    """DSH keeps all of a plan, so most diffs need no table."""
    if not (others := targets - {"dsh"}):
        return []
    from obagent.policy.inventory import host_names, host_table

    return [host_table(name) for name in host_names() if name in others]


def _kept_and_lost(plan: Plan, host: Host) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Return who has each ability on the host, and who has it only elsewhere."""
    from obagent.judge.hosted import on_host

    whole, kept = _abilities(plan), _abilities(hosted := on_host(plan, host).plan)
    absent = plan.entries.keys() - hosted.entries.keys()
    return kept, {"run": absent, "fetch": whole["fetch"] - kept["fetch"] - absent}


def _abilities(plan: Plan) -> dict[str, set[str]]:
    reach = Reach(plan)
    tools = {MAIN: reach.widest.offered, **reach.children}
    fetching = {agent for agent in tools if any(tool in tools[agent] for tool in FETCH_TOOLS)}
    return {"run": {*plan.entries}, "fetch": fetching}
