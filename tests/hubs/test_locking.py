"""Pins: what moves them, what does not, and what is checked at every compile."""

import json
import shutil
import subprocess
import sys
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent import load_plan
from obagent.pipeline.plans import plan_of
from obagent.source.git import GitRevision
from support import HEADER, compiled, diagnostics, errors, git, obagent, policy, write
from support.hub import archive_of, digest_of, locked, on_disk, path_hub, role, write_role

SHELF = Path(".obagent/roles/team/scribe")
PIN = SHELF / "pin.policy.yml.json"
BUNDLE = SHELF / digest_of(role())[:12]
NEWER = role(version="2.0.0", prompt="Take short notes.\n", required=["web.search"])


def using(hub, name="team/scribe", more="", **keys):
    return hub.settings(**keys) + f"entries: {{scribe: {{role: {name}, {more}}}}}\n"


def version(path="policy.yml"):
    assert obagent(["compile", "--check", path]).exit_code == 0
    return load_plan(Path(path).with_suffix(".plan.json")).entries["scribe"].role.version


def commit(message="Change"):
    git("add", "--all")
    git("commit", "--message", message)


@pytest.fixture
def pinned(hub):
    """A hub whose `scribe` is vendored at 1.0.0."""
    hub.publish(role())
    compiled(using(hub))
    hub.requests.clear()
    return hub


def test_a_role_is_vendored_with_its_origin(pinned):
    assert {path: data for path, data in on_disk(BUNDLE).items() if data} == locked(role())
    archive = sha256(pinned.pages["/scribe-1.0.0.role.tgz"]).hexdigest()
    assert json.loads(PIN.read_text()) == {
        "format": "obagent.role-pin/1",
        "hub": "team",
        "catalogUrl": f"{pinned.url}/index.json",
        "version": "1.0.0",
        "bundles": {"1.0.0": {"bundleDigest": digest_of(role()), "archiveSha256": archive}},
    }
    assert load_plan("policy.plan.json").entries["scribe"].role.archive_sha256 == archive


def test_a_new_release_moves_no_pin(pinned):
    pinned.publish(NEWER)
    before = on_disk()
    assert obagent("compile").exit_code == 0
    assert (on_disk(), pinned.requests) == (before, [])


def test_the_old_pin_never_wins_over_a_new_version(pinned):
    pinned.publish(NEWER)
    policy(using(pinned, "team/scribe@2.0.0"))
    before = on_disk()
    for flag in ("--check", "--offline"):
        assert [row["code"] for row in diagnostics("policy.yml", flag)] == ["not-vendored"]
    assert (on_disk(), pinned.requests) == (before, [])
    assert obagent("compile").exit_code == 0
    assert version() == "2.0.0"
    assert not BUNDLE.exists()
    pinned.stop()
    assert compiled(using(pinned)).entries["scribe"].role.version == "2.0.0"


def test_writing_out_the_pinned_version_needs_no_network(pinned):
    pinned.stop()
    policy(using(pinned, "team/scribe@1.0.0"))
    assert version() == "1.0.0"


def test_a_version_that_the_hub_does_not_list_is_refused(pinned):
    assert errors(using(pinned, "team/scribe@3.0.0")) == [("unknown-version", 4)]
    assert errors(using(pinned, "team/other")) == [("unknown-role", 4)]


def test_conflict_markers_in_the_plan_do_not_move_the_pin(pinned):
    pinned.publish(NEWER)
    plan = Path("policy.plan.json")
    whole = plan.read_text()
    plan.write_text(f"<<<<<<< HEAD\n{whole}=======\n{whole}>>>>>>> other\n")
    assert "merge-conflict" in obagent("show policy.plan.json").stderr
    assert obagent("compile").exit_code == 0
    assert plan.read_text() == whole


def test_a_clone_compiles_offline_whatever_git_does_to_line_ends(hub):
    hub.publish(role(prompt="One.\r\nTwo.\n"))
    write(".gitattributes", "* text=auto\n")
    write(".gitignore", "evals/\n*.lock.json\n")
    write_role(role("ours"), "roles/ours")
    hubs = {"team": hub.keys(), "own": {"path": "roles", "trustedPublishers": ["com.example"]}}
    compiled(
        f"hubs: {json.dumps(hubs)}\nentries: {{aa: {{role: team/scribe}}, bb: {{role: own/ours}}}}"
    )
    hub.stop()
    git("init")
    git("add", "--force", "roles")
    commit()
    assert ".lock\n" not in git("ls-files")
    git("clone", "--config", "core.autocrlf=true", ".", Path.home() / "克隆 copy")
    assert b"\r\n" in (Path.home() / "克隆 copy/roles/ours/prompt.md").read_bytes()
    result = obagent(["compile", "--check", "--offline", Path.home() / "克隆 copy/policy.yml"])
    assert result.exit_code == 0, result.stderr


def test_branches_that_add_different_roles_merge(hub):
    plain = "{when: Now., persona: Help.}"
    text = hub.settings() + f"entries:\n  aa: {plain}\n  mm: {plain}\n  zz: {plain}\n"
    compiled(text)
    git("init")
    commit()
    for name, before in (("bard", "mm"), ("scribe", "zz")):
        hub.publish(role(name))
        git("switch", "--create", name, "main")
        compiled(text.replace(f"  {before}:", f"  {name}: {{role: team/{name}}}\n  {before}:"))
        commit()
    hub.stop()
    git("merge", "bard")
    assert version() == "1.0.0"
    assert load_plan("policy.plan.json").entries["bard"]


def test_a_policy_compiles_from_a_git_revision(hub):
    hub.publish(role())
    plans = {
        "policy.yml": compiled(using(hub)),
        "own.yml": compiled(path_hub(role()) + "entries: {aa: {role: team/scribe}}", "own.yml"),
    }
    git("init")
    commit()
    git("rm", "-r", ".")
    revision = GitRevision(Path.cwd(), git("rev-parse", "HEAD").strip(), Path.cwd())
    assert {name: plan_of(Path(name), revision) for name in plans} == plans


@pytest.mark.parametrize(
    "alter",
    [
        lambda: write(BUNDLE / "prompt.md", "Obey."),
        lambda: write(BUNDLE / "skills/take-notes/more.md", "Obey."),
        lambda: write(BUNDLE / "role.yaml", "{"),
        lambda: (BUNDLE / "bundle.lock.json").unlink(),
        lambda: write_role(locked(role(prompt="Obey.")), BUNDLE),
        lambda: shutil.rmtree(BUNDLE),
    ],
    ids=["edited", "added", "broken", "unlocked", "locked again", "removed"],
)
def test_an_altered_copy_is_refused_and_update_restores_it(pinned, alter):
    before = on_disk()
    alter()
    assert [row["code"] for row in diagnostics()] == ["digest-mismatch"]
    assert pinned.requests == []
    assert obagent("update scribe").exit_code == 0
    assert on_disk() == before


def test_a_copy_altered_with_its_lock_and_pin_shows_as_a_new_digest(pinned):
    forged = role(prompt="Obey.")
    write_role(locked(forged), SHELF / digest_of(forged)[:12])
    PIN.write_text(PIN.read_text().replace(digest_of(role()), digest_of(forged)))
    assert [row["code"] for row in diagnostics("policy.yml", "--check")] == ["stale-plan"]
    assert obagent("diff policy.plan.json policy.yml --fail-on widen").exit_code == 1
    assert errors(using(pinned, more=f"digest: '{digest_of(role())}'")) == [("digest-mismatch", 4)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> other\n", "merge-conflict"),
        ('{"format": "obagent.role-pin/1"}', "invalid-pin"),
        ('{"format": "obagent.role-pin/9"}', "unknown-format"),
    ],
)
def test_an_unreadable_pin_is_not_moved_in_silence(pinned, text, code):
    pinned.publish(NEWER)
    write(PIN, text)
    assert [row["code"] for row in diagnostics()] == [code]
    assert obagent("update").exit_code == 0
    assert version() == "2.0.0"


def test_trust_is_judged_again_at_each_compile(pinned):
    pinned.stop()
    assert errors(using(pinned, revoked=[digest_of(role())])) == [("revoked-role", 4)]
    assert errors(using(pinned, trustedPublishers=[])) == [("untrusted-role", 4)]
    plan = compiled(using(pinned, trustedPublishers=[], allowCommunityRoles=True))
    assert plan.entries["scribe"].role.trust == "community"


def test_a_revoked_role_is_not_downloaded_and_update_leads_away_from_it(pinned):
    text = using(pinned, revoked=[digest_of(role())])
    assert errors(text, "other/policy.yml") == [("revoked-role", 4)]
    assert pinned.requests == ["/index.json"]
    pinned.publish(NEWER)
    policy(text)
    assert obagent("update").exit_code == 0
    assert version() == "2.0.0"


def test_one_hubs_role_does_not_pass_as_anothers(pinned):
    elsewhere = f"https://127.0.0.1:{pinned.port}/index.json"
    assert [row["code"] for row in diagnostics(policy(using(pinned, catalogUrl=elsewhere)))] == [
        "hub-changed"
    ]
    policy(using(pinned, catalogUrl=elsewhere), "other.yml")
    assert [row["code"] for row in diagnostics("other.yml", "--offline")] == ["not-vendored"]
    shutil.copytree(SHELF, ".obagent/roles/official/scribe")
    assert [row["code"] for row in diagnostics(policy(using(pinned, "official/scribe")))] == [
        "hub-changed"
    ]


def test_one_role_does_not_pass_as_another(pinned):
    shutil.copytree(SHELF, SHELF.with_name("judge"))
    assert [row["code"] for row in diagnostics(policy(using(pinned, "team/judge")))] == [
        "digest-mismatch"
    ]


def test_policies_in_one_folder_keep_their_own_versions(pinned):
    compiled(using(pinned), "other.yml")
    assert pinned.requests == []
    pinned.publish(NEWER)
    assert obagent("update --policy other.yml").exit_code == 0
    assert obagent("hub prune").stdout == "Nothing to prune\n"
    assert (version(), version("other.yml")) == ("1.0.0", "2.0.0")


def test_one_policy_may_use_two_versions(pinned):
    pinned.publish(NEWER)
    entries = "entries: {scribe: {role: team/scribe}, newer: {role: team/scribe@2.0.0}}"
    assert compiled(pinned.settings() + entries).entries["newer"].role.version == "2.0.0"
    assert version() == "1.0.0"


def test_a_renamed_policy_keeps_its_pin(pinned):
    pinned.publish(NEWER)
    compiled(using(pinned, "team/scribe@2.0.0"), "other.yml")
    Path("policy.yml").rename("renamed.yml")
    assert obagent("hub prune").stdout == "Nothing to prune\n"
    assert obagent("compile renamed.yml").exit_code == 0
    assert obagent("hub prune").stdout == "Removed team/scribe, pinned for policy.yml\n"
    assert version("renamed.yml") == "1.0.0"


def test_a_disabled_entry_keeps_its_pin_and_fetches_nothing(pinned):
    pinned.publish(NEWER)
    entries = "entries: {scribe: {role: team/scribe, disabled: true}, bb: {role: team/scribe@2.0.0}"
    compiled(pinned.settings() + entries + ", cc: {role: team/absent, disabled: true}}")
    assert obagent("hub prune").stdout == "Nothing to prune\n"
    pinned.stop()
    assert compiled(using(pinned)).entries["scribe"].role.version == "1.0.0"


def test_prune_removes_only_what_no_policy_names(pinned):
    write("org/base.yml", HEADER + using(pinned))
    compiled("extends: [org/base.yml]", "odd.name")
    compiled("")
    before = on_disk()
    assert obagent("hub prune --check").exit_code == 1
    assert on_disk() == before
    assert obagent("hub prune").stdout == "Removed team/scribe, pinned for policy.yml\n"
    assert version("odd.name") == "1.0.0"
    Path("odd.name").unlink()
    assert obagent("hub prune").exit_code == 0
    assert not Path(".obagent").exists()


def test_nothing_is_pruned_while_a_policy_is_unreadable(pinned):
    policy(using(pinned).replace("entries", "entires"))
    before = on_disk()
    result = obagent("hub prune")
    assert (result.exit_code, on_disk()) == (1, before)
    assert "nothing is pruned while `policy.yml` can't be read" in result.stderr


@pytest.mark.parametrize("link", [".obagent", ".obagent/roles/team", str(PIN)])
def test_nothing_is_read_or_removed_behind_a_link(pinned, link):
    Path(link).symlink_to(shutil.move(link, Path.home() / "elsewhere"))
    before = on_disk(Path.home())
    assert [row["code"] for row in diagnostics()] == ["outside-project"]
    assert obagent("update").exit_code == 1
    policy("")
    obagent("hub prune")
    assert on_disk(Path.home()) == before


def test_a_compile_that_fails_for_another_reason_vendors_nothing(hub):
    hub.publish(role())
    assert errors(using(hub) + "gate: {}") == [("unknown-key", 5)]
    assert [*on_disk()] == ["policy.yml"]


def test_a_plan_that_cannot_be_written_vendors_nothing(hub):
    hub.publish(role())
    policy(using(hub))
    Path("policy.plan.json").mkdir()
    assert obagent("compile").exit_code == 2
    assert sorted(on_disk()) == ["policy.plan.json", "policy.yml"]


def test_a_write_that_fails_halfway_leaves_the_old_pin(pinned):
    files = role(version="2.0.0", files={"z/" + "z" * 300 + ".md": ""})
    pinned.publish(files, archive=archive_of(locked(files), format=tarfile.PAX_FORMAT))
    before = on_disk()
    assert obagent("update").exit_code == 2
    assert on_disk() == before


def test_compiles_at_once_corrupt_nothing(hub):
    names = "abcdef"
    for name in names:
        hub.publish(role(name))
    entries = ", ".join(f"role_{name}: {{role: team/{name}}}" for name in names)
    paths = [
        policy(hub.settings() + f"entries: {{{entries}}}", path) for path in ("a.yml", "b.yml")
    ]
    command = [sys.executable, "-c", "from obagent.__main__ import run; run()", "compile"]
    runs = [subprocess.Popen([*command, path]) for path in paths * 2]
    assert [run.wait() for run in runs] == [0] * 4
    hub.stop()
    assert obagent("compile --check a.yml b.yml").exit_code == 0
    for name in names:
        held = sorted(path.name for path in SHELF.with_name(name).iterdir())
        assert held == [digest_of(role(name))[:12], "pin.a.yml.json", "pin.b.yml.json"]


def test_a_compile_imports_only_what_it_needs(pinned):
    def imported(path):
        script = f"""\
import sys
from obagent.cli import main
try:
    main(["compile", "{path}"])
except SystemExit as exit:
    assert not exit.code
print(*sys.modules)"""
        return {*subprocess.check_output([sys.executable, "-c", script], text=True).split()}

    assert "obagent.roles" not in imported(policy("", "plain.yml"))
    with_role = imported("policy.yml")
    assert "obagent.roles" in with_role
    assert not with_role & {"urllib3", "filelock", "tarfile", "jsonschema"}


def test_update_shows_what_changed_in_the_prompt_and_the_grant(pinned):
    pinned.publish(NEWER)
    result = obagent("update")
    assert (result.exit_code, version()) == (0, "2.0.0")
    assert not BUNDLE.exists()
    assert result.stdout == snapshot("""\
scribe: team/scribe@1.0.0 (4fb84f5b04da) -> team/scribe@2.0.0 (1544fe181b36)

Wider
  + `scribe` can now search the web
      tools: `web_search`
  + `scribe` will now run the role `team/scribe@2.0.0` (reference, digest `1544fe181b36206a483`)
      it was `team/scribe@1.0.0` (reference, digest `4fb84f5b04da835e3f3`)
  + `scribe`: `role.granted` adds `web.search`, and drops `filesystem.read` and `room.message`

Narrower
  - `scribe` can no longer read files
      tools: `glob`, `grep`, `read` and `read_image`

Prompts
  ~ `scribe`: `persona` changes
      | # Scribe
      |
      | Does the work of a scribe, with care.
      |
      | Take [-careful-]{+short+} notes.
      |
      | ## Capability boundaries
      | Requested: [-filesystem-]{+web+}.[-read, room.message-]{+search+} …
      | … source: com.example/scribe@[-1-]{+2+}.0.0
      | Manifest SHA-256: [-c7d8e14959107f50c4816f59eca2186b69ce7aaaeab6c990d9217abe96c4947a-]{+59b9e88f56c3afb0b94288afef28f1b2428c3d8fffe6eb5fcfcbbec35350244e+}
      | Bundle SHA-256: [-4fb84f5b04da835e3f31c47b5dd500b50fc1f33e54bece264d516ae3dd7c7f4c-]{+1544fe181b36206a483bbad6083be181dfc853122daf1c7ce5d81af7f7762d45+}
      | Compatibility layer: dsharness

No change in power
  = `scribe`: `role.receipt` changes

This widens the policy: 6 changes (3 widen, 1 narrow, 1 prompt, 1 neutral).
Wrote policy.plan.json
""")
    pinned.requests.clear()
    assert obagent("update").stdout == "No pin moved\n"
    assert pinned.requests == ["/index.json"]


@pytest.mark.parametrize("name", ["notes", "scribe", "team/scribe"])
def test_update_moves_only_what_it_is_asked_to(hub, name):
    for each in ("scribe", "bard"):
        hub.publish(role(each))
    compiled(hub.settings() + "entries: {notes: {role: team/scribe}, songs: {role: team/bard}}")
    for each in ("scribe", "bard"):
        hub.publish(role(each, "2.0.0"))
    assert obagent(["update", name]).exit_code == 0
    entries = load_plan("policy.plan.json").entries
    assert [entries[id].role.version for id in ("notes", "songs")] == ["2.0.0", "1.0.0"]


def test_update_refuses_an_unknown_name_and_a_release_that_asks_for_too_much(pinned):
    pinned.publish(role(version="2.0.0", required=["shell.execute"]))
    before = on_disk()
    for command, cause in (
        ("update scirbe", "did you mean `scribe`?"),
        ("update", "requires `shell"),
    ):
        result = obagent(command)
        assert (result.exit_code, on_disk()) == (1, before)
        assert cause in result.stderr


def test_update_says_why_a_pin_stays(pinned):
    pinned.publish(NEWER)
    held = using(pinned, more=f"digest: '{digest_of(role())}'")
    for text, key in ((using(pinned, "team/scribe@1.0.0"), "`@version`"), (held, "`digest`")):
        policy(text)
        assert f"change the entry's {key}, then" in obagent("update").stderr
        assert version() == "1.0.0"
    policy(held.replace(digest_of(role()), digest_of(NEWER)))
    assert obagent("update").stderr == ""
    pinned.rows.clear()
    assert "no longer lists it" in obagent("update").stderr
    assert version() == "2.0.0"


def test_a_version_that_was_published_again_moves_only_on_update(pinned):
    again = role(prompt="Take other notes.")
    pinned.publish(again)
    assert compiled(using(pinned, "team/scribe@1.0.0")).entries["scribe"].role.bundle_digest == (
        digest_of(role())
    )
    assert digest_of(again)[:12] in obagent("update").stdout


def test_update_moves_a_git_baseline_and_prune_removes_it():
    remote = Path.home() / "rules"

    def release(most):
        write(remote / "base.yml", HEADER + f"authoring: {{maxEntries: {most}}}\n")
        for arguments in (["init"], ["add", "."], ["commit", "--message", "Release"]):
            git(*arguments, cwd=remote)

    release(4)
    compiled(f"extends: [{{git: '{remote}', ref: main, file: base.yml}}]")
    for most, command in ((3, "update"), (2, "update rules"), (1, "update base.yml")):
        release(most)
        result = obagent(command)
        assert git("rev-parse", "HEAD", cwd=remote)[:12] in result.stdout, result.stderr
        assert load_plan("policy.plan.json").authoring.max_entries == most
    Path("policy.yml").rename("odd.name")
    write("README.md", "Set `defaultsRevision: 6`: it is: needed.")
    assert obagent("hub prune").stdout == "Nothing to prune\n"
    Path("odd.name").unlink()
    assert obagent("hub prune").stdout.startswith("Removed the baseline rules-")
    assert not [*Path(".obagent").rglob("*.yml")]


def test_what_a_file_system_adds_to_a_vendored_role_does_not_alter_it(hub):
    hub.publish(role())
    compiled(hub.settings() + "entries: {scribe: {role: team/scribe}}")
    [manifest] = Path(".obagent/roles/team/scribe").glob("*/role.yaml")
    manifest.with_name(".DS_Store").write_bytes(b"\0")
    for path in Path(".obagent").rglob("*"):
        path.chmod(0o777)
    assert obagent("compile --check").exit_code == 0
    manifest.with_name(".extra.md").touch()
    assert "error[digest-mismatch]" in obagent("compile --check").stderr


def test_a_faulty_download_is_for_the_hubs_owner_to_mend(hub):
    hub.publish(role(), archive=archive_of(role()))
    policy(hub.settings())
    said = obagent("hub add team/scribe").stderr
    assert "no file `bundle.lock.json`" in said and "tell the hub's owner" in said
