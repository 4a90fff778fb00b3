"""What a baseline holds a policy to, as plain data, so that `diff` can compare two commits of it.

Each bound has a key, and a missing key is no bound.
"""

from collections.abc import Iterator
from typing import Any

from obagent.judge.order import FREE, order_of
from obagent.passes.baselines.held import value_at
from obagent.passes.kinds import kind_of
from obagent.plan.record import names
from obagent.policy.builtin import built_in
from obagent.policy.inventory import vocabulary
from obagent.policy.layers import POWER_KEYS, Layer, listed_hubs, over_defaults
from obagent.policy.model import Policy, typed_policy
from obagent.source.node import KeyPath, Node

_FIXED_WHOLE = ("segments", "checks", "capabilities")  # The plan has their values already.
_VOUCHED = ("catalogUrl", "archiveUrlTemplate", "trustedPublishers", "allowCommunityRoles")
_LOOSEST = {"context": "fork", "scope": "all"}


def bounds_of(baseline: Layer) -> dict[str, Any]:
    base = typed_policy(over_defaults(baseline))
    hubs = listed_hubs(baseline)
    paths = [*_stated(baseline.stated, ()), *(("hubs", n, key) for n in hubs for key in _VOUCHED)]
    bounds: dict[str, Any] = {"gates": names(n for n, g in base.gates.items() if not g.disabled)}
    for path in paths:
        if path[0] in _FIXED_WHOLE or (path[0], path[-1]) == ("hubs", "path"):
            bounds[".".join(map(str, path))] = "fixed"
        elif path[0] != "gates" and _binds(path, value := value_at(base, path)):
            bounds[".".join(map(str, path))] = names(value) if isinstance(value, tuple) else value
    if hubs:
        bounds["hubs"] = names(hubs)
    if base.allowlists.capabilities is not None:
        bounds["capabilities"] = names(base.capabilities.keys() | vocabulary().bindings.keys())
    if base.segments or any(entry.fixed for entry in base.entries.values()):
        bounds |= {f"vars.{name}": "fixed" for name in baseline.stated.data.get("vars", ())}
    return bounds | dict(_of_entries(base, baseline.stated.data.get("entries", {})))


def _stated(node: Node, path: KeyPath) -> Iterator[KeyPath]:
    if (order := order_of(*path)) is None:
        for key, child in node.fields.items():
            yield from _stated(child, (*path, key))
    elif order is not FREE and not (path[0] == "entries" and path[-1] in POWER_KEYS):
        yield path


def _binds(path: KeyPath, value: object) -> bool:
    """The loosest value of a key rules nothing out."""
    if isinstance(value, bool) and (order := order_of(*path)):
        return not order.within(not value, value)
    return value is not None and value != _LOOSEST.get(str(path[-1]))


def _of_entries(base: Policy, stated: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    own = stated.keys() - built_in("defaults").data["entries"].keys()
    kinds = {id: kind for id in own if (kind := kind_of(base.entries[id]))}
    yield "entries", names(kinds)
    bindings = base.capabilities | vocabulary().bindings
    for id, keys in stated.items():
        entry, kind = base.entries[id], kinds.get(id)
        if kind == "role":
            yield f"entries.{id}.approve", names(entry.approve)
        elif entry.capabilities is not None:
            tools = (tool for name in entry.capabilities for tool in bindings.get(name, ()))
            yield f"entries.{id}.tools", names(tools)
        elif entry.permission == "readonly" and (kind == "subagent" or "permission" in keys):
            yield f"entries.{id}.tools", names(base.allowlists.read_only_tools)
