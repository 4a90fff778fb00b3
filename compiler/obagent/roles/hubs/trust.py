"""Whether a hub's settings, as they are today, accept a role."""

from typing import Literal

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.codes import Code
from obagent.roles.bundles.manifest import Metadata
from obagent.roles.hubs.settings import HubSettings

Trust = Literal["reference", "community"]


def trust_of(hub: HubSettings, publisher: str) -> Trust:
    return "reference" if publisher in hub.trusted_publishers else "community"


def distrust(
    hub: HubSettings, role: Metadata, digest: str, claimed: Trust | None = None
) -> Diagnostic | None:
    """Say why the hub's settings refuse a role, if they do. `claimed` is its catalog's word."""
    trust, key = trust_of(hub, role.publisher), f"hubs.{hub.name}"
    code: Code
    if digest in hub.revoked:
        code, problem = "revoked-role", f"is revoked: its digest is in `{key}.revoked`"
        help = "move to another version, with `obagent update` or a new `@version`, or remove it"
    elif claimed and claimed != trust:
        verb = "lists" if trust == "reference" else "does not list"
        code = "untrusted-role"
        problem = f"is `{claimed}` in its catalog, but `{key}.trustedPublishers` {verb} "
        problem += f"`{role.publisher}`"
        help = "the two must agree: list just the publishers whose roles the hub calls `reference`"
    elif trust == "community" and not hub.allow_community_roles:
        code, problem = "untrusted-role", f"is a community role: `{role.publisher}` is not trusted"
        help = f"read it, then set `{key}.allowCommunityRoles: true`"
        help += "" if claimed else f", or add the publisher to `{key}.trustedPublishers`"
    else:
        return None
    message = f"`{hub.name}/{role.name}@{role.version}` {problem}"
    return Diagnostic(code=code, message=message, help=help)
