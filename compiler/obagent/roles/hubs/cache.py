"""Catalogs for browsing: fresh, or else as last seen. No role is ever installed from the cache."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal
from obagent.diagnostics.wording import counted
from obagent.roles.bundles.canonical import digest_of
from obagent.roles.hubs.catalog import Catalog, parse_catalog
from obagent.roles.hubs.download import Unreachable
from obagent.roles.hubs.remote import download_catalog
from obagent.roles.hubs.settings import HubSettings
from obagent.source.write import write_atomically

FORMAT = "obagent.catalog-cache/1"


class _Cached(msgspec.Struct, rename="camel"):
    format: str
    fetched_at_ms: int
    catalog: str


def refresh_catalog(hub: HubSettings) -> Catalog:
    data = download_catalog(hub)
    catalog = parse_catalog(data, hub.name)
    _remember(hub, data)
    return catalog


def browse_catalog(hub: HubSettings) -> tuple[Catalog, list[Diagnostic]]:
    """Return the catalog, with a warning if the hub is down and it comes from the cache."""
    try:
        data = download_catalog(hub)
    except Unreachable as outage:
        with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError, Refusal):
            cached = msgspec.json.decode(_file(hub).read_bytes(), type=_Cached)
            age = _now_ms() - cached.fetched_at_ms
            if cached.format == FORMAT and 0 <= age <= hub.max_catalog_cache_age_ms:
                warning = _stale(hub, outage, age)
                return parse_catalog(cached.catalog.encode(), hub.name), [warning]
        raise
    catalog = parse_catalog(data, hub.name)
    with suppress(BrokenEnvironment):  # A home that can't be written only costs the fallback.
        _remember(hub, data)
    return catalog, []


def _remember(hub: HubSettings, data: bytes) -> None:
    write_atomically(_file(hub), msgspec.json.encode(_Cached(FORMAT, _now_ms(), data.decode())))


def _file(hub: HubSettings) -> Path:
    """One file for each set of settings, so that none sees what another one fetched."""
    return user_cache_path("obagent") / "catalogs" / f"{hub.name}-{digest_of(hub)[:16]}.json"


def _now_ms() -> int:
    return int(time.time() * 1000)


def _stale(hub: HubSettings, outage: Unreachable, age_ms: int) -> Diagnostic:
    age = counted(age_ms // 60_000, "minute")
    return Diagnostic(
        code="cached-catalog",
        severity="warning",
        message=f"showing `{hub.name}` as it was {age} ago; {outage.diagnostics[0].message}",
        help="roles can be added again once the hub answers",
    )
