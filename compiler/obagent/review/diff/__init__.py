"""The change in power from one plan to another.

It is sound: if any agent can do more, under any selection, then some change is `widen`.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from obagent.plan.model import Gate, Plan
from obagent.review.diff.access import NO_PLAN
from obagent.review.diff.baselines import BASELINE_FIELDS
from obagent.review.diff.change import (
    EFFECTS,
    MOST_LISTED,
    MOST_NAMED,
    Change,
    Excerpt,
    Finding,
    more_names,
    named,
    quoted,
)
from obagent.review.diff.checks import CHECK_FIELDS
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.entries import ENTRY_FIELDS
from obagent.review.diff.gates import GATE_FIELDS
from obagent.review.diff.hosts import host_changes
from obagent.review.diff.roles import ROLE_FIELDS
from obagent.review.diff.rules.confinement import confinement_changes
from obagent.review.diff.rules.wording import rule_changes
from obagent.review.diff.settings import SETTING_FIELDS
from obagent.review.diff.tools import tool_changes
from obagent.review.diff.walk import Handlers, Spot

__all__ = ["Change", "deletion", "diff_plans"]

_FIELDS = Handlers(
    ENTRY_FIELDS | ROLE_FIELDS | SETTING_FIELDS | GATE_FIELDS | CHECK_FIELDS | BASELINE_FIELDS
)


def diff_plans(old: Plan | None, new: Plan, *, prompts: bool = True) -> list[Change]:
    """Return the changes, gains first. With no `old`, all that `new` allows is a gain.

    Without `prompts`, an item says which text changes, but not how.
    """
    old = old or _nothing(new)
    both = Comparison(old, new)
    findings = _FIELDS.walk(Spot((), old, new, both))
    if not prompts:
        findings = (replace(found, pieces=()) for found in findings)
    kinds = (tool_changes, rule_changes, confinement_changes, host_changes)
    changes = [*(change for kind in kinds for change in kind(both)), *_grouped(findings)]
    return sorted(changes, key=lambda change: EFFECTS.index(change.effect))


def deletion(old: Plan, file: str) -> Change:
    """Nothing is known of what will govern in place of a deleted file, so that is a widening."""
    parts: dict[str, Iterable[str]] = {
        "gates": [*old.deny, *old.rules],
        "checks": old.checks,
        "baselines": old.baselines,
    }
    details = (
        f"{title}: {named(sorted(part), MOST_LISTED)}" for title, part in parts.items() if part
    )
    return Change("widen", file, f"{quoted(file)} is deleted, with all its limits", (*details,))


def _nothing(like: Plan) -> Plan:
    """Return a plan that allows nothing, and describes the host as `like` does."""
    return replace(
        like,
        session=replace(like.session, enabled=False, presets={}),
        deny={NO_PLAN: Gate(action="deny", applies_to="all", tools=("*",))},
        allowlists=replace(like.allowlists, models=(), paths=()),
        host_children=replace(like.host_children, tools=()),
        authoring=replace(like.authoring, enabled=False, capabilities={}),
        segments={},
        entries={},
        hubs={},
        checks={},
        baselines={},
        baseline_bounds={},
    )


def _grouped(findings: Iterable[Finding]) -> Iterator[Change]:
    """Make one item of the same change to many subjects, such as a variable's new value."""
    groups: dict[object, list[Finding]] = {}
    for found in findings:
        edits = frozenset(piece for piece in found.pieces if piece[0] != "same")
        key = (found.effect, found.noun, found.predicate, found.details, edits)
        groups.setdefault(key, []).append(found)
    for group in groups.values():
        first, subjects = group[0], [found.subject for found in group]
        noun = first.noun and (_plural(first.noun) if len(group) > 1 else first.noun) + " "
        yield Change(
            first.effect,
            ", ".join(subjects),
            noun + named(subjects, MOST_NAMED) + first.predicate,
            (*first.details, *more_names(subjects)),
            _excerpts(group),
        )


def _plural(noun: str) -> str:
    return noun[:-1] + "ies" if noun.endswith("y") else noun + "s"


def _excerpts(group: list[Finding]) -> tuple[Excerpt, ...]:
    """The same words may mean something else in other surroundings, so each of those is kept."""
    subjects = {found.pieces: found.subject for found in reversed(group) if found.pieces}
    return tuple(Excerpt(subject, pieces) for pieces, subject in reversed(subjects.items()))
