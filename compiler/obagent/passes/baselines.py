"""Holds a policy to a baseline: what the baseline states may only get tighter."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.judge.agents import binds
from obagent.passes.grants import Grants
from obagent.passes.kinds import delegation_tools, kind_of, overrides_nothing
from obagent.passes.prompts import is_template
from obagent.passes.toolbox import items_at
from obagent.plan.model import Model, Plan
from obagent.plan.names import MAIN, covered
from obagent.plan.order import AT_MOST, FIXED, FREE, Order, order_of
from obagent.policy.builtin import built_in
from obagent.policy.layers import POWER_KEYS, Layer, listed_hubs, over_defaults
from obagent.policy.model import Entry, Policy, Prompt, Segment, typed_policy
from obagent.source.node import KeyPath, Node


def check_hubs(policy: Policy, baseline: Layer) -> list[Diagnostic]:
    """The part that must hold before any hub is contacted."""
    held, stated = _Baseline(policy, baseline), baseline.stated.find("hubs")
    return [*held.stated_keys(stated, ("hubs",)), *held.hubs()] if stated else []


def check_baseline(policy: Policy, plan: Plan, grants: Grants, baseline: Layer) -> list[Diagnostic]:
    held = _Baseline(policy, baseline)
    return [
        *held.stated_keys(baseline.stated, ()),
        *held.built_in_gates(),
        *held.overrides_of_nothing(),
        *held.checked_tools(plan),
        *held.powers(grants),
        *held.bindings(),
        *held.hubs(),
        *held.variables(),
        *held.select_gates(plan),
    ]


class _Baseline:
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
        if order is FREE or path[:2] in self.policy.damaged:
            return
        value, bound = _value_at(self.policy, path), _value_at(self.base, path)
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

    def built_in_gates(self) -> Iterator[Diagnostic]:
        for name in built_in("defaults").data["gates"]:
            yield from self.compare(("gates", name))

    def overrides_of_nothing(self) -> Iterator[Diagnostic]:
        """An imposed baseline is not merged, so nothing else would find a typo in its ids."""
        for id, entry in self.base.entries.items():
            if not kind_of(entry) and id not in self.policy.entries:
                yield overrides_nothing(self.base, id, self.policy.entries)

    def checked_tools(self, plan: Plan) -> Iterator[Diagnostic]:
        """A check covers known tools only, so not to know one would get round it."""
        for name, check in self.base.checks.items():
            if unknown := sorted(
                covered(check.cannot, self.layer.inventory.tools) - plan.powers.keys()
            ):
                message = f"`{name}` is about {listed(unknown)}, which this policy does not know"
                advice = "add the names to `host.tools`"
                yield self.error(("host", "tools"), message, advice, rule=("checks", name))

    def powers(self, grants: Grants) -> Iterator[Diagnostic]:
        """Compare `permission` and `capabilities` by the tools that they ask for."""
        for id, stated in self.layer.stated.data.get("entries", {}).items():
            entry, bound = self.policy.entries.get(id), self.base.entries[id]
            defined = id not in built_in("defaults").data["entries"] and kind_of(bound)
            if entry is None or entry.disabled or ("entries", id) in self.policy.damaged:
                continue
            if defined and kind_of(entry) != defined:
                yield self.error(
                    ("entries", id), f"`{id}` is of another kind", "give it another id"
                )
            elif defined == "role":
                yield from self.compare(("entries", id, "approve"))
            elif defined == "subagent" or POWER_KEYS & stated.keys():
                yield from self.power(id, entry, bound, grants)

    def power(self, id: str, entry: Entry, bound: Entry, grants: Grants) -> Iterator[Diagnostic]:
        path = ("entries", id)
        rule = (*path, "permission" if bound.capabilities is None else "capabilities")
        if bound.capabilities is not None:
            allowed = grants.tools_of(bound.capabilities)
        elif bound.permission == "readonly":
            allowed = {*self.base.allowlists.read_only_tools}
        else:
            return
        if entry.capabilities is not None:
            for index, name in enumerate(entry.capabilities):
                if not grants.tools_of([name], entry.deny_tools) <= allowed:
                    message = f"`{id}` asks for `{name}`, which the baseline does not give it"
                    yield self.error(
                        (*path, "capabilities", index), message, "remove it", rule=rule
                    )
        elif entry.permission == "full":
            message = f"`{id}` is `full`, but the baseline gives it less"
            yield self.error((*path, "permission"), message, "remove it", rule=rule)
        elif beyond := sorted(grants.readonly - allowed - {*entry.deny_tools}):
            message = (
                f"as `readonly`, `{id}` gets {listed(beyond)}, which the baseline does not give it"
            )
            advice = f"put {listed(beyond)} under its `denyTools`"
            cause = (
                ("allowlists", "readOnlyTools")
                if bound.capabilities is None
                else (*path, "permission")
            )
            yield self.error(cause, message, advice, rule=rule)

    def bindings(self) -> Iterator[Diagnostic]:
        if self.base.allowlists.capabilities is None:
            return
        for name in self.policy.capabilities.keys() - self.base.capabilities:
            yield self.error(
                ("capabilities", name),
                f"`{name}` is bound here, but a baseline that lists capabilities fixes their tools",
                "remove it",
                rule=("allowlists", "capabilities"),
            )

    def hubs(self) -> Iterator[Diagnostic]:
        if not (only := listed_hubs(self.layer)):
            return
        uses: list[tuple[str, KeyPath]] = [
            (entry.role.partition("/")[0], ("entries", id, "role"))
            for id, entry in self.policy.entries.items()
            if entry.role and not entry.disabled
        ]
        uses += [
            (n, ("hubs", n)) for n in self.policy.hubs if not self.policy.is_built_in("hubs", n)
        ]
        for name, path in uses:
            if name not in only and name in self.policy.hubs:
                message = f"the hub `{name}` is not among the baseline's"
                yield self.error(path, message, f"use {listed(only, 'or')}", rule=("hubs",))
        # Listing a hub vouches for one place and its publishers, even those left to a default.
        for name in self.policy.hubs.keys() & only:
            for key in ("catalogUrl", "archiveUrlTemplate", "path"):
                yield from self.compare(("hubs", name, key))
            for key in ("trustedPublishers", "allowCommunityRoles"):
                yield from self.compare(("hubs", name, key))

    def variables(self) -> Iterator[Diagnostic]:
        prompts = (self.base.tree.find("segments", name, "text") for name in self.base.segments)
        templates = [prompt.nearest("text") for prompt in prompts if prompt and is_template(prompt)]
        if not templates:
            return
        from obagent.passes.template import variables_used
        from obagent.passes.template.values import as_typed

        for name in set[str]().union(*map(variables_used, templates)):
            bound, value = self.base.tree.find("vars", name), self.policy.tree.find("vars", name)
            fixed = bound or name in self.base.allowlists.prompt_variables
            was, now = (node and (as_typed(node), node.data) for node in (bound, value))
            if fixed and was != now:
                message = f"`{name}` is used by a segment of the baseline, so it can't change"
                yield self.error(("vars", name), message, "keep it as the baseline has it")

    def select_gates(self, plan: Plan) -> Iterator[Diagnostic]:
        """Only the baseline's own entries and the built-ins open the gates that it adds."""
        added = self.base.gates.keys() - built_in("defaults").data["gates"]
        gates = {name: plan.deny[name] for name in sorted(added & plan.deny.keys())}
        gates = {
            n: g for n, g in gates.items() if g.action == "select" and binds(g.applies_to, MAIN)
        }
        for id, entry in plan.entries.items() if gates else ():
            own = self.base.entries.get(id)
            vouched = {*(own.opens or ()), *delegation_tools(id, own).values()} if own else set()
            opened = [item.data for item in items_at(self.policy, ("entries", id, "opens"))]
            for name, gate in gates.items():
                for tool in gate.closes({*entry.opens} - vouched):
                    yield self.error(
                        ("entries", id, "opens", opened.index(tool) if opened else 0),
                        f"`{id}` opens `{tool}`, which only the baseline's own entries may open",
                        "select one of those instead",
                        rule=("gates", name),
                    )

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


def _value_at(policy: Policy, path: KeyPath) -> Any:
    """Return the plain value at `path`, defaults filled in, or None."""
    value: Any = policy
    for step in map(str, path):
        if isinstance(value, Struct):
            value = getattr(value, re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", step))
        elif value is not None:
            value = value.get(step)
    if isinstance(value, Model) and value.reasoning_effort is None:
        return value.route
    if isinstance(value, Segment) and isinstance(value.text, str):
        value = replace(value, text=Prompt(value.text))
    return to_builtins(value)


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"`[{', '.join(value)}]`"
    return "not set" if value is None else f"`{str(value).lower()}`"
