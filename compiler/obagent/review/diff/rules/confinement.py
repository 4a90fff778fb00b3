"""A sandbox closes more than its rules name, so it counts even where they close nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from obagent.judge.holder import Holder
from obagent.plan.model import VERBS, Verb
from obagent.plan.names import CHILDREN
from obagent.review.diff.change import GAIN, LOSS, MOST_NAMED, Change, more_names, named
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.rules.gains import alike


def confinement_changes(both: Comparison) -> Iterator[Change]:
    """Tell of those whose other gains, or losses, don't show that a sandbox goes or comes."""
    sides = ((GAIN, both.old, both.new), (LOSS, both.new, both.old))
    for (way, before, after), gains in zip(sides, both.rule_gains, strict=True):
        told = {agent for opening in gains if opening.manner != "idle" for agent in gains[opening]}
        freed: dict[str, list[str]] = defaultdict(list)
        for agents in alike(before, after):
            if ability := _freed(before.holder(agents[0]), after.holder(agents[0])):
                freed[ability] += (both.label(a) for a in agents if a not in told and a != CHILDREN)
        for ability, agents in freed.items():
            if agents:
                summary = f"{named(agents, MOST_NAMED)} {way.can} {ability}"
                yield Change(way.effect, ", ".join(agents), summary, (*more_names(agents),))


def _freed(was: Holder, now: Holder) -> str | None:
    if _confined(was, VERBS) and not _confined(now, VERBS):
        ability = "run commands outside a sandbox"
    elif _confined(was, ["fetch"]) and not _confined(now, ["fetch"]):
        ability = "reach the network past the sandbox's proxy"
    else:
        return None
    return ability if all("shell" in each.ways("run") for each in (was, now)) else None


def _confined(holder: Holder, verbs: Iterable[Verb]) -> bool:
    return any(bound.sandbox for verb in verbs for bound in holder.on(verb))
