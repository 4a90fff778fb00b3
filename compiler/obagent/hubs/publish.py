"""Turns roles into the static files that a hub serves."""

from collections.abc import Iterable

import msgspec

from obagent.hubs.archive import pack
from obagent.hubs.bundle import Bundle
from obagent.hubs.canonical import canonical_json, collation_key
from obagent.hubs.catalog import API_VERSION, parse_catalog, row_of
from obagent.hubs.files import Files
from obagent.hubs.settings import HubSettings
from obagent.hubs.trust import trust_of

CATALOG = "index.json"
ARCHIVE = "{name}-{version}.role.tgz"


def site_files(hub: HubSettings, bundles: Iterable[Bundle], url: str) -> Files:
    """Return the files to serve under `url`. The catalog comes last, as it should be written."""
    files, rows = {}, []
    for bundle in sorted(bundles, key=lambda bundle: collation_key(bundle.metadata.id)):
        role = bundle.metadata
        archive = ARCHIVE.format(name=role.name, version=role.version)
        files[archive] = pack(bundle)
        row = msgspec.to_builtins(row_of(bundle, trust_of(hub, role.publisher)))
        rows.append(row | {"portability": "universal", "path": role.id, "url": f"{url}/{archive}"})
    catalog = canonical_json({"apiVersion": API_VERSION, "generatedBy": "obagent", "roles": rows})
    parse_catalog(catalog, hub.name)  # A catalog has rules that a manifest lacks.
    return files | {CATALOG: catalog}
