"""How a role is named, and what is said when a name leads nowhere."""

import re
from collections.abc import Collection

from msgspec import Struct

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.policy.model import Policy


class Selector(Struct, frozen=True):
    hub: str  # On the command line, it may be empty or be a publisher.
    name: str
    version: str = ""  # Empty for the pinned one.

    @classmethod
    def parse(cls, text: str) -> "Selector":
        role, _, version = text.partition("@")
        hub, _, name = role.rpartition("/")
        return cls(hub, name, version)

    @property
    def is_well_formed(self) -> bool:
        return bool(re.fullmatch(r"([a-z0-9.-]+/)?[a-z0-9-]+(@[0-9A-Za-z.+-]+)?", str(self)))

    def __str__(self) -> str:
        role = f"{self.hub}/{self.name}" if self.hub else self.name
        return f"{role}@{self.version}" if self.version else role


def role_entries(policy: Policy) -> dict[str, Selector]:
    return {id: Selector.parse(entry.role) for id, entry in policy.entries.items() if entry.role}


def update_names(id: str, role: Selector) -> set[str]:
    """Return the words by which `obagent update` knows an entry's role."""
    return {id, role.name, f"{role.hub}/{role.name}"}


def unknown_hub(name: str, known: Collection[str]) -> Diagnostic:
    help = did_you_mean(name, known, f"use {listed(known, 'or')}, or add it under `hubs`")
    return Diagnostic(code="unknown-hub", message=f"no hub is named `{name}`", help=help)


def unknown_role(role: Selector, known: Collection[str]) -> Diagnostic:
    owner = f"the hub `{role.hub}` has no role" if role.hub else "no hub has a role"
    help = did_you_mean(role.name, known, "see what there is with `obagent hub list`")
    return Diagnostic(code="unknown-role", message=f"{owner} named `{role.name}`", help=help)


def unknown_version(role: Selector, version: str) -> Diagnostic:
    return Diagnostic(
        code="unknown-version",
        message=f"the hub `{role.hub}` has `{role.name}` at {version}, not {role.version}",
        help=f"write `@{version}`; a hub offers one version of a role at a time",
    )
