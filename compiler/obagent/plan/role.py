"""What a plan records of RoleHub roles and of the hubs that they come from."""

from typing import Annotated, Any, Literal

from obagent.plan.record import Names, Record, Text, doc


class Hub(Record, frozen=True, kw_only=True):
    """Where roles come from and how far they are trusted. A folder of roles has no URLs."""

    catalog_url: str | None = None
    archive_url_template: str | None = None
    allowed_redirect_hosts: Names
    trusted_publishers: Names
    allow_community_roles: bool
    allowed_capabilities: Names
    revoked: Annotated[Names, doc("Bundle digests that are refused.")]


class Skill(Record, frozen=True, kw_only=True):
    """One of a role's own skills, whole."""

    description: str
    files: Annotated[dict[str, Text], doc("SKILL.md and other text, by path within the skill.")]
    images: Annotated[dict[str, str], doc("Binary files in base64, by path.")] = {}


class Role(Record, frozen=True, kw_only=True):
    """The verified bundle behind an entry, and what it was granted."""

    hub: str
    id: str
    name: str
    version: str
    display_name: str
    description: str
    tags: Names
    trust: Literal["reference", "community"]
    manifest_digest: str
    bundle_digest: str
    archive_sha256: str | None = None
    prompt_mode: Annotated[
        Literal["append", "replace"], doc("Whether the persona follows the host's or replaces it.")
    ]
    skills: dict[str, Skill]
    granted: Names
    not_granted: Annotated[Names, doc("Optional capabilities that nobody approved.")]
    denied: Annotated[Names, doc("Capabilities that the role itself rules out.")]
    approved_in_advance: Annotated[Names, doc("Granted through the entry's `approve`.")] = ()
    receipt: Annotated[dict[str, Any], doc("RoleHub's policy receipt, with its `policyDigest`.")]
