"""Removes the pins that no policy needs, and the bundles that only they named."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from obagent.hubs.store import GIT_FILES, locked, sweep
from obagent.hubs.vendor import Shelf, vendor_root
from obagent.source.reader import WORK_TREE

# By a role's hub and name: each policy that names it, with the `@version`s that it writes.
Wanted = Mapping[tuple[str, str], Mapping[str, Collection[str]]]


def unused_pins(policy_folder: Path, wanted: Wanted) -> Iterator[tuple[Shelf, str]]:
    """Yield each pin that can go, as its shelf and the policy that it was for."""
    for shelf in _shelves(policy_folder):
        users = wanted.get((shelf.hub, shelf.name), {})
        # A policy that is not compiled yet, perhaps since it was renamed, may start from any pin.
        if all(
            policy in shelf.policies and shelf.read_pin(policy).bundles.keys() >= {*versions}
            for policy, versions in users.items()
        ):
            yield from ((shelf, policy) for policy in shelf.policies if policy not in users)


def prune(policy_folder: Path, find_wanted: Callable[[], Wanted]) -> list[tuple[Shelf, str]]:
    root = vendor_root(policy_folder, WORK_TREE)
    if not root.is_dir():
        return []
    with locked(root):  # The policies are read under the lock, after any compile that holds it.
        unused = [*unused_pins(policy_folder, find_wanted())]
        for shelf, policy in unused:
            shelf.pin_file(policy).unlink()
        for shelf in _shelves(policy_folder):
            sweep(shelf)
        for name in () if _folders(root) else GIT_FILES:
            (root / name).unlink(missing_ok=True)
    return unused


def _shelves(policy_folder: Path) -> list[Shelf]:
    root = vendor_root(policy_folder, WORK_TREE)
    return [
        Shelf(policy_folder, hub, name, WORK_TREE)
        for hub in (_folders(root) if root.is_dir() else ())
        for name in _folders(root / hub)
    ]


def _folders(folder: Path) -> list[str]:
    return sorted(item.name for item in WORK_TREE.list(folder) if item.kind == "folder")
