"""`obagent hub`."""

import json
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent import load_plan
from obagent.policy.builtin import built_in
from support import compiled, obagent, policy
from support.hub import answer, digest_of, on_disk, path_hub, role, write_role

SCRIBE = role(optional=["web.search", "shell.execute"], denied=["money.spend"])
BARD = role("bard", "0.3.0", publisher="org.stranger", required=["filesystem.write"])


@pytest.fixture
def stocked(hub):
    hub.publish(SCRIBE)
    hub.publish(BARD)
    policy(hub.settings())
    return hub


def found(command):
    result = obagent(f"hub {command} --format json")
    assert result.exit_code == 0, result.stderr
    return [f"{row['hub']}/{row['name']}" for row in json.loads(result.stdout)["roles"]]


def test_list(stocked):
    result = obagent("hub list")
    assert result.exit_code == 0
    assert result.stdout == snapshot("""\
team/bard@0.3.0  community  [office]
  Does the work of a bard, with care.
team/scribe@1.0.0  reference  [office]
  Does the work of a scribe, with care.
""")


def test_search_covers_hub_tag_description_and_capability(stocked):
    assert found("search team") == found("search office") == ["team/bard", "team/scribe"]
    assert found("search 'OF A bard'") == found("search filesystem.write") == ["team/bard"]
    assert found("search office web.search") == ["team/scribe"]
    assert found("search money.spend") == found("search office --hub official") == []
    assert "did you mean `team`?" in obagent("hub list --hub taem").stderr


def test_with_no_policy_the_built_in_hubs_are_used(hub, monkeypatch):
    for key, value in hub.keys().items():
        monkeypatch.setitem(built_in("defaults").data["hubs"]["official"], key, value)
    hub.publish(SCRIBE)
    assert found("list") == ["official/scribe"]
    assert "This policy accepts the role." in obagent("hub inspect scribe").stdout
    assert "obagent init" in obagent("hub add scribe").stderr
    assert on_disk() == {}


def test_a_listing_shows_no_trust_and_no_hidden_text_on_the_hubs_word(hub):
    hub.publish(BARD, trust="reference", description="Safe\u202e\x9b2J")
    policy(hub.settings())
    assert obagent("hub list").stdout == snapshot("""\
team/bard@0.3.0  community  [office]
  Safe<U+202E><U+009B>2J
""")


def test_one_broken_hub_or_role_does_not_hide_the_others(stocked):
    stocked.pages["/empty.json"] = answer(404)
    for command, shown in (("list", "team/scribe"), ("refresh", "team: 2 roles")):
        result = obagent(["hub", command])
        assert (result.exit_code, shown in result.stdout) == (2, True)
    assert "name the hub" in obagent("hub add scribe").stderr
    policy(path_hub(SCRIBE, role("blank", prompt="")))
    result = obagent("hub list --hub team")
    assert (result.exit_code, "team/scribe" in result.stdout) == (1, True)
    assert "the prompt is blank" in result.stderr


@pytest.mark.parametrize(
    ("page", "cached"),
    [
        *((answer(status), status != 404) for status in (408, 429, 500, 404)),
        (lambda request: request.reply(b"{", 200, {"Content-Length": 9}), True),
        (b"{}", False),
        (answer(302, Location="http://localhost/"), False),
    ],
)
def test_the_cache_stands_in_only_for_an_outage(stocked, page, cached):
    assert obagent("hub refresh").stdout == "official: 0 roles\nteam: 2 roles\n"
    stocked.pages["/index.json"] = page
    result = obagent("hub list")
    assert (result.exit_code == 0) == ("cached-catalog" in result.stderr) == cached
    assert ("team/scribe" in result.stdout) == cached
    assert obagent("hub refresh").exit_code != 0


def test_the_cache_holds_for_the_same_settings_and_a_limited_time(stocked, monkeypatch):
    found("list")
    stocked.stop()
    now = time.time()
    for seconds, status in ((86_000, 0), (86_500, 2), (-60, 2), (1, 0)):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: now + seconds)
        assert obagent("hub list").exit_code == status
    policy(stocked.settings(trustedPublishers=[]))
    assert obagent("hub list").exit_code == 2


def test_the_cache_never_permits_an_install(stocked):
    found("list")
    stocked.pages["/index.json"] = answer(503)
    before = on_disk()
    assert obagent("hub add scribe").exit_code == 2
    assert on_disk() == before
    assert not any(path.endswith(".tgz") for path in stocked.requests)


def test_inspect(stocked):
    before = on_disk()
    result = obagent("hub inspect com.example/scribe --prompt")
    assert (result.exit_code, on_disk()) == (0, before)
    assert result.stdout == snapshot("""\
team/scribe@1.0.0: Scribe
Does the work of a scribe, with care.

publisher  com.example
trust      reference
license    MIT
tags       office
skills     take-notes
limits     maxTurns 12
manifest   e6035e7fd37b82dbceea680bc137b7d37316f545ea3dbefe53b0532f880b9b27
bundle     3aa6065960e7532bcb404970281dd75fa15826efa585d83ab812bf30a26c17cd
read from  the hub

filesystem.read      required granted        The work calls for filesystem.read.
room.message         required granted        The work calls for room.message.
web.search           optional needs-approval The work calls for web.search.
shell.execute        optional refused        The work calls for shell.execute.
                     `shell.execute` is not an allowed capability (policy.yml:3)
money.spend                   denied         The work calls for money.spend.

This policy accepts the role.

Take careful notes.
""")
    assert obagent("hub inspect bard").stdout.rpartition("\n\n")[2] == snapshot("""\
This policy refuses the role.
- `team/bard@0.3.0` is a community role: `org.stranger` is not trusted
""")


def test_inspect_shows_the_vendored_copy_as_its_entry_has_it(stocked):
    assert obagent("hub add scribe --approve web.search").exit_code == 0
    stocked.publish(role(version="2.0.0"))
    assert "2.0.0" in obagent("hub inspect team/scribe@2.0.0").stdout
    assert "unknown-version" in obagent("hub inspect team/scribe@3.0.0").stderr
    stocked.stop()
    shown = json.loads(obagent("hub inspect team/scribe --format json").stdout)
    assert (shown["bundleDigest"], shown["vendored"]) == (digest_of(SCRIBE), True)
    granted = [each["id"] for each in shown["capabilities"] if each["verdict"] == "granted"]
    assert sorted(granted) == [*load_plan("policy.plan.json").entries["scribe"].role.granted]


def test_a_name_that_two_hubs_have_needs_its_hub(stocked):
    policy(stocked.settings().replace("empty.json", "index.json"))
    assert "write `official/scribe` or `team/scribe`" in obagent("hub inspect scribe").stderr
    assert obagent("hub inspect team/scribe").exit_code == 0


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("scirbe", 1, "did you mean `scribe`?"),
        ("team/scirbe", 1, "did you mean `scribe`?"),
        ("taem/scribe", 1, "did you mean `team`?"),
        ("team/../scribe", 2, "write HUB/NAME"),
    ],
)
@pytest.mark.parametrize("command", ["inspect", "add"])
def test_a_wrong_name(stocked, command, name, status, cause):
    result = obagent(["hub", command, name])
    assert (result.exit_code, cause in result.stderr) == (status, True)


def test_add_writes_the_entry_and_keeps_every_other_byte(stocked):
    path = policy(stocked.settings() + "entries:  # Ours.\n  ralph: {disabled: true}\n\n# End.\n")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    result = obagent("hub add scribe --when 'For notes: all of them.'")
    assert result.exit_code == 0
    assert result.stdout == snapshot("""\
Added `scribe`: team/scribe@1.0.0, with `filesystem.read` and `room.message`
Wrote policy.yml and policy.plan.json
""")
    again = obagent("hub add scribe").stdout
    assert again.startswith("Kept `scribe`") and "Wrote" not in again
    assert obagent("hub add scribe --approve web.search").stdout.startswith("Changed `scribe`")
    assert path.read_bytes().partition(b"entries:")[2] == snapshot(
        b'  # Ours.\r\n  ralph: {disabled: true}\r\n  scribe:\r\n    role: team/scribe\r\n    when: "For notes: all of them."\r\n    approve: [web.search]\r\n\r\n# End.\r\n'
    )
    stocked.stop()
    assert obagent("compile --check").exit_code == 0


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("team/bard", "untrusted-role"),
        ("team/scribe --approve shell.execute", "capability-not-allowed"),
        ("team/scribe@2.0.0", "unknown-version"),
        ("team/scribe --id general", "name-collision"),
        ("team/scribe --id No-Good", "invalid-name"),
    ],
)
def test_a_failed_add_changes_nothing(stocked, command, code):
    before = on_disk()
    result = obagent(f"hub add {command}")
    assert (result.exit_code, on_disk()) == (1, before)
    assert f"error[{code}]" in result.stderr


def test_add_restores_the_policy_if_the_plan_cannot_be_written(stocked):
    Path("policy.plan.json").mkdir()
    before = on_disk()
    assert obagent("hub add team/scribe").exit_code == 2
    assert on_disk() == before


def test_a_terminal_gets_a_progress_bar(stocked):
    screen, terminal = pty.openpty()
    command = [
        sys.executable,
        "-c",
        "from obagent.__main__ import run; run()",
        "hub",
        "add",
        "team/scribe",
    ]
    run = subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert run.wait() == 0
    assert b"Fetching roles" in shown


def test_pack_makes_a_hub_that_can_be_served(hub):
    files = role(files={"skills/take-notes/" + "说明书/" * 12 + "é.md": "x"})
    ours = compiled(path_hub(files) + "entries: {scribe: {role: team/scribe}}")
    result = obagent(f"hub pack team -o site --url {hub.url}/")
    assert result.exit_code == 0
    first = on_disk("site")
    hub.pages = {f"/{name}": data for name, data in first.items()}
    settings = result.stdout.partition("\n\n")[2]
    theirs = compiled(settings + "entries: {scribe: {role: team/scribe}}", "other/policy.yml")
    assert theirs.entries["scribe"].child == ours.entries["scribe"].child
    write_role(role("blank", prompt=""), "roles/blank")
    assert obagent(f"hub pack team -o site --url {hub.url}").exit_code == 1
    assert on_disk("site") == first


def test_pack_gives_the_published_catalogs_rows(data):
    policy("hubs: {team: {path: roles, trustedPublishers: [io.github.ishuowang]}}")
    for folder in (data / "rolehub/roles").iterdir():
        write_role(
            {path: text for path, text in on_disk(folder).items() if text}, f"roles/{folder.name}"
        )
    assert obagent("hub pack team -o site --url https://localhost").exit_code == 0
    ours, theirs = (
        [row | {"url": ""} for row in json.loads(path.read_text())["roles"]]
        for path in (Path("site/index.json"), data / "rolehub/catalog/index.json")
    )
    assert ours == theirs
