"""What users stored with a release still opens. The files in 1/ were written by 0.1.0: never
change them. When a format changes, add a folder beside it.
"""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from obagent import load_plan
from obagent.hosts.dsh.authored.store import Store
from obagent.hosts.dsh.home import Home
from support import diagnostics, obagent
from support.dsh import Dsh, delegate

STORED = Path(__file__).with_name("1")


@pytest.fixture(autouse=True)
def project(folder, monkeypatch):
    shutil.copytree(STORED / "project", "project")
    monkeypatch.chdir("project")


@pytest.fixture
def home(folder):
    state = folder / "home/obagent"
    (state / "plans").mkdir(parents=True)
    shutil.copy(STORED / "installed.json", state)
    plan = Path("policy.plan.json").read_bytes()
    (state / f"plans/{sha256(plan).hexdigest()}.json").write_bytes(plan)
    return Home(state.parent)


def test_a_plan():
    view = load_plan("policy.plan.json").view(["notes"])
    assert view.active == ("agents_control", "scribe")
    assert view.verdict("web_search") == "deny"
    assert (
        "You work for Payments, in /src." in view.agent("scribe", variables={"cwd": "/src"}).prompt
    )


def test_a_policy_with_its_pins_compiles_offline():
    old = load_plan("policy.plan.json")
    assert [
        row for row in diagnostics("policy.yml", "--offline") if row["severity"] == "error"
    ] == []
    new = load_plan("policy.plan.json")
    assert new.entries["scribe"].role.bundle_digest == old.entries["scribe"].role.bundle_digest
    commits = [{name: each.commit for name, each in p.baselines.items()} for p in (old, new)]
    assert (commits[1], new.authoring.max_entries) == (commits[0], 4)


def test_an_import_is_remembered():
    before = Path("policy.yml").read_bytes()
    Path("agents/finder.md").write_text("---\nname: finder\ndescription: New.\n---\nAll new.\n")
    assert obagent("import agents").exit_code == 0
    assert Path("policy.yml").read_bytes() == before


def test_an_install_and_a_model_made_entry_work_after_an_upgrade(home, folder):
    where = ["--dsh-home", folder / "home"]
    upgrade = obagent(["host", "install", "policy.plan.json", *where])
    assert upgrade.exit_code == 0, "the same plan needs no consent, if the old copy can be read"
    with Dsh(folder / "dsh", home=folder / "home") as dsh:
        shutil.copytree(STORED / "authored-log", Store(home, dsh.workspace).folder / "log")
        log = obagent(["authored", "log", "--format", "json", "--workspace", dsh.workspace, *where])
        assert "damage" not in log.stdout and len(next(iter(json.loads(log.stdout).values()))) == 3
        session, child = dsh.session(), dsh.script()
        session.command("/ob select scout")
        session.run(delegate("subagent_scout", child))
        assert "You find {{things}}." in child.system


def test_a_released_policy_migrates_and_gains_nothing():
    shutil.copy("policy.plan.json", "released.plan.json")
    assert obagent("migrate").exit_code == 0
    assert diagnostics("policy.yml", "--offline") == []
    changes = obagent("diff released.plan.json policy.plan.json --fail-on widen")
    assert changes.exit_code == 0, changes.output
    assert "`.env`" in changes.stdout
