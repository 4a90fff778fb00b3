"""A baseline at another commit is judged by what each commit holds a policy to."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from obagent.judge.order import FIXED, SUBSET, order_of
from obagent.plan.model import Plan
from obagent.review.diff.change import MOST_LISTED, Finding, named, quoted
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.fields import came_or_went
from obagent.review.diff.rules.wording import rule_changes
from obagent.review.diff.tools import tool_changes
from obagent.review.diff.walk import Handler, Spot, unordered

Bounds = dict[str, Any]


def _sides(spot: Spot) -> list[Bounds]:
    """A plan of the first format has none."""
    plans = spot.both.old.plan, spot.both.new.plan
    return [plan.baseline_bounds.get(spot.path[1], {}) for plan in plans]


def _commit(spot: Spot) -> Iterator[Finding]:
    if all(_sides(spot)):
        yield _compared(spot, f"moves from {_short(spot.old)} to {_short(spot.new)}, and ")
    else:
        yield from unordered(spot)


def _bounds(spot: Spot) -> Iterator[Finding]:
    """A baseline that comes, goes or moves has an item of its own."""
    name = spot.path[1]
    if spot.both.old.plan.baselines.get(name) != spot.both.new.plan.baselines.get(name):
        return
    if spot.old and spot.new:
        yield _compared(spot, "")
    else:
        yield spot.says("neutral", came_or_went(spot))


def _short(commit: str | None) -> str:
    return quoted(commit[:12]) if commit else "none"


def _compared(spot: Spot, lead: str) -> Finding:
    old, new = _sides(spot)
    gates = _by_gates(spot.both, old, new)
    looser = _lost(old, new) + ["gates"] * ("widen" in gates)
    tighter = _lost(new, old) + ["gates"] * ("narrow" in gates)
    details = [
        f"{title}: {named(sorted(keys), MOST_LISTED)}"
        for title, keys in (("looser", looser), ("tighter", tighter))
        if keys
    ]
    subject = f"baselines.{spot.path[1]}"
    if looser:
        return Finding("widen", subject, f" {lead}will allow more", (*details,))
    if tighter:
        return Finding("narrow", subject, f" {lead}will allow less", (*details,))
    return Finding("neutral", subject, f" {lead}will allow the same")


def _by_gates(both: Comparison, old: Bounds, new: Bounds) -> set[str]:
    """Judge its gates with no others, as those of the policy could hide what they let go."""

    def fixed_by(bounds: Bounds, plan: Plan) -> Plan:
        fixed = bounds.get("gates", ())
        return replace(
            both.old.plan,
            deny={name: gate for name, gate in plan.deny.items() if name in fixed},
            rules={name: rule for name, rule in plan.rules.items() if name in fixed},
        )

    alone = Comparison(fixed_by(old, both.old.plan), fixed_by(new, both.new.plan))
    return {change.effect for change in (*tool_changes(alone), *rule_changes(alone))}


def _lost(old: Bounds, new: Bounds) -> list[str]:
    """List the keys that `new` holds less tightly than `old`."""
    return [
        key
        for key, bound in old.items()
        if key != "gates"
        and not _goes_without(key, old, new)
        and not (key in new and _within(key, new[key], bound))
    ]


def _goes_without(key: str, old: Bounds, new: Bounds) -> bool:
    """Not to have something at all is tighter than any setting of it."""
    match key.split("."):
        case ["entries", id, *_]:
            off = f"entries.{id}.disabled"
            dropped = id in old.get("entries", ()) and id not in new.get("entries", ())
            return off in new or (dropped and off not in old)
        case ["hubs" | "capabilities" as section, _, *_] if section in new:
            return not any(f"{key}.".startswith(f"{section}.{name}.") for name in new[section])
        case ["authoring", _]:
            return "authoring.enabled" in new
    return False


def _within(key: str, value: object, bound: object) -> bool:
    order = None
    with suppress(KeyError):  # The names in a map, or an entry's tools: no key of a policy.
        order = order_of(*key.split("."))
    with suppress(TypeError, ValueError, AttributeError):  # The plan may come from anywhere.
        return (order or (SUBSET if isinstance(bound, list | tuple) else FIXED)).within(
            value, bound
        )
    return False


BASELINE_FIELDS: dict[str, Handler] = {"baselines.*.commit": _commit, "baselineBounds.*": _bounds}
