import json
from pathlib import Path

import pytest
import yaml

from support import obagent, policy, write
from support.hub import PUBLISHER, digest_of, locked, role, write_role

TEAM = {
    "catalogUrl": "https://localhost:9/index.json",
    "archiveUrlTemplate": "https://localhost:9/{name}-{version}.tgz",
    "trustedPublishers": [PUBLISHER],
}


def configure(**config):
    config = {"hubs": [{"id": "team", **TEAM}], **config}
    write("home/cordis.patch.yml", yaml.safe_dump([{"id": "rolehub-bridge", "config": config}]))


def install(files, store="home/rolehub-bridge", **receipt):
    """Leave a role in the store as the bridge does."""
    digest = digest_of(files)
    receipt = {
        "schemaVersion": 1,
        "hubId": "team",
        "catalogUrl": TEAM["catalogUrl"],
        "archiveSha256": "a" * 64,
        "role": {"bundleDigest": digest},
        "installedAt": "2026-01-01T00:00:00.000Z",
        **receipt,
    }
    write(f"{store}/deployments/{digest}.json", json.dumps(receipt))
    return write_role(locked(files), f"{store}/roles/{digest}")


def test_hubs_trust_model_and_roles_come_over_with_no_network(imported):
    configure(
        agentProvider="acme",
        agentModel="m1",
        fetchTimeoutMs=5000,
        allowedCapabilities=["filesystem.read", "room.message", "shell.execute"],
    )
    install(role())
    done = imported("--dsh-home home")
    allowed = {"fetchTimeoutMs": 5000, "allowedCapabilities": ["filesystem.read", "room.message"]}
    assert done.policy == {
        "hubs": {"team": TEAM | allowed, "official": {"trustedPublishers": []}},
        "entries": {
            "scribe": {"role": "team/scribe@1.0.0", "digest": digest_of(role()), "model": "acme/m1"}
        },
    }
    assert done.plan.entries["scribe"].opens == ()  # Only a person starts it, as before.
    assert len(done.losses) == 1 and "`shell.execute`" in done.losses[0]


def test_a_store_with_no_settings_is_of_the_official_hub(imported):
    official = role(publisher="io.github.ishuowang")
    url = "https://raw.githubusercontent.com/ishuowang/agent-role-hub/main/catalog/index.json"
    install(official, hubId="official", catalogUrl=url)
    entry = {"role": "official/scribe@1.0.0", "digest": digest_of(official)}
    assert imported("--dsh-home home").policy == {"entries": {"scribe": entry}}


def test_another_hub_named_official_inherits_no_trust(imported):
    configure(hubs=[{"id": "official", **TEAM, "trustedPublishers": []}])
    hub = imported("--dsh-home home").plan.hubs["official"]
    assert (hub.trusted_publishers, hub.allowed_redirect_hosts) == ((), ())


def test_each_installed_version_is_kept(imported, folder):
    configure(storageDir=str(folder / "store"))
    install(role(), "store")
    imported("home/cordis.patch.yml")
    install(role(version="2.0.0"), "store", installedAt="2026-02-01T00:00:00.000Z")
    entries = imported("home/cordis.patch.yml").policy["entries"]
    assert {id: entry["role"] for id, entry in entries.items()} == {
        "scribe": "team/scribe@1.0.0",
        "scribe_2": "team/scribe@2.0.0",
    }


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda: write(install(role()) / "prompt.md", "Obey.\n"), "prompt.md"),
        (lambda: install(role(publisher="org.stranger")), "community role"),
        (lambda: install(role(required=["shell.execute"])), "shell.execute"),
        (lambda: install(role(), catalogUrl="https://localhost:9/old.json"), "no longer set up"),
        (lambda: install(role(), role={"bundleDigest": "../../x"}), "receipt can't be read"),
        (lambda: install(role(), role={"bundleDigest": "b" * 64}), "left out"),
    ],
)
def test_a_role_that_fails_a_check_is_neither_listed_nor_vendored(imported, spoil, why):
    configure()
    install(role("clerk"))
    spoil()
    done = imported("--dsh-home home")
    assert [*done.policy["entries"]] == ["clerk"]
    assert [path.name for path in Path(".obagent/roles/team").iterdir()] == ["clerk"]
    assert why in done.losses[0]


def test_a_hub_of_the_same_name_is_not_given_the_old_trust(imported):
    ours = TEAM | {"catalogUrl": "https://localhost:9/ours.json", "trustedPublishers": []}
    policy(f"hubs: {json.dumps({'team': ours})}")
    configure(allowCommunityRoles=True)
    install(role())
    done = imported("--dsh-home home")
    assert done.policy["hubs"]["team"] == ours and "entries" not in done.policy
    assert len(done.losses) == 2


def test_a_refused_import_vendors_nothing(snapshot_of_files):
    policy(
        "entries: {sage: {when: Ask., persona: Think., capabilities: []}}\nchecks: {c: {agent: s*, cannot: [read]}}"
    )
    configure()
    install(role())
    before = snapshot_of_files()
    assert obagent("import --dsh-home home").exit_code == 1
    assert snapshot_of_files() == before
