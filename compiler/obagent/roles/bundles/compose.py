"""What RoleHub has a host make of a role: the prompt, and the receipt for what it granted."""

from collections.abc import Sequence
from typing import Any

from obagent.roles.bundles.bundle import Bundle
from obagent.roles.bundles.canonical import digest_of
from obagent.roles.bundles.manifest import NETWORK

_COMPATIBILITY = "dsharness"


def role_prompt(bundle: Bundle) -> str:
    role, requests = bundle.metadata, bundle.manifest.spec.capabilities
    requested, denied = (
        ", ".join(request.id for request in group) or "none"
        for group in (requests.required + requests.optional, requests.denied)
    )
    return f"""\
# {role.display_name}

{role.description}

{bundle.prompt}

## Capability boundaries
Requested: {requested}
Denied: {denied}
Your tools are all the access that you have. Do not seek more, assume more or pretend to have more.

---
RoleHub source: {role.id}@{role.version}
Manifest SHA-256: {bundle.manifest_digest}
Bundle SHA-256: {bundle.digest}
Compatibility layer: {_COMPATIBILITY}
"""


def receipt(bundle: Bundle, grants: Sequence[str]) -> dict[str, Any]:
    """`grants` are in the manifest's order."""
    groups = {id.partition(".")[0] for id in grants}
    on_files = groups & {"filesystem", "source-control", "shell"}
    body = {
        "apiVersion": "rolehub.dev/policy/v1alpha1",
        "kind": "EffectiveRolePolicy",
        "role": {"id": bundle.metadata.id, "bundleDigest": bundle.digest},
        "compatibility": _COMPATIBILITY,
        "grants": [*grants],
        "enforcement": {
            "filesystem": "tool-policy" if on_files else "none",
            "network": "tool-policy" if NETWORK.intersection(grants) else "none",
            "approvals": "none",  # Nobody is asked while a child runs.
            "room": "broker" if "room" in groups else "none",
            "process": "shared",
            "configuration": "isolated",
        },
    }
    return body | {"policyDigest": digest_of(body)}
