"""A gate is judged by what it closes. These show the edits to one that no gain or loss cites."""

from collections.abc import Iterator

from obagent.plan.model import VERBS, Gate, Rule
from obagent.review.diff.access import NO_PLAN
from obagent.review.diff.change import MOST_LISTED, Finding, named, quoted
from obagent.review.diff.fields import came_or_went, neutral, prompt
from obagent.review.diff.walk import Handler, Spot


def _gate(spot: Spot) -> Iterator[Finding]:
    name = spot.path[1]
    gate: Gate | Rule = spot.new or spot.old
    removed, added = spot.both.one_sided_gates
    if name == NO_PLAN or (spot.old and gate in added):
        return
    if spot.new and gate in removed:
        yield spot.says("neutral", f"is the new name of {quoted(removed[gate])}")
        return
    if name not in spot.both.cited_gates:
        yield spot.says("neutral", came_or_went(spot), _described(gate))
    if spot.new:
        yield from prompt(spot.at("message", new=gate.message))


def _described(gate: Gate | Rule) -> str:
    if isinstance(gate, Gate):
        closes = named(gate.tools, MOST_LISTED) or "nothing"
    else:
        lists = {verb: getattr(gate, verb) for verb in VERBS if getattr(gate, verb)}
        closes = "; ".join(f"{verb} {named(each, MOST_LISTED)}" for verb, each in lists.items())
    whom = gate.applies_to
    exceptions = f", except {named(gate.except_, MOST_LISTED)}" if gate.except_ else ""
    audience = whom if isinstance(whom, str) else named(whom, MOST_LISTED)
    return f"{gate.action} for {audience}: {closes}{exceptions}"


def _field(spot: Spot) -> Iterator[Finding]:
    if spot.path[1] not in spot.both.cited_gates:
        yield from neutral(spot)


_SHARED = ("action", "appliesTo", "except")

GATE_FIELDS: dict[str, Handler] = {
    "deny.*": _gate,
    **{f"deny.*.{key}": _field for key in (*_SHARED, "tools", "capabilities")},
    "deny.*.message": prompt,
    "rules.*": _gate,
    **{f"rules.*.{key}": _field for key in (*_SHARED, *VERBS, "sandbox")},
    "rules.*.message": prompt,
}
