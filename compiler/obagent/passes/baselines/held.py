"""Compares a policy with one baseline, key by key."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.judge.order import AT_MOST, FIXED, FREE, SUPERSET, Order, order_of
from obagent.plan.model import Model
from obagent.policy.inventory import vocabulary
from obagent.policy.layers import POWER_KEYS, Layer, over_defaults
from obagent.policy.model import Policy, Prompt, Segment, typed_policy
from obagent.source.node import KeyPath, Node


class Held:
    def __init__(self, policy: Policy, baseline: Layer) -> None:
        self.policy = policy
        self.layer = baseline
        self.base = typed_policy(over_defaults(baseline))

    def stated_keys(self, stated: Node, path: KeyPath) -> Iterator[Diagnostic]:
        if self.policy.tree.find(*path) is stated and order_of(*path):
            return
        if order := order_of(*path):
            if not (path[0] == "entries" and path[-1] in POWER_KEYS):
                yield from self.compare(path, order)
        elif not self.goes_without(path):
            for key, child in stated.fields.items():
                yield from self.stated_keys(child, (*path, key))

    def goes_without(self, path: KeyPath) -> bool:
        """Not to have something at all is tighter than any setting of it."""
        match path:
            case ("entries", str(id)):
                return id not in self.policy.entries or self.policy.entries[id].disabled
            case ("hubs", str(name)):
                return name not in self.policy.hubs
        return path == ("authoring",) and not self.policy.authoring.enabled

    def compare(self, path: KeyPath, order: Order | None = None) -> Iterator[Diagnostic]:
        order = order or order_of(*path) or FIXED
        if path[0] == "capabilities" and path[1] in vocabulary().bindings:
            order = SUPERSET  # It grants nothing, and gates close more.
        if order is FREE or path[:2] in self.policy.damaged:
            return
        value, bound = value_at(self.policy, path), value_at(self.base, path)
        no_rule = path[0] == "gates" and bound["disabled"]
        no_preset = path[:2] == ("session", "presets") and value is None
        if no_rule or no_preset or order.within(value, bound):
            return
        key = path[-1]
        if order is FIXED:
            verb = "is missing" if value is None else "differs from the baseline's"
            yield self.error(path, f"`{key}` {verb}", "keep it as the baseline has it")
        elif order is AT_MOST:
            message = f"`{key}` is {value or 'not set'}, but the baseline allows {bound}"
            yield self.error(path, message, f"use {bound} or less", "the limit", "raise")
        elif order.combine == "unite":
            lost = listed(item for item in bound if not order.within(value, [item]))
            yield self.error(path, f"`{key}` leaves out {lost}", "a list replaces, so repeat them")
        elif order.combine and value is not None:
            for index, item in enumerate(value):
                if not order.within([item], bound):
                    message = f"`{key}` has `{item}`, but the baseline does not allow it"
                    yield self.error((*path, index), message, "remove it", rule=path)
        else:
            message = f"`{key}` is {_shown(value)}, but the baseline has {_shown(bound)}"
            yield self.error(path, message, f"use {_shown(bound)}")

    def error(
        self,
        path: KeyPath,
        message: str,
        advice: str,
        what: str = "it",
        verb: str = "change",
        rule: KeyPath | None = None,
    ) -> Diagnostic:
        bound = _place(self.base, rule or path)
        owner = self.layer.name if self.layer.commit else self.layer.stated.source.name
        return Diagnostic(
            code="exceeds-baseline",
            message=message,
            at=_place(self.policy, path),
            related=(Related(f"the baseline sets {what} here", bound),),
            help=f"{advice}, or ask the owner of {owner} to {verb} it",
        )


def _place(policy: Policy, path: KeyPath) -> Position:
    """Point at a scalar or a list, and at the key of a map or of what is left to a default."""
    node = policy.tree.nearest(*path)
    while node.source.built_in and path:
        path = path[:-1]
        node = policy.tree.nearest(*path)
    return node.key_at if isinstance(node.data, dict) else node.at


def value_at(policy: Policy, path: KeyPath) -> Any:
    """Return the plain value at `path`, defaults filled in, or None."""
    value: Any = policy
    for step in map(str, path):
        if isinstance(value, Struct):
            value = getattr(value, re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", step))
        elif value is not None:
            value = value.get(step)
    if path[-1] == "model" and value:  # One text, as the order of a list matters.
        return ", ".join(map(_route, value if isinstance(value, tuple) else [value]))
    if path[-1] in ("when", "persona") and isinstance(value, str):
        value = Prompt(value)
    if isinstance(value, Segment) and isinstance(value.text, str):
        value = replace(value, text=Prompt(value.text))
    return to_builtins(value)


def _route(model: str | Model) -> str:
    if isinstance(model, str):
        return model
    return f"{model.route} ({model.reasoning_effort})" if model.reasoning_effort else model.route


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"`[{', '.join(value)}]`"
    return "not set" if value is None else f"`{str(value).lower()}`"
