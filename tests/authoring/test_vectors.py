"""Python and the plugin read one store alike, and judge it alike. The plugin runs inside DSH."""

import json
from codecs import BOM_UTF8
from pathlib import Path

import pytest

from obagent.hosts.dsh.authored.ceiling import problems
from obagent.hosts.dsh.authored.store import DAMAGED, FORMAT, TOO_NEW, Store
from obagent.hosts.dsh.home import Home
from obagent.plan.codec import encode_plan
from obagent.policy.builtin import built_in
from support import compiled
from support.authoring import add_record, request

BUILT_IN = [*built_in("defaults").data["entries"]]
RESERVED = "that id is reserved"
PAST = "it is past the quota, `authoring.maxEntries`: 2"
NO_BUILT_INS = """
session: {presets: {both: []}}
entries:
  make: {when: To make., opens: [agent_create]}
  x1_session: {when: To ask., persona: You answer.}
"""
GATES = """
gates:
  a: {tools: ["subagent_no*"], except: [subagent_not], ifPresent: true}
  b: {tools: [subagent_picked], action: select, ifPresent: true}
  c: {tools: [subagent_asked], action: ask, ifPresent: true}
  d: {tools: [subagent_young], appliesTo: children, ifPresent: true}
  e: {tools: [subagent_slow_session, subagent_quick_session], ifPresent: true}
"""

# A policy; the records, each a name with any fields or bytes of its own; each entry's problem.
VECTORS = {
    "reserved ids": (
        NO_BUILT_INS + "".join(f"  {id}: {{disabled: true}}\n" for id in BUILT_IN),
        [f"create.{id}" for id in (*BUILT_IN, "main", "both", "x1", "x2_session", "constructor")],
        dict.fromkeys((*BUILT_IN, "main", "both", "x1", "x2_session"), RESERVED)
        | {"constructor": None},
    ),
    "a tool of the host": (
        "",
        ["create.fork"],
        {"fork": "the host has a tool named `subagent_fork`"},
    ),
    "no authoring": (
        "authoring: {enabled: false}",
        ["create.aa"],
        {"aa": "the plan lets no model make agents"},
    ),
    "gates": (
        GATES,
        [
            *(f"create.{id}" for id in ("nosy", "not", "picked", "asked", "young", "quick")),
            ("create.slow", {"modes": ["continuable"]}),
        ],
        {
            "nosy": "the gate `a` closes `subagent_nosy`",
            "not": None,
            "picked": "the gate `b` closes `subagent_picked`",
            **dict.fromkeys(("asked", "young", "quick")),
            "slow": "the gate `e` closes `subagent_slow_session`",
        },
    ),
    "the ceiling": (
        "",
        [
            ("create.aa", {"capabilities": ["filesystem.read", "toString"]}),
            ("create.bb", {"name": "🙂" * 60, "capabilities": []}),
            ("create.cc", {"name": "x" * 61}),
        ],
        {
            "aa": "`toString` is not in `authoring.capabilities`",
            "bb": None,
            "cc": "`name` is longer than 60 characters",
        },
    ),
    "the oldest fill the quota": (
        "authoring: {maxEntries: 2}",
        "create.general propose.code_review create.aa create.bb create.cc create.dd refuse "
        "update.bb adopt.cc remove.aa create.aa propose.ee accept.ee".split(),
        {"bb": None, "cc": None, "dd": PAST, "aa": PAST},
    ),
    "damage": (
        "",
        [
            "create.cut",
            ("update.cut", b'{"format": "obagent.authored/1", "ti'),
            ("create.mended", b""),
            "update.mended",
            "create.gone",
            ("remove.gone", b""),
            ("refuse", b""),
            ("create.null", b"null"),
            ("create.deep", b"[" * 100_000),
            ("create.latin", b'{"format": "\xe9"}'),
            ("create.bare", json.dumps({"format": FORMAT}).encode()),
            ("create.tools", {"tools": ["bash"]}),
            ("create.typed", {"name": 1}),
            ("create.modeless", {"modes": []}),
            ("create.half", {"name": "\ud83d"}),
            ("create.huge", {"identityPrompt": "x" * 1_000_000}),
            "create.future",
            ("freeze.future", b'{"format": "obagent.authored/2"}'),
        ],
        {"cut": DAMAGED, "mended": None}
        | dict.fromkeys("null deep latin bare tools typed modeless half huge".split(), DAMAGED)
        | {"future": TOO_NEW},
    ),
}


def in_both(dsh, store, plan):
    current = store.current()
    found = problems(plan, current)
    counted = [id for id in current if id not in plan.entries and not current[id].is_proposal]
    python = [[id, found.get(id)] for id in counted]
    plugin = dsh.js(
        "return (await ctx.get('loader').import(url)).problems(home, workspace, plan)",
        url=Path(__file__).with_name("judge.mjs").as_uri(),
        home=str(store.folder.parents[2]),
        workspace=str(store.workspace),
        plan=json.loads(encode_plan(plan)),
    )
    assert plugin == python
    return dict(python)


@pytest.fixture
def store(folder):
    return Store(Home(folder / "dsh-home"), folder / "我的 项目")


@pytest.mark.parametrize("name", VECTORS)
def test_both_pass_the_vectors(bare, store, name):
    body, records, expected = VECTORS[name]
    for record in records:
        file, own = (record, {}) if isinstance(record, str) else record
        written = add_record(store, file, request("it", **own if isinstance(own, dict) else {}))
        if isinstance(own, bytes):
            written.write_bytes(own)

    assert [*in_both(bare, store, compiled(body)).items()] == [*expected.items()]


def test_both_read_a_log_that_people_have_been_in(bare, store):
    files = [add_record(store, f"create.{id}", request(id)) for id in ("aa", "bb", "cc", "dd")]
    files[0].unlink()
    files[0].parent.rmdir()
    files[1].write_bytes(BOM_UTF8 + files[1].read_bytes().replace(b"\n", b"\r\n"))
    files[2].unlink()
    for stray in (files[3].with_suffix(".json~"), store.folder / "log" / ".DS_Store"):
        stray.write_text("")

    assert in_both(bare, store, compiled()) == {"bb": None, "dd": None}
    store.remove("dd")
    assert in_both(bare, store, compiled()) == {"bb": None}
