"""Fetches catalogs and roles from hubs that are served over HTTPS."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from multiprocessing.pool import ThreadPool
from typing import TypeVar
from urllib.parse import quote

from msgspec.structs import replace

from obagent.diagnostics import Refusal
from obagent.diagnostics.progress import with_progress
from obagent.roles.bundles.archive import unpack
from obagent.roles.bundles.bundle import load_locked_bundle
from obagent.roles.hubs.catalog import Catalog, Row, match_row, parse_catalog
from obagent.roles.hubs.download import Download
from obagent.roles.hubs.settings import HubSettings
from obagent.roles.vendored.shelf import Copy

Job = TypeVar("Job")
Result = TypeVar("Result")

_AT_ONCE = 8


def download_catalog(hub: HubSettings) -> bytes:
    return Download(hub, hub.catalog_url, hub.max_catalog_bytes, "maxCatalogBytes").read()


def fetch_catalog(hub: HubSettings) -> Catalog:
    return parse_catalog(download_catalog(hub), hub.name)


def fetch_role(hub: HubSettings, row: Row) -> Copy:
    """Download the role that `row` describes, and verify that it is that role."""
    url = hub.archive_url_template.replace("{name}", row.name)
    url = url.replace("{version}", quote(row.version, safe=""))
    archive = Download(hub, url, hub.max_archive_bytes, "maxArchiveBytes").read()
    where = f"{hub.name}/{row.name}@{row.version}"
    try:
        bundle = load_locked_bundle(unpack(archive, row.name, where), where)
    except Refusal as refusal:
        # The advice is for the role's author, who is someone else.
        help = "check the hub's `archiveUrlTemplate`, or tell the hub's owner"
        raise Refusal(*(replace(found, help=help) for found in refusal.diagnostics)) from None
    match_row(bundle, row, where)
    return Copy(bundle, sha256(archive).hexdigest())


def at_once(
    title: str, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> dict[Job, Result | Refusal]:
    """Do the jobs side by side, with a progress bar if stderr is a terminal."""

    def attempt(job: Job) -> Result | Refusal:
        try:
            return work(job)
        except Refusal as refusal:
            return refusal

    # Unlike an executor, this pool does not make Ctrl-C wait for its threads.
    with ThreadPool(_AT_ONCE) as pool:
        results = with_progress(title, pool.imap(attempt, jobs), len(jobs))
        return dict(zip(jobs, results, strict=True))


def outcome(result: Result | Refusal) -> Result:
    if isinstance(result, Refusal):
        raise result
    return result
