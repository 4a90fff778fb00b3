"""What a change means in each field of a plan that is outside its entries."""

from collections.abc import Iterator

from msgspec import to_builtins
from msgspec.structs import replace

from obagent.judge.order import AT_MOST
from obagent.plan.names import MAIN
from obagent.plan.record import names
from obagent.review.diff.change import MOST_LISTED, Effect, Finding, named
from obagent.review.diff.fields import (
    by,
    came_or_went,
    effect_of,
    elsewhere,
    meaning,
    neutral,
    ordered,
    prompt,
)
from obagent.review.diff.walk import Handler, Spot, goes
from obagent.review.diff.words import word_diff


def _allowance(who: str, verb: str) -> Handler:
    def handler(spot: Spot) -> Iterator[Finding]:
        beyond = (item for item in spot.new if effect_of(replace(spot, new=(item,))) == "widen")
        if gained := named(beyond):
            yield Finding("widen", spot.subject, f": {who} can now {verb} {gained}")
        else:
            yield from ordered(spot)

    return handler


def _presence(added: Effect, removed: Effect) -> Handler:
    def handler(spot: Spot) -> Iterator[Finding]:
        facts = to_builtins(spot.new or spot.old)
        details = (
            f"{key}: {named(value if isinstance(value, tuple) else [str(value)])}"
            for key, value in facts.items()
            if value
        )
        yield spot.says(*((added, "is new") if spot.new else (removed, "is removed")), *details)

    return handler


def _segment(spot: Spot) -> Iterator[Finding]:
    if spot.new is None:
        yield spot.says("widen", "is removed", pieces=word_diff(spot.old.text.render(), ""))
    else:
        pieces = word_diff("", spot.new.text.render())
        yield spot.says("prompt", f"is new, for {spot.new.applies_to}", pieces=pieces)


def _segment_audience(spot: Spot) -> Iterator[Finding]:
    yield spot.says("prompt" if spot.new == "all" else "widen", goes(spot))


def _preset(spot: Spot) -> Iterator[Finding]:
    # A new preset only names a selection that anyone could make, unless it takes over a name.
    if spot.old is None and spot.path[2] in spot.both.old.plan.entries:
        yield spot.says("widen", f"takes an entry's name, and selects {named(spot.new)}")
    elif spot.old is None or spot.new is None:
        selects = f"selects {named(spot.new or spot.old or (), MOST_LISTED) or 'nothing'}"
        yield spot.says("neutral", came_or_went(spot), selects)
    else:
        yield from ordered(spot)


def _switch(spot: Spot) -> Iterator[Finding]:
    plan = (spot.both.new if spot.new else spot.both.old).plan
    selected = named((id for id in sorted(plan.entries) if plan.entries[id].selected), MOST_LISTED)
    predicate = f": new sessions now start with the master switch {'on' if spot.new else 'off'}"
    yield Finding(effect_of(spot), spot.subject, predicate, (f"selected: {selected or 'nothing'}",))


def _targets(spot: Spot) -> Iterator[Finding]:
    """obagent only tightens a host, so it is the one that is dropped that may allow more."""
    if dropped := named(sorted({*spot.old} - {*spot.new})):
        detail = "`host install` will leave that host as it is, and `compile` won't check for it"
        yield Finding("widen", "host.targets", f" drops {dropped}", (detail,))
    if added := named(sorted({*spot.new} - {*spot.old})):
        yield Finding("neutral", "host.targets", f" adds {added}")


def _capability_allowlist(spot: Spot) -> Iterator[Finding]:
    told = spot.both.cited_capabilities
    new, old = (names({*gains.allowed} - told) for gains in spot.both.tool_gains)
    return iter(ordered(replace(spot, old=old, new=new)))


def _tool_powers(spot: Spot) -> Iterator[Finding]:
    """Gates, allowlists and checks find a tool by its powers, so to drop one hides the tool."""
    tool, old, new = spot.path[1], {*(spot.old or ())}, {*(spot.new or ())}
    if old - new:
        predicate = f" will no longer count as {named(sorted(old - new))}"
        detail = "gates, allowlists and checks on that no longer cover it"
        yield Finding("widen", tool, predicate, (detail,))
    if new - old:
        yield Finding("neutral", tool, f" will now count as {named(sorted(new - old))}")
    if not old and not new:
        yield Finding(
            "neutral", tool, "", noun="newly known tool" if spot.old is None else "forgotten tool"
        )


def _binding(spot: Spot) -> Iterator[Finding]:
    """Show only what the tools' powers don't."""
    old, new = spot.both.old.plan.powers, spot.both.new.plan.powers
    moved = {*(spot.old or ())} ^ {*(spot.new or ())}
    if any(old.get(tool) == new.get(tool) for tool in moved):
        yield from neutral(spot)


def _authorable(spot: Spot) -> Iterator[Finding]:
    if not spot.old and not spot.new:  # Its tools are what counts, and it has none.
        yield spot.says("neutral", came_or_went(spot))


SETTING_FIELDS: dict[str, Handler] = {
    "format": neutral,
    "defaultsRevision": neutral,
    "targets": _targets,
    "sources": elsewhere,  # Whatever the policy is made of is closed, before and after.
    "session.enabled": _switch,
    "session.locked": meaning(
        {
            True: ": nobody can change the switch or the selection any more",
            False: ": people can now change the switch and select any entry",
        }
    ),
    "session.childReplyToParent": meaning(
        {
            True: ": children can now message their parent",
            False: ": children can no longer message their parent",
        }
    ),
    "session.models": _allowance(f"`{MAIN}`", "run on"),
    "session.presets.*": _preset,
    "segments.*": _segment,
    "segments.*.appliesTo": _segment_audience,
    "segments.*.text": prompt,
    **{f"prompts.{key}": prompt for key in ("idle", "roster", "parallel", "followUp", "reply")},
    "bindings.*": _binding,
    "powers.*": _tool_powers,
    "allowlists.capabilities": _capability_allowlist,
    "allowlists.models": _allowance("children", "run on"),
    "allowlists.paths": _allowance("children", "read"),
    "allowlists.promptVariables": ordered,
    "hostChildren.tools": elsewhere,
    "authoring.enabled": meaning(
        {
            True: ": the model can now make its own agents",
            False: ": the model can no longer make its own agents",
        }
    ),
    "authoring.scope": meaning(
        {
            "all": ": the model can now propose edits to the plan's entries",
            "own": ": the model can now edit only the agents that it made",
        }
    ),
    "authoring.maxEntries": ordered,
    "authoring.capabilities.*": _authorable,
    "authoring.maxLengths.*": by(AT_MOST),
    "authoring.guide": prompt,
    "hubs.*": _presence(added="widen", removed="narrow"),
    **{
        f"hubs.*.{key}": ordered
        for key in (
            *("catalogUrl", "archiveUrlTemplate", "allowedRedirectHosts", "trustedPublishers"),
            *("allowCommunityRoles", "allowedCapabilities", "revoked"),
        )
    },
    "checks.*": _presence(added="narrow", removed="widen"),
    "baselines.*": _presence(added="narrow", removed="widen"),
}
