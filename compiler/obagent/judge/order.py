"""For each key of a policy, which of two values is the tighter. Layers and diffs both ask."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any, Literal

from msgspec import Struct

from obagent.plan.model import VERBS, Verb
from obagent.plan.names import covered


class Order(Struct, frozen=True):
    within: Callable[[Any, Any], bool]  # Is the first value at least as tight as the second?
    # How two lists that are each looser somewhere are both obeyed.
    combine: Literal["intersect", "unite"] | None = None


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return {*map(str, one)} == {*map(str, other)}  # A check's claims may be maps.
    return bool(one == other)


def _subset(names: Sequence[str] | None, bound: Sequence[str] | None) -> bool:
    """None stands for everything."""
    return bound is None or (names is not None and covered(bound, {*names}) == {*names})


def _inside(folders: Sequence[str], bound: Sequence[str]) -> bool:
    roots = [PurePosixPath(root) for root in bound]

    def below(folder: PurePosixPath, root: PurePosixPath) -> bool:
        # `~` and `..` lead elsewhere, though they are spelled like a folder below.
        rest = folder.parts[len(root.parts) :]
        return folder.is_relative_to(root) and not {"..", "~"} & {*rest}

    return all(any(below(PurePosixPath(folder), root) for root in roots) for folder in folders)


def _opening(verb: Verb) -> Order:
    def within(patterns: Sequence[str] | None, bound: Sequence[str] | None) -> bool:
        from obagent.judge.patterns import opens_no_more  # Most compiles need no matcher.

        return bound is None or (patterns is not None and opens_no_more(verb, patterns, bound))

    return Order(within, "intersect")


def _ranked(*tight_to_loose: object) -> Order:
    return Order(lambda one, other: tight_to_loose.index(one) <= tight_to_loose.index(other))


FREE = Order(lambda one, other: True)
FIXED = Order(_same)
SUBSET = Order(_subset, "intersect")
SUPERSET = Order(lambda one, other: _subset(other, one), "unite")
INSIDE = Order(_inside, "intersect")
AT_MOST = Order(lambda one, other: other is None or (one is not None and one <= other))
OFF_IS_TIGHTER = _ranked(False, True)
ON_IS_TIGHTER = _ranked(True, False)

# `*` stands for any name. A row holds for all that lies below its key.
ORDERS = {
    "version": FREE,
    "defaultsRevision": FREE,
    "extends": FREE,
    "host": FREE,  # Each layer only adds names.
    "vars.*": FREE,  # But those that a baseline's segments use are fixed.
    "capabilities.*": FIXED,
    "allowlists.capabilities": SUBSET,
    "allowlists.readOnlyTools": SUBSET,
    "allowlists.promptVariables": SUBSET,
    "allowlists.models": SUBSET,
    "allowlists.paths": INSIDE,
    "gates.*": FIXED,
    "segments.*": FIXED,
    "checks.*": FIXED,
    "hubs.*.catalogUrl": FIXED,
    "hubs.*.archiveUrlTemplate": FIXED,
    "hubs.*.path": FIXED,
    "hubs.*.trustedPublishers": SUBSET,
    "hubs.*.allowCommunityRoles": OFF_IS_TIGHTER,
    "hubs.*.allowedCapabilities": SUBSET,
    "hubs.*.allowedRedirectHosts": SUBSET,
    "hubs.*.revoked": SUPERSET,
    "hubs.*.fetchTimeoutMs": AT_MOST,
    "hubs.*.maxCatalogCacheAgeMs": AT_MOST,
    "hubs.*.maxCatalogBytes": AT_MOST,
    "hubs.*.maxArchiveBytes": AT_MOST,
    "entries.*.fixed": SUPERSET,  # It makes the next two fixed.
    "entries.*.when": FREE,
    "entries.*.persona": FREE,
    "entries.*.name": FREE,
    "entries.*.description": FREE,
    "entries.*.opens": SUBSET,
    "entries.*.role": FIXED,
    "entries.*.digest": FIXED,
    "entries.*.approve": SUBSET,
    "entries.*.selected": OFF_IS_TIGHTER,
    "entries.*.disabled": ON_IS_TIGHTER,
    "entries.*.modes": SUBSET,
    "entries.*.context": _ranked("fresh", "fork"),
    "entries.*.model": FIXED,
    # Against each other, these two are compared by the tools that they ask for.
    "entries.*.permission": _ranked("readonly", "full"),
    "entries.*.capabilities": SUBSET,
    "entries.*.denyTools": SUPERSET,
    "entries.*.limits.maxTurns": AT_MOST,
    "entries.*.limits.timeoutSeconds": AT_MOST,
    "entries.*.limits.maxTokens": AT_MOST,
    "entries.*.limits.maxOutputBytes": AT_MOST,
    **{f"entries.*.only.{verb}": _opening(verb) for verb in VERBS},
    "session.models": SUBSET,
    "session.enabled": OFF_IS_TIGHTER,
    "session.locked": ON_IS_TIGHTER,
    "session.childReplyToParent": OFF_IS_TIGHTER,
    "session.presets.*": SUBSET,
    "authoring.enabled": OFF_IS_TIGHTER,
    "authoring.scope": _ranked("own", "all"),
    "authoring.maxEntries": AT_MOST,
    "authoring.capabilities": SUBSET,
}


@cache
def _tree() -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, order in ORDERS.items():
        *parents, last = key.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[last] = order
    return tree


def order_of(*path: str | int) -> Order | None:
    """Return the order of the key at `path`, or None for a map whose keys each have their own."""
    branch: Any = _tree()
    for step in path:
        branch = branch.get(step) or branch["*"]
        if isinstance(branch, Order):
            return branch
    return None
