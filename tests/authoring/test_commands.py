"""`obagent authored`, on records as the plugin writes them."""

import json
import os
from errno import ENOSPC
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inline_snapshot import snapshot

from obagent.hosts.dsh.authored.store import Store
from obagent.hosts.dsh.home import Home
from support import compiled, obagent, policy, write
from support.authoring import add_record, request
from support.host import codes, install

OURS = """
# The team's own.
entries:
  triage:   # Keep this.
    when: To sort.
    persona: "You sort on {{ model }}."
    permission: full

session: {enabled: true}
"""


@pytest.fixture
def store(folder, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(folder / "dsh-home"))
    return Store(Home(), folder)


def plan_now():
    return compiled(Path("policy.yml").read_text("utf-8").split("\n", 2)[2], "copy.yml")


def test_list_and_log(store):
    install(OURS)
    scout = request("scout", description="Finds things.")
    add_record(store, "create.scout", scout)
    add_record(store, "update.scout", scout | {"identityPrompt": "Look.\n\nReport."}, scout)
    add_record(store, "create.fixer", request("fixer", capabilities=["filesystem.write"]))
    add_record(store, "propose.triage", {"whenPrompt": "Always."}, {"whenPrompt": "To sort."})
    refusal = {"tool": "agent_create", "reason": "`main` was not made.", "asked": {"id": "main"}}
    add_record(store, "refuse", {}, **refusal)

    assert obagent("authored list").stdout == snapshot("""\
scout@2  made by a model
  2026-05-04T03:02:01.000Z, in session-1
  name           | scout
  description    | Finds things.
  whenPrompt     | Call scout.
  identityPrompt | Look.
                 |
                 | Report.
  modes          | one-shot
  capabilities   | filesystem.read

fixer@3  made by a model
  2026-05-04T03:02:01.000Z, in session-1
  disabled: `filesystem.write` is not in `authoring.capabilities`
  name           | fixer
  whenPrompt     | Call fixer.
  identityPrompt | You are fixer.
  modes          | one-shot
  capabilities   | filesystem.write

triage@4  a proposal to change the plan's entry
  2026-05-04T03:02:01.000Z, in session-1
- whenPrompt     | To sort.
+ whenPrompt     | Always.
""")
    assert obagent("authored log scout").stdout == snapshot("""\
1  create scout  2026-05-04T03:02:01.000Z, in session-1
+ name           | scout
+ description    | Finds things.
+ whenPrompt     | Call scout.
+ identityPrompt | You are scout.
+ modes          | one-shot
+ capabilities   | filesystem.read

2  update scout  2026-05-04T03:02:01.000Z, in session-1
- identityPrompt | You are scout.
+ identityPrompt | Look.
+                |
+                | Report.
""")
    assert obagent("authored log main").stdout == snapshot("""\
5  refuse agent_create  2026-05-04T03:02:01.000Z, in session-1
  because        | `main` was not made.
  id             | main
""")
    listed = json.loads(obagent("authored list --format json").stdout)
    assert [(row["id"], row["problem"]) for row in listed["entries"]] == snapshot(
        [
            ("scout", None),
            ("fixer", "`filesystem.write` is not in `authoring.capabilities`"),
            ("triage", None),
        ]
    )


def test_remove_is_on_the_record(store):
    add_record(store, "create.scout", request("scout"))

    assert "not judged" in obagent("authored list").stdout
    assert "did you mean `scout`?" in obagent("authored remove scuot").stderr
    assert obagent("authored remove scout").stdout == "Removed `scout`.\n"
    assert codes(obagent("authored remove scout")) == ["unknown-entry"]
    assert obagent("authored list").stdout.startswith("No model-made entries")
    _, removal = json.loads(obagent("authored log --format json").stdout)["events"]
    assert (removal["action"], removal["before"]) == ("remove", request("scout"))


def test_remove_takes_in_what_arrives_meanwhile(store, monkeypatch):
    add_record(store, "create.scout", request("scout"))
    arrivals = [("update.scout", request("newer")), ("create.other", request("other"))]
    rename = os.rename

    def late(*paths):
        if arrivals:
            add_record(store, *arrivals.pop())
        rename(*paths)

    monkeypatch.setattr("os.rename", late)

    assert obagent("authored remove scout").exit_code == 0
    assert [*store.current()] == ["other"]
    assert (store.events()[-1].revision, store.events()[-1].before) == (4, request("newer"))


def test_looking_writes_nothing(store):
    for command in ("list", "log", "remove scout"):
        obagent(f"authored {command}")

    assert not Home().folder.exists()


def test_a_models_text_stays_text(store):
    text = "\x1b]0;title\x07\x9b2J\r\u202e##[error]\n::error::x\n1  remove scout"
    add_record(store, "create.scout", request("scout", name=text), session=text, time=text)
    add_record(store, "refuse", {}, tool=text, reason=text, asked={text: text})

    for command in ("list", "log", "list --format json", "log --format json"):
        lines = obagent(f"authored {command}").stdout.split("\n")
        assert all(line.isprintable() for line in lines)
        assert not any(line.lstrip().startswith(("::", "1  remove")) for line in lines)
    assert "<U+001B>]0;title" in obagent("authored list").stdout


def test_adopt_adds_lines_and_changes_none(store):
    source = policy(OURS)
    add_record(store, "create.scout", request("scout", identityPrompt="Fill in {{slot}}.\nReport."))

    result = obagent("authored adopt scout")

    assert result.stdout == snapshot("""\
Wrote `scout` into policy.yml. A model wrote its text: read it.
Next: obagent compile policy.yml
""")
    assert source.read_text() == snapshot("""\
version: 1
defaultsRevision: 6
# The team's own.
entries:
  triage:   # Keep this.
    when: To sort.
    persona: "You sort on {{ model }}."
    permission: full
  scout:
    name: scout
    when:
      literal: true
      text: Call scout.
    persona:
      literal: true
      text: |-
        Fill in {{slot}}.
        Report.
    capabilities: [filesystem.read]

session: {enabled: true}
""")
    assert [event.action for event in store.events()] == ["create", "adopt"]
    assert "scout" in store.current()


@settings(max_examples=25)
@given(st.text("{}%#:-|>'\"\\ \t\n&*!a中🙂\xa0", min_size=1).filter(str.strip), st.booleans())
def test_adopted_text_is_the_models_byte_for_byte(tmp_path_factory, text, crlf):
    folder = tmp_path_factory.mktemp("adopt")
    source = policy(OURS, folder / "policy.yml")
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n" if crlf else b"\n"))
    store = Store(Home(folder), folder)
    add_record(store, "create.scout", request("scout", identityPrompt=text))

    obagent(["authored", "adopt", "scout", source, "--dsh-home", folder, "--workspace", folder])

    shown = obagent(["show", source, "--agent", "scout", "--format", "json"])
    assert json.loads(shown.stdout)["prompt"] == text


def test_an_adopted_entry_keeps_the_tools_that_it_had(store):
    policy("gates: {no_grep: {tools: [grep], appliesTo: children}}\n")
    add_record(store, "create.scout", request("scout", modes=["continuable", "one-shot"]))
    add_record(store, "create.mute", request("mute", capabilities=[]))

    assert (
        obagent("authored adopt scout").exit_code == obagent("authored adopt mute").exit_code == 0
    )

    entries = plan_now().entries
    assert entries["scout"].child.tools == ("glob", "read", "read_image")
    assert len(entries["scout"].opens) == 2 and not entries["scout"].selected
    assert entries["mute"].child.tools == ()


def test_a_proposal_changes_only_its_fields(store):
    policy(OURS)
    before = {"whenPrompt": "To sort."}
    after = {"whenPrompt": "To sort {{bugs}}.", "capabilities": ["filesystem.read"]}
    add_record(store, "propose.triage", after, before)

    assert obagent("authored adopt triage").exit_code == 0

    assert Path("policy.yml").read_text() == snapshot("""\
version: 1
defaultsRevision: 6
# The team's own.
entries:
  triage:   # Keep this.
    when:
      literal: true
      text: To sort {{bugs}}.
    persona: "You sort on {{ model }}."
    capabilities: [filesystem.read]

session: {enabled: true}
""")
    assert store.current() == {}


@pytest.mark.parametrize(
    ("body", "name", "fields", "expected"),
    [
        (OURS, "create.triage", {}, ["name-collision"]),
        ("entries: {ralph: {disabled: true}}", "create.ralph", {}, ["name-collision"]),
        ("extends: [base.yml]", "create.theirs", {}, ["name-collision"]),
        ("gate: {}", "create.scout", {}, ["unknown-key", "adopt-refused"]),
        (
            "allowlists: {capabilities: [filesystem.read]}",
            "create.scout",
            {"capabilities": ["filesystem.write"]},
            ["capability-not-allowed", "adopt-refused"],
        ),
        ("", "create.scout", {"name": None}, ["damaged-entry"]),
        (OURS, "propose.triage", {}, ["stale-proposal"]),
        ("", "propose.triage", {}, ["unknown-entry"]),
    ],
)
def test_a_refused_adoption_changes_nothing(store, body, name, fields, expected):
    policy("entries: {theirs: {when: To ask., persona: You answer.}}", "base.yml")
    before = policy(body).read_bytes()
    add_record(store, name, request("it", **fields))

    result = obagent(["authored", "adopt", name.split(".")[1]])

    assert (result.exit_code, codes(result)) == (1, expected)
    assert Path("policy.yml").read_bytes() == before and len(store.events()) == 1


def test_an_adoption_that_cannot_be_logged_is_undone(store, monkeypatch):
    before = policy(OURS).read_bytes()
    add_record(store, "create.scout", request("scout"))
    monkeypatch.setattr("os.rename", Mock(side_effect=OSError(ENOSPC, "No space left on device")))

    result = obagent("authored adopt scout")

    assert (result.exit_code, codes(result)) == (2, ["system-error"])
    assert Path("policy.yml").read_bytes() == before
    assert [path.name for path in store.folder.iterdir()] == ["log"]


def test_a_workspace_is_its_real_folder(store, folder):
    add_record(store, "create.scout", request("scout"))
    write("sub/file", "")
    Path("sub/link").symlink_to(folder)

    assert "scout@1" in obagent("authored list --workspace sub/link").stdout
    assert "scout" not in obagent("authored list --workspace sub").stdout
