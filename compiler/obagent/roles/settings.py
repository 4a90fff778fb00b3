"""A hub, as plain values."""

from pathlib import Path

from msgspec import Struct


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
