"""Puts a policy over its baselines and the defaults. Maps merge and lists replace.

Nothing is refused here: passes/baselines.py then holds the result to each baseline.
"""

from collections.abc import Callable, Sequence, Set
from functools import reduce

from msgspec import Struct

from obagent.judge.order import FIXED, order_of
from obagent.plan.record import Names, names
from obagent.policy.builtin import built_in
from obagent.policy.inventory import Inventory, united, vocabulary
from obagent.source.node import KeyPath, Node

POWER_KEYS = frozenset({"permission", "capabilities"})
_URL_KEYS = frozenset({"catalogUrl", "archiveUrlTemplate", "allowedRedirectHosts"})
# In an override, any of the first keys takes the place of all of the second.
_REPLACES: dict[str | int, tuple[Set[str], Set[str]]] = {
    "entries": (POWER_KEYS, POWER_KEYS),
    "hubs": ({"path"}, _URL_KEYS),
}

Choose = Callable[[Node, Node, KeyPath], Node]


class Layer(Struct, frozen=True, eq=False):
    """One policy file, with all that it extends."""

    name: str  # As the plan records it.
    stated: Node  # What it and its baselines say, without the defaults.
    baselines: tuple["Layer", ...]  # Their baselines too.
    commit: str | None
    inventory: Inventory  # With the names that it and its baselines add.


def stack(
    name: str, root: Node, commit: str | None, own: Inventory, baselines: Sequence[Layer]
) -> Layer:
    if baselines:
        root = _override(reduce(tighter, (baseline.stated for baseline in baselines)), root)
    every = dict.fromkeys(layer for direct in baselines for layer in (*direct.baselines, direct))
    inventory = united([own, *(baseline.inventory for baseline in baselines)])
    return Layer(name, root, (*every,), commit, inventory)


def over_defaults(layer: Layer) -> Node:
    tree = _override(built_in("defaults"), layer.stated)
    if any(listed_hubs(baseline) for baseline in layer.baselines):
        hubs = tree.fields["hubs"]
        listed = {name: hubs.fields[name] for name in listed_hubs(layer)}
        return tree.with_fields(tree.fields | {"hubs": hubs.with_fields(listed)})
    return tree


def targets_of(layer: Layer) -> Names:
    """Each layer only adds hosts."""
    stated = (
        each.stated.data.get("host", {}).get("targets", ()) for each in (*layer.baselines, layer)
    )
    return names(name for targets in stated for name in targets) or (vocabulary().name,)


def listed_hubs(layer: Layer) -> list[str]:
    return [*layer.stated.data.get("hubs", ())]


def _override(under: Node, over: Node, path: KeyPath = ()) -> Node:
    """Let `over` win wherever both have a value."""
    if not _merges(under, over, path):
        return over
    fields = under.fields
    if len(path) == 2 and path[0] in _REPLACES:
        marks, replaced = _REPLACES[path[0]]
        if marks & over.fields.keys():
            fields = {key: node for key, node in fields.items() if key not in replaced}
    return over.with_fields(_both(fields, over.fields, path, _override))


def tighter(one: Node, other: Node, path: KeyPath = ()) -> Node:
    """Obey two baselines at once, as far as the order table can."""
    order = order_of(*path)
    if order is FIXED or one is other:
        return other
    if _merges(one, other, path):
        fields = _both(one.fields, other.fields, path, tighter)
        if len(path) == 2 and path[0] == "entries" and fields.keys() >= POWER_KEYS:
            del fields["permission"]
        return other.with_fields(fields)
    if order is None or order.within(other.data, one.data):
        return other
    if order.within(one.data, other.data) or order.combine is None:
        return one
    items = [*one.items, *other.items]
    if order.combine == "intersect":
        both = (one.data, other.data)
        items = [item for item in items if all(order.within([item.data], each) for each in both)]
    return other.with_items([*{item.data: item for item in items}.values()])


def _both(
    first: dict[str, Node], second: dict[str, Node], path: KeyPath, choose: Choose
) -> dict[str, Node]:
    shared = {key: choose(first[key], second[key], (*path, key)) for key in first.keys() & second}
    return first | second | shared


def _merges(one: Node, other: Node, path: KeyPath) -> bool:
    # A prompt or a model is one value, even when it is written as a map.
    whole = len(path) == 3 and path[0] != "vars" and path[2] in ("when", "persona", "text", "model")
    return isinstance(one.data, dict) and isinstance(other.data, dict) and not whole
