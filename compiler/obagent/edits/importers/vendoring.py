"""Vendors the roles that an import found, beside those that the policy has pinned."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec.structs import replace

from obagent.edits.importers.draft import InstalledRole
from obagent.roles.vendored.shelf import Addition, Copy, Shelf, addition
from obagent.roles.vendored.store import vendoring
from obagent.source.reader import WORK_TREE


def vendored(policy: Path, roles: Sequence[InstalledRole]) -> AbstractContextManager[None]:
    """The roles stay unless the block fails."""
    copies: dict[tuple[str, str, str], list[Copy]] = {}
    for role in roles:
        key = role.hub, role.catalog_url, role.copy.bundle.metadata.name
        copies.setdefault(key, []).append(role.copy)
    additions = [_addition(policy, *key, versions) for key, versions in copies.items()]
    return vendoring(policy, additions) if additions else nullcontext()


def _addition(policy: Path, hub: str, catalog_url: str, name: str, copies: list[Copy]) -> Addition:
    new = addition(hub, catalog_url, copies)
    if old := Shelf(policy.parent, hub, name, WORK_TREE).own_pin(policy.name, catalog_url):
        return replace(new, pin=replace(old, bundles=new.pin.bundles | old.bundles))
    return new
