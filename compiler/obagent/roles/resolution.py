"""Finds, fetches and verifies the roles that a policy's entries name."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal, Related
from obagent.policy.model import Policy
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.hubs.folder import read_role, role_folders
from obagent.roles.hubs.settings import hub_settings
from obagent.roles.hubs.trust import Trust, distrust, trust_of
from obagent.roles.selector import (
    Selector,
    role_entries,
    unknown_hub,
    unknown_role,
    unknown_version,
    update_names,
)
from obagent.roles.vendored.locking import Locking, Use
from obagent.roles.vendored.shelf import Addition, Copy
from obagent.source.reader import Reader
from obagent.source.write import Vendoring

RoleKey = tuple[str, str]  # Its hub and its name.


class VerifiedRole(Struct, frozen=True):
    hub: str
    bundle: Bundle
    trust: Trust
    archive_sha256: str | None


def resolve_roles(
    policy: Policy, path: Path, reader: Reader, *, fetch: bool, update: frozenset[str] | None
) -> tuple[dict[str, VerifiedRole], list[Diagnostic], list[Vendoring]]:
    """Return the verified role of each enabled role entry, by the entry's id.

    `path` is the compiled policy's file. `update` names the pins to move, or is empty for all.
    An entry that is left out has an error.
    """
    resolver = _Resolver(policy, path, reader, update)
    additions = resolver.resolve(fetch=fetch)
    if resolver.broken:
        raise BrokenEnvironment(*resolver.diagnostics)

    def vendor() -> AbstractContextManager[None]:
        from obagent.roles.vendored.store import vendoring

        return vendoring(path, additions)

    return resolver.roles, resolver.diagnostics, [vendor] if additions else []


class _Resolver:
    def __init__(
        self, policy: Policy, path: Path, reader: Reader, update: frozenset[str] | None
    ) -> None:
        self.policy, self.path, self.reader, self.update = policy, path, reader, update
        self.selectors = role_entries(policy)
        self.hubs = {name: hub_settings(policy, name) for name in policy.hubs}
        self.entries: dict[RoleKey, list[str]] = {}
        for id, role in self.selectors.items():
            self.entries.setdefault((role.hub, role.name), []).append(id)
        self.folders: dict[Path, dict[str, Path]] = {}
        self.lockings: dict[RoleKey, Locking] = {}  # Of the roles that have not been refused.
        self.roles: dict[str, VerifiedRole] = {}
        self.diagnostics: list[Diagnostic] = []
        self.broken = False

    def resolve(self, *, fetch: bool) -> list[Addition]:
        for key in self.entries:
            with self.reporting(key):
                self.read(key)
        behind = [key for key, each in self.lockings.items() if each.missing or self.updates(key)]
        if behind and fetch:
            self.fetch(behind)
        for key, locking in self.lockings.items():
            for id in self.enabled(key):
                self.accept(id, locking.copies.get(self.selectors[id].version))
        whole = (locking for locking in self.lockings.values() if not locking.missing)
        return [*filter(None, map(Locking.addition, whole))]

    def read(self, key: RoleKey) -> None:
        """Get what needs no network."""
        (hub_name, name), reader = key, self.reader
        # A hub that lost a wrong value is not the one that was meant, and that is reported.
        if not self.enabled(key) or {("hubs",), ("hubs", hub_name)} & self.policy.damaged:
            return
        if not (hub := self.hubs.get(hub_name)):
            raise Refusal(unknown_hub(hub_name, self.hubs))
        if hub.path:
            if hub.path not in self.folders:
                self.folders[hub.path] = role_folders(hub.path, reader)
            if name not in (folders := self.folders[hub.path]):
                raise Refusal(unknown_role(Selector(*key), folders))
            copy = Copy(read_role(folders[name], reader))
            for id in self.enabled(key):
                self.accept(id, copy)
        elif hub.catalog_url and all(
            part in hub.archive_url_template for part in ("{name}", "{version}")
        ):
            specs = ((self.selectors[id], self.policy.entries[id]) for id in self.entries[key])
            uses = [Use(role.version, spec.digest, not spec.disabled) for role, spec in specs]
            self.lockings[key] = Locking(self.path, hub, name, uses, reader)
            self.lockings[key].read_vendored(repair=self.updates(key))

    def fetch(self, keys: list[RoleKey]) -> None:
        from obagent.roles.hubs.remote import at_once, fetch_catalog, fetch_role, outcome

        hubs = [*dict.fromkeys(self.hubs[hub] for hub, _ in keys)]
        catalogs = at_once("Reading catalogs", fetch_catalog, hubs)
        rows, takers = {}, {}
        for key in keys:
            with self.reporting(key):
                locking = self.lockings[key]
                catalog = outcome(catalogs[locking.hub])
                if row := catalog.get(locking.name):
                    if unlisted := sorted({*locking.missing} - {"", row.version}):
                        raise Refusal(unknown_version(Selector(*key, unlisted[0]), row.version))
                    takers[key], rows[key] = locking.taking(row, update=self.updates(key)), row
                elif locking.missing:
                    raise Refusal(unknown_role(Selector(*key), catalog))
                else:
                    self.report(self.enabled(key)[0], *locking.held_back(None))
        needed = [key for key in rows if takers[key]]
        copies = at_once("Fetching roles", lambda k: fetch_role(self.hubs[k[0]], rows[k]), needed)
        for key, row in rows.items():
            with self.reporting(key):
                if key in copies:
                    self.lockings[key].take(takers[key], outcome(copies[key]))
                if self.updates(key):
                    self.report(self.enabled(key)[0], *self.lockings[key].held_back(row))

    def accept(self, id: str, copy: Copy | None) -> None:
        """Hold a bundle to its entry, and to its hub's settings as they are today."""
        role, digest = self.selectors[id], self.policy.entries[id].digest
        hub = self.hubs[role.hub]
        if copy is None:
            message = f"`{role}` is not vendored yet, and this run does not fetch"
            help = "run `obagent compile` with the network, and commit `.obagent/`"
            self.report(id, Diagnostic(code="not-vendored", message=message, help=help))
        elif role.version not in ("", copy.bundle.metadata.version):
            self.report(id, unknown_version(role, copy.bundle.metadata.version))
        elif found := distrust(hub, copy.bundle.metadata, copy.bundle.digest):
            key = "revoked" if found.code == "revoked-role" else "trustedPublishers"
            rule = Related("the hub's trust is set here", self.policy.key_at("hubs", hub.name, key))
            self.report(id, replace(found, related=(rule,)))
        elif digest not in (None, copy.bundle.digest):
            message = f"`{role}` has the digest {copy.bundle.digest}, not this one"
            help = "review the role, then write its digest here"
            help += "" if hub.path else f"; or move the pin with `obagent update {id}`"
            path = ("entries", id, "digest")
            self.diagnostics.append(self.policy.error("digest-mismatch", path, message, help))
        else:
            trust = trust_of(hub, copy.bundle.metadata.publisher)
            self.roles[id] = VerifiedRole(hub.name, copy.bundle, trust, copy.archive_sha256)

    def enabled(self, key: RoleKey) -> list[str]:
        return [id for id in self.entries[key] if not self.policy.entries[id].disabled]

    def updates(self, key: RoleKey) -> bool:
        if not (names := self.update):
            return names is not None
        return any(names & update_names(id, self.selectors[id]) for id in self.entries[key])

    @contextmanager
    def reporting(self, key: RoleKey) -> Iterator[None]:
        """Note why a role is refused, and go on with the others."""
        try:
            yield
        except Refusal as refusal:
            self.lockings.pop(key, None)
            self.broken |= isinstance(refusal, BrokenEnvironment)
            self.report(self.enabled(key)[0], *refusal.diagnostics)

    def report(self, id: str, *diagnostics: Diagnostic) -> None:
        at = self.policy.at("entries", id, "role")
        named = Related("the role is named here", at)
        self.diagnostics += (
            replace(found, related=(*found.related, named)) if found.at else replace(found, at=at)
            for found in diagnostics
        )
