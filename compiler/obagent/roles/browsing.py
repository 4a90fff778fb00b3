"""Finds roles in a policy's hubs, for people to look at."""

from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal, refusal
from obagent.diagnostics.wording import listed
from obagent.policy.model import Policy
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.hubs.cache import browse_catalog
from obagent.roles.hubs.catalog import Row, row_of
from obagent.roles.hubs.folder import read_role, role_folders
from obagent.roles.hubs.remote import at_once, fetch_role
from obagent.roles.hubs.settings import HubSettings, hub_settings
from obagent.roles.hubs.trust import trust_of
from obagent.roles.selector import Selector, unknown_hub, unknown_role, unknown_version
from obagent.roles.vendored.locking import Locking, Use
from obagent.source.reader import WORK_TREE


class Listing(Struct, frozen=True):
    hub: HubSettings
    row: Row
    bundle: Bundle | None = None  # Where it is at hand without a download.
    vendored: bool = False

    @property
    def selector(self) -> Selector:
        return Selector(self.hub.name, self.row.name, self.row.version)

    def matches(self, words: Iterable[str]) -> bool:
        """Say whether each word occurs in what describes the role, or in what it asks for."""
        row, asked = self.row, self.row.capabilities["required"] + self.row.capabilities["optional"]
        facts = (str(self.selector), row.id, row.display_name, row.description, *row.tags, *asked)
        text = "\n".join(facts).casefold()
        return all(word.casefold() in text for word in words)


class Hubs:
    """The hubs of a policy. `path` is its file, or None for the built-in defaults."""

    def __init__(self, policy: Policy, path: Path | None) -> None:
        self.policy, self.path = policy, path
        self.settings = {name: hub_settings(self.policy, name) for name in sorted(self.policy.hubs)}
        self.warnings: list[Diagnostic] = []

    def named(self, names: Collection[str]) -> list[HubSettings]:
        """Return those hubs, or all of them."""
        if unknown := [name for name in names if name not in self.settings]:
            raise Refusal(*(unknown_hub(name, self.settings) for name in unknown))
        return [self.settings[name] for name in dict.fromkeys(names or self.settings)]

    def listings(self, names: Collection[str] = ()) -> tuple[list[Listing], list[Refusal]]:
        """Return the roles that can be read, and why any hub or role can't."""
        results: list[Listing | Refusal] = []
        for result in at_once("Reading catalogs", self._read, self.named(names)).values():
            results += [result] if isinstance(result, Refusal) else result
        return (
            [result for result in results if isinstance(result, Listing)],
            [result for result in results if isinstance(result, Refusal)],
        )

    def find(self, wanted: Selector) -> Listing:
        """Take `hub/name`, or else a name or a `publisher/name` that only one hub has."""
        if hub := self.settings.get(wanted.hub):
            found = self._vendored(hub, wanted) or self._in_hub(hub, wanted)
        else:
            found = self._in_any_hub(wanted)
            found = self._vendored(found.hub, wanted) or found
        if wanted.version not in ("", found.row.version):
            role = Selector(found.hub.name, wanted.name, wanted.version)
            raise Refusal(unknown_version(role, found.row.version))
        return found

    def _read(self, hub: HubSettings) -> list[Listing | Refusal]:
        if not hub.path:
            catalog, warnings = browse_catalog(hub)
            self.warnings += warnings
            return [Listing(hub, catalog[name]) for name in sorted(catalog)]
        results: list[Listing | Refusal] = []
        for _, folder in sorted(role_folders(hub.path, WORK_TREE).items()):
            try:
                results.append(_listing(hub, read_role(folder, WORK_TREE)))
            except Refusal as refused:
                results.append(refused)
        return results

    def _in_hub(self, hub: HubSettings, wanted: Selector) -> Listing:
        if hub.path and (folder := role_folders(hub.path, WORK_TREE).get(wanted.name)):
            return _listing(hub, read_role(folder, WORK_TREE))
        roles = {each.row.name: each for each in self._read(hub) if isinstance(each, Listing)}
        if wanted.name not in roles:
            raise Refusal(unknown_role(wanted, roles))
        return roles[wanted.name]

    def _in_any_hub(self, wanted: Selector) -> Listing:
        if wanted.hub and "." not in wanted.hub and not self._is_publisher(wanted.hub):
            raise Refusal(unknown_hub(wanted.hub, self.settings))
        listings, failures = self.listings()
        if failures:
            message = f"without that, it is not known which hub has `{wanted.name}`"
            help = f"name the hub, as in `HUB/{wanted.name}`"
            doubt = Diagnostic(code="ambiguous-role", message=message, help=help)
            raise type(failures[0])(*failures[0].diagnostics, doubt)
        found = [
            each
            for each in listings
            if each.row.name == wanted.name and wanted.hub in ("", each.row.publisher)
        ]
        if not found:
            names = {each.row.name for each in listings} - {wanted.name}
            raise Refusal(unknown_role(Selector("", str(Selector(wanted.hub, wanted.name))), names))
        if len(found) > 1:
            help = f"write {listed((f'{each.hub.name}/{wanted.name}' for each in found), 'or')}"
            message = f"several hubs have a role named `{wanted.name}`"
            raise refusal("ambiguous-role", message, None, help)
        return found[0]

    def _is_publisher(self, name: str) -> bool:
        return any(name in hub.trusted_publishers for hub in self.settings.values())

    def _vendored(self, hub: HubSettings, wanted: Selector) -> Listing | None:
        """Return the copy that the policy would use, if it has one."""
        if hub.path or not self.path:
            return None
        locking = Locking(self.path, hub, wanted.name, [Use(wanted.version)], WORK_TREE)
        locking.read_vendored(repair=True)
        copy = locking.copies.get(wanted.version)
        return _listing(hub, copy.bundle, vendored=True) if copy else None


def bundle_of(listing: Listing) -> Bundle:
    """Return a role's verified bundle. One that must be downloaded stays in memory."""
    return listing.bundle or fetch_role(listing.hub, listing.row).bundle


def _listing(hub: HubSettings, bundle: Bundle, *, vendored: bool = False) -> Listing:
    return Listing(hub, row_of(bundle, trust_of(hub, bundle.metadata.publisher)), bundle, vendored)
