"""dsh-rolehub-bridge's settings, and the roles in its store."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from obagent.diagnostics import Position, Refusal
from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Agent, Draft, InstalledRole, Setting
from obagent.edits.importers.dsh_files import Found, Plugin
from obagent.edits.importers.old_settings import Section
from obagent.policy.builtin import built_in
from obagent.policy.model import Hub
from obagent.roles.vendored.store import copy_of_folder
from obagent.source.reader import display_name, read_source

PLUGIN = Plugin("rolehub-bridge", "dsh-rolehub-bridge", "rolehub-bridge")
STORE = "rolehub-bridge"

_BUILT_IN_HUBS = built_in("defaults").data["hubs"]
_UNSET = msgspec.json.decode(msgspec.json.encode(Hub()))  # They are the bridge's defaults too.
_URLS = ("catalogUrl", "archiveUrlTemplate")
_LISTS = ("trustedPublishers", "allowedRedirectHosts")
_SHARED = (
    *("allowCommunityRoles", "fetchTimeoutMs", "maxCatalogCacheAgeMs"),
    *("maxCatalogBytes", "maxArchiveBytes"),
)

Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class _Role(msgspec.Struct, rename="camel"):
    bundle_digest: Digest


class _Deployment(msgspec.Struct, rename="camel"):
    """The bridge's receipt for an installed role."""

    hub_id: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*\Z")]
    catalog_url: str
    role: _Role
    archive_sha256: Digest | None = None
    installed_at: str = ""


def read_bridge(found: Found, draft: Draft) -> None:
    config = Section(found.config, found.at, draft)
    config.only(
        "hubs", "allowedCapabilities", "storageDir", "agentProvider", "agentModel", *_SHARED
    )
    hubs = _read_hubs(config)
    # The bridge took a relative folder from wherever DSH was started. The home is a guess.
    store = found.home / (config.get("storageDir", "").strip() or STORE)
    if "storageDir" in config.fields and not store.is_dir():
        message = f"no roles are imported: there is no folder `{display_name(store)}`"
        draft.lose(config.place("storageDir"), message, "add them with `obagent hub add`")
    model = _read_model(config)
    seen = set()
    for at, deployment in _deployments(store, draft):
        try:
            digest = deployment.role.bundle_digest
            copy = copy_of_folder(store / "roles" / digest, digest, deployment.archive_sha256)
        except Refusal as refusal:
            draft.lose_to(refusal.diagnostics[0], at, "this role")
            continue
        except OSError as error:
            draft.lose(at, f"this role is left out: its files can't be read: {error.strerror}")
            continue
        about, hub = copy.bundle.metadata, deployment.hub_id
        role = f"{hub}/{about.name}@{about.version}"
        if hubs.get(hub) != deployment.catalog_url:
            draft.lose(at, f"`{role}` is left out: the hub that it came from is no longer set up")
        elif role in seen:
            draft.lose(at, f"`{role}` is left out: another copy of it was installed later")
        else:
            seen.add(role)
            keys = {"role": role, "digest": digest, **model}
            installed = InstalledRole(hub, deployment.catalog_url, copy)
            draft.agents.append(Agent(about.name, at, keys, role=installed))


def _read_hubs(config: Section) -> dict[str, str]:
    """Return the catalog's URL of each hub."""
    shared: dict[str, Any] = {key: config.get(key, _UNSET[key]) for key in _SHARED}
    shared["allowedCapabilities"] = _capabilities(config)
    nodes = config.items("hubs")
    hubs = {id: (hub, config.at) for id, hub in _BUILT_IN_HUBS.items() if nodes is None}
    for node in nodes or ():
        hub = Section(node, config.at, config.draft)
        hub.only("id", *_URLS, *_LISTS)
        stated: dict[str, Any] = {key: hub.get(key, "") for key in _URLS}
        hubs[hub.get("id", "")] = stated | {key: hub.names(key) for key in _LISTS}, hub.at
    for id, (stated, at) in hubs.items():
        unset = _UNSET | _BUILT_IN_HUBS.get(id, {})
        if own := {key: value for key, value in (stated | shared).items() if value != unset[key]}:
            config.draft.settings.append(Setting(("hubs", id), own, at))
    for id in _BUILT_IN_HUBS.keys() - hubs.keys():  # It can't be removed, but it can trust nobody.
        config.draft.set(f"hubs.{id}", {"trustedPublishers": []}, config.place("hubs"))
    return {id: stated["catalogUrl"] for id, (stated, _) in hubs.items()}


def _capabilities(config: Section) -> list[str]:
    bound = _UNSET["allowedCapabilities"]
    allowed = config.names("allowedCapabilities", bound)
    if never := [name for name in allowed if name not in bound]:
        message = f"the bridge had no tools for {listed(never, 'or')}, so no role is allowed that"
        help = "add it to the hub's `allowedCapabilities` to grant what the bridge could not"
        config.draft.lose(config.place("allowedCapabilities"), message, help)
    return [name for name in bound if name in allowed]


def _read_model(config: Section) -> dict[str, str]:
    provider, model = (config.get(key, "").strip() for key in ("agentProvider", "agentModel"))
    if provider and model:
        return {"model": f"{provider}/{model}"}
    if provider or model:
        at = config.place("agentProvider" if provider else "agentModel")
        message = "a model needs both `agentProvider` and `agentModel`, so roles use the parent's"
        config.draft.lose(at, message, "set `model: provider/model` on each role's entry")
    return {}


def _deployments(store: Path, draft: Draft) -> list[tuple[Position, _Deployment]]:
    """The latest comes first, and so gets the role's name for its id."""
    found = []
    for path in sorted(store.glob("deployments/*.json")):
        at = Position(display_name(path))
        try:
            found.append((at, msgspec.json.decode(read_source(path).text, type=_Deployment)))
        except (Refusal, msgspec.DecodeError, RecursionError) as error:
            draft.lose(at, f"this role is left out: its receipt can't be read: {error}")
    return sorted(found, key=lambda pair: pair[1].installed_at, reverse=True)
