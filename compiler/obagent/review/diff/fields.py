"""Handlers that many fields of a plan share."""

from collections.abc import Iterator

from msgspec.structs import replace

from obagent.judge.order import Order, order_of
from obagent.plan.record import Text, names
from obagent.review.diff.change import Effect, Finding, named
from obagent.review.diff.walk import Handler, Spot, goes, unordered
from obagent.review.diff.words import word_diff


def elsewhere(spot: Spot) -> tuple[()]:
    """For what is judged by its effect on agents, and what only follows from other fields."""
    return ()


def effect_of(spot: Spot, order: Order | None = None) -> Effect:
    order = order or order_of(*(step for step in spot.path if step != "child"))
    if order is None or not order.within(spot.new, spot.old):
        return "widen"
    return "neutral" if order.within(spot.old, spot.new) else "narrow"


def _difference(spot: Spot) -> str:
    """Say how a value changed. For a list that was only reordered, say nothing."""
    if not all(isinstance(side, tuple | None) for side in (spot.old, spot.new)):
        return goes(spot)
    old, new = {*(spot.old or ())}, {*(spot.new or ())}
    steps = {"adds": new - old, "drops": old - new}
    return ", and ".join(f"{verb} {named(sorted(items))}" for verb, items in steps.items() if items)


def by(order: Order | None = None) -> Handler:
    """Judge by `order` or, by default, by the order of the policy's key of the same name."""

    def handler(spot: Spot) -> Iterator[Finding]:
        if difference := _difference(spot):
            yield spot.says(effect_of(spot, order), difference)

    return handler


ordered = by()


def neutral(spot: Spot) -> Iterator[Finding]:
    if difference := _difference(spot):
        yield spot.says("neutral", difference)


def meaning(words: dict[object, str], order: Order | None = None) -> Handler:
    """For a field with few values: say what the new one means."""
    return lambda spot: [Finding(effect_of(spot, order), spot.subject, words[spot.new])]


def prompt(spot: Spot, effect: Effect = "prompt") -> Iterator[Finding]:
    old, new = (
        text if isinstance(text, Text) else Text.literal(text or "")
        for text in (spot.old, spot.new)
    )
    if replace(old, lines=new.lines, variables=new.variables) != new:  # A field with no handler.
        yield from unordered(spot)
    was, now = old.render(), new.render()
    if was == now == "":
        return
    live = names(new.variables.values())
    # A live variable and its name in braces read alike, so the word diff can't tell them apart.
    relinked = was and (was == now or live != names(old.variables.values()))
    details = [f"live variables: {named(live) or 'none'}"] if relinked else []
    predicate = "changes" if was and now else "is new" if now else "is removed"
    yield spot.says(effect, predicate, *details, pieces=word_diff(was, now))


def label(spot: Spot) -> Iterator[Finding]:
    return prompt(spot, "neutral")


def came_or_went(spot: Spot) -> str:
    return "is removed" if spot.new is None else "is new"
