"""What a change to each field of an entry means."""

from collections.abc import Iterator

from msgspec import to_builtins

from obagent.judge.order import SUBSET, order_of
from obagent.plan.model import VERBS, Child, Entry, Model
from obagent.plan.names import MAIN
from obagent.plan.record import names
from obagent.review.diff.change import Effect, Finding, named, quoted
from obagent.review.diff.fields import (
    by,
    came_or_went,
    effect_of,
    elsewhere,
    label,
    meaning,
    neutral,
    prompt,
)
from obagent.review.diff.roles import role_name, skill_changes
from obagent.review.diff.rules.wording import lists_of
from obagent.review.diff.walk import Handler, Spot, goes, unordered


def _entry(spot: Spot) -> Iterator[Finding]:
    entry: Entry | None = spot.new
    if entry is None:
        yield Finding("narrow", spot.subject, "", noun="removed entry")
        return
    if entry.child:
        yield from _child(spot.at("child", new=entry.child))
    else:
        yield from _opens(spot.at("opens", old=(), new=entry.opens), "new entry")
        yield from by(SUBSET)(spot.at("alsoSelects", old=(), new=entry.also_selects))
    yield from prompt(spot.at("when", new=entry.when))
    for name, skill in entry.role.skills.items() if entry.role else ():
        yield from skill_changes(spot.at("role", "skills", name, new=skill))


def _child(spot: Spot) -> Iterator[Finding]:
    child: Child | None = spot.new
    if child is None:
        yield Finding("narrow", spot.subject, "", noun="removed agent")
        return
    entry = spot.both.new.plan.entries[spot.subject]
    gains = spot.both.tool_gains[0]
    abilities = spot.both.abilities(gains.usable(spot.both.new, spot.subject, child.tools))
    limits = to_builtins(child.limits) if child.limits else {}
    traits = [
        *sorted(child.modes, reverse=True),
        *["selected in new sessions"] * entry.selected,
        *["sees the whole conversation"] * (child.context == "fork"),
        *["can message its parent"] * child.replies,
        *([f"runs on {_model_names(child)}"] if child.model else []),
        *(f"{key} {value:,}" for key, value in limits.items()),
    ]
    details = [f"tools: {named(child.tools) or 'none'}", ", ".join(traits)]
    details += lists_of(spot.both.new.holder(spot.subject)) if child.only else ()
    details += [f"role: {role_name(entry.role)}"] if entry.role else []
    predicate = f" can {abilities}" if abilities else ""
    yield Finding("widen", spot.subject, predicate, (*details,), noun="new agent")
    yield from prompt(spot.at("persona", new=child.persona))


def _opens(spot: Spot, noun: str = "") -> Iterator[Finding]:
    if not noun and all(entry.child for entry in spot.entries):
        if not all(_follows_modes(entry) for entry in spot.entries):
            yield from unordered(spot)
        return
    both = spot.both
    added, dropped = names({*spot.new} - {*spot.old}), names({*spot.old} - {*spot.new})
    if added or noun:
        # A tool that needed no selection before is no gain now that it needs one.
        gained = [tool for tool in added if tool not in both.old.always]
        abilities = both.abilities(both.powers(gained))
        what = f"{abilities}, with {named(added)}" if abilities else f"call {named(added)}"
        effect: Effect = "widen" if gained else "neutral"
        details = ("selected in new sessions",) * both.new.plan.entries[spot.subject].selected
        yield Finding(effect, spot.subject, f" will let `{MAIN}` {what}", details, noun=noun)
    if dropped:
        yield Finding("narrow", spot.subject, f" will no longer let `{MAIN}` call {named(dropped)}")


def _follows_modes(entry: Entry) -> bool:
    return entry.child is not None and {*entry.opens} == {*entry.child.modes.values()} - {None}


def _modes(spot: Spot) -> Iterator[Finding]:
    for mode in sorted(spot.old.keys() | spot.new.keys()):
        if mode not in spot.new:
            yield Finding("narrow", spot.subject, f" can no longer be started as a {mode} child")
        elif mode not in spot.old:
            yield Finding("widen", spot.subject, f" can now be started as a {mode} child")
        elif spot.new[mode] not in (None, spot.old[mode]):
            yield Finding("widen", spot.subject, f" can now be started by `{MAIN}`")
        elif spot.new[mode] != spot.old[mode]:
            yield Finding("narrow", spot.subject, f" can no longer be started by `{MAIN}`")


def _with_continuing(handler: Handler) -> Handler:
    """For what comes and goes with the continuable mode, whose own item then says enough."""

    def unless_told(spot: Spot) -> Iterator[Finding]:
        was, now = (bool(e.child and "continuable" in e.child.modes) for e in spot.entries)
        told = None if was == now else "widen" if now else "narrow"
        return (finding for finding in handler(spot) if finding.effect != told)

    return unless_told


def _requires(spot: Spot) -> Iterator[Finding]:
    if len({entry.child.tools for entry in spot.entries if entry.child}) == 1:
        yield from neutral(spot)


def _limit(spot: Spot) -> Iterator[Finding]:
    yield spot.says(effect_of(spot), goes(spot).replace("none", "no limit"))


def _models(spot: Spot) -> Iterator[Finding]:
    """A host takes the first that it serves, so only dropping the last ones is no other model."""
    old, new = (entry.child for entry in spot.entries)
    if old and new and (spot.path[-1] == "model" or old.model == new.model):
        shorter = old.model == new.model and old.fallbacks[: len(new.fallbacks)] == new.fallbacks
        predicate = f" will now run on {_model_names(new)}, not {_model_names(old)}"
        yield Finding("narrow" if shorter else "widen", spot.subject, predicate)


def _model_names(child: Child) -> str:
    return " or else ".join(map(_model_name, (child.model, *child.fallbacks)))


def _only(spot: Spot) -> Iterator[Finding]:
    """Show a list that has changed, unless a gain or a loss already cites it."""
    if (spot.subject, f"only.{spot.path[-1]}") not in spot.both.cited_lists:
        whole = spot.old is None or spot.new is None
        yield from [spot.says("neutral", came_or_went(spot))] if whole else neutral(spot)


def _model_name(model: Model | None) -> str:
    if model is None:
        return "the parent's model"
    effort = model.reasoning_effort
    return quoted(model.route) + ("" if effort is None else f" with effort {quoted(effort)}")


_REPLIES = order_of("session", "childReplyToParent")


ENTRY_FIELDS: dict[str, Handler] = {
    "entries.*": _entry,
    "entries.*.kind": unordered,
    "entries.*.name": label,
    "entries.*.description": label,
    "entries.*.selected": meaning(
        {
            True: " will now be selected in new sessions",
            False: " will no longer be selected in new sessions",
        }
    ),
    "entries.*.when": prompt,
    "entries.*.opens": _opens,
    "entries.*.alsoSelects": _with_continuing(by(SUBSET)),
    "entries.*.digest": elsewhere,
    "entries.*.child": _child,
    "entries.*.child.persona": prompt,
    "entries.*.child.modes": _modes,
    "entries.*.child.context": meaning(
        {
            "fork": " can now see the whole conversation",
            "fresh": " can no longer see the conversation",
        }
    ),
    "entries.*.child.model": _models,
    "entries.*.child.fallbacks": _models,
    **{f"entries.*.child.only.{verb}": _only for verb in VERBS},
    "entries.*.child.tools": elsewhere,
    "entries.*.child.requires": _requires,
    "entries.*.child.replies": _with_continuing(
        meaning(
            {True: f" can now message `{MAIN}`", False: f" can no longer message `{MAIN}`"},
            _REPLIES,
        )
    ),
    **{
        f"entries.*.child.limits.{key}": _limit
        for key in ("maxTurns", "timeoutSeconds", "maxTokens", "maxOutputBytes")
    },
}
