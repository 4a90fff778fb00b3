"""Turns a `path` hub into the static files that a server needs to be a hub."""

from pathlib import Path

import msgspec

from obagent.diagnostics import refusal
from obagent.roles.bundles.archive import pack
from obagent.roles.bundles.canonical import canonical_json, collation_key
from obagent.roles.hubs.catalog import API_VERSION, parse_catalog, row_of
from obagent.roles.hubs.folder import read_role, role_folders
from obagent.roles.hubs.settings import HubSettings
from obagent.roles.hubs.trust import trust_of
from obagent.roles.hubs.urls import url_problem
from obagent.source.reader import WORK_TREE
from obagent.source.write import write_atomically

_CATALOG = "index.json"
_ARCHIVE = "{name}-{version}.role.tgz"


def publish(hub: HubSettings, output: Path, url: str) -> tuple[int, dict[str, str]]:
    """Write what is to be served under `url`. Return how many roles, and the new hub's keys."""
    if problem := url_problem(url):
        help = "write it as https://host/path"
        raise refusal("invalid-value", f"the URL {problem}", None, help)
    url = url.rstrip("/")
    folders = role_folders(hub.path, WORK_TREE) if hub.path else {}
    bundles = [read_role(folder, WORK_TREE) for folder in folders.values()]
    files, rows = {}, []
    for bundle in sorted(bundles, key=lambda bundle: collation_key(bundle.metadata.id)):
        role = bundle.metadata
        archive = _ARCHIVE.format(name=role.name, version=role.version)
        files[archive] = pack(bundle)
        row = msgspec.to_builtins(row_of(bundle, trust_of(hub, role.publisher)))
        rows.append(row | {"portability": "universal", "path": role.id, "url": f"{url}/{archive}"})
    catalog = canonical_json({"apiVersion": API_VERSION, "generatedBy": "obagent", "roles": rows})
    parse_catalog(catalog, hub.name)  # A catalog has rules that a manifest lacks.
    for name, data in (files | {_CATALOG: catalog}).items():  # Archives before what lists them.
        write_atomically(output / name, data)
    return len(rows), {
        "catalogUrl": f"{url}/{_CATALOG}",
        "archiveUrlTemplate": f"{url}/{_ARCHIVE}",
        "trustedPublishers": f"[{', '.join(hub.trusted_publishers)}]",
    }
