"""A hub, as plain values."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from obagent.policy.model import Policy


class HubSettings(Struct, frozen=True, kw_only=True):
    """Either `path` is set, or both URLs are."""

    name: str
    path: Path | None
    catalog_url: str
    archive_url_template: str
    allowed_redirect_hosts: tuple[str, ...]
    trusted_publishers: tuple[str, ...]
    allow_community_roles: bool
    revoked: tuple[str, ...]
    fetch_timeout_ms: int
    max_catalog_cache_age_ms: int
    max_catalog_bytes: int
    max_archive_bytes: int


def hub_settings(policy: Policy, name: str) -> HubSettings:
    hub = policy.hubs[name]
    keys: dict[str, Any] = asdict(hub) | {
        "path": Path(hub.path) if hub.path else None,
        "catalog_url": hub.catalog_url or "",
        "archive_url_template": hub.archive_url_template or "",
    }
    del keys["allowed_capabilities"]  # That one is for the grant.
    return HubSettings(name=name, **keys)
