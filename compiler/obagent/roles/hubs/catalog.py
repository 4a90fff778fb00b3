"""A hub's index: one row for each role, with the digests that its bundle must have."""

from collections.abc import Iterator
from typing import Any

import msgspec

from obagent.diagnostics import Refusal, refusal
from obagent.diagnostics.wording import listed
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.bundles.documents import first_mistake
from obagent.roles.bundles.files import is_plain_path
from obagent.roles.bundles.manifest import Metadata
from obagent.roles.hubs.trust import Trust
from obagent.roles.hubs.urls import url_problem

API_VERSION = "rolehub.dev/catalog/v1alpha2"
KINDS = ("required", "optional", "denied")
# A catalog counts lengths in UTF-16 units, and its schema in characters.
_MOST_UNITS = {"displayName": 80, "description": 240, "license": 64, "path": 240}


class Row(Metadata, frozen=True):
    trust: Trust
    manifest_digest: str
    bundle_digest: str
    capabilities: dict[str, tuple[str, ...]]  # By kind.


Catalog = dict[str, Row]  # By the role's name.


def parse_catalog(data: bytes, hub: str) -> Catalog:
    try:
        document = msgspec.json.decode(data.decode("utf-8-sig"))
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise _invalid(hub, f"it is not JSON in UTF-8 ({error})") from None
    version = document.get("apiVersion") if isinstance(document, dict) else None
    if version != API_VERSION:
        raise _invalid(hub, f"its `apiVersion` is `{str(version)[:60]}`, not `{API_VERSION}`")
    if mistake := first_mistake(document, "role-catalog"):
        raise _invalid(hub, mistake[1])
    catalog: Catalog = {}
    for row in document["roles"]:
        for problem in _row_problems(row, catalog):
            raise _invalid(hub, f"the role `{row['name']}` {problem}")
        catalog[row["name"]] = msgspec.convert(row, Row)
    return catalog


def row_of(bundle: Bundle, trust: Trust) -> Row:
    requests = bundle.manifest.spec.capabilities
    return Row(
        **msgspec.structs.asdict(bundle.metadata),
        trust=trust,
        manifest_digest=bundle.manifest_digest,
        bundle_digest=bundle.digest,
        capabilities={kind: tuple(item.id for item in getattr(requests, kind)) for kind in KINDS},
    )


def match_row(bundle: Bundle, row: Row, where: str) -> None:
    """Refuse a bundle that is not the one that the catalog describes."""
    actual, promised = msgspec.to_builtins((row_of(bundle, row.trust), row))
    if keys := [key for key in promised if actual[key] != promised[key]]:
        message = f"`{where}` differs from its row in the catalog, in {listed(keys)}"
        help = "the hub may be in the middle of a release: try again, then tell its owner"
        raise refusal("digest-mismatch", message, None, help)


def _row_problems(row: dict[str, Any], earlier: Catalog) -> Iterator[str]:
    if row["name"] in earlier:
        yield "is listed twice"
    if row["id"] != f"{row['publisher']}/{row['name']}":
        yield "has an `id` that is not its publisher and name"
    if not is_plain_path(row["path"]):
        yield "has a `path` that is not a plain relative one"
    if problem := url_problem(row["url"]):
        yield f"has a `url` that {problem}"
    ids = [id for kind in KINDS for id in row["capabilities"][kind]]
    if len(ids) != len({*ids}):
        yield "lists a capability twice"
    for key, most in _MOST_UNITS.items():
        if len(row[key].encode("utf-16-le")) > 2 * most:
            yield f"has a `{key}` of more than {most} UTF-16 units"


def _invalid(hub: str, problem: str) -> Refusal:
    message = f"the catalog of `{hub}` is refused: {problem}"
    help = "check the hub's `catalogUrl`, or tell the hub's owner"
    return refusal("invalid-catalog", message, None, help)
