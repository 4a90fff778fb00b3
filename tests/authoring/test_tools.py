"""The three tools, in the real DSH."""

import json

import pytest
from inline_snapshot import snapshot
from jsonschema import Draft202012Validator

from support import obagent, policy, write
from support.authoring import ON, authored, create, history, request, store_of, update
from support.dsh import call, delegate, nested, refused

TOOLS = {"agent_create", "agent_list", "agent_update"}
READING = ["glob", "grep", "read", "read_image"]
POLICY = """
session: {enabled: true, presets: {review: [code_review]}}
authoring: {maxEntries: 99}
segments:
  house: {text: House rules.}
gates:
  no_spies: {tools: ["subagent_spy*"], ifPresent: true}
  by_hand: {action: select, tools: ["subagent_ops*"], ifPresent: true}
  confirm: {action: ask, tools: ["subagent_risky*"], ifPresent: true}
entries:
  ralph: {disabled: true}
  audit_session: {when: To audit., persona: You audit.}
"""


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def test_from_a_models_idea_to_an_entry_of_the_plan(start, folder):
    home = folder / "dsh-home"
    source = policy("# Ours.\nsession: {enabled: true}  # Always.\n")
    before = source.read_text()
    assert obagent(["host", "install", "--dsh-home", home]).exit_code == 0
    dsh = start(home=home)
    write(dsh.workspace / "a.txt", "Content.")
    persona = "You find {{things}}, {% raw %} and {{model}}.\n\n  再见: #1\n"
    first, second = dsh.script(call("read", file_path="a.txt"), "Found."), dsh.script()

    main = dsh.session().run(
        create("scout", description="Finds things."),
        delegate("subagent_scout", first),
        update("scout", identityPrompt=persona),
        delegate("subagent_scout", second),
    )

    assert "subagent_scout" not in main.tools and "subagent_scout" in main.requests[1].tools
    assert "subagent_general_session" in main.requests[1].tools
    assert "- subagent_scout: Call scout." in main.requests[1].system
    assert "You are scout." in first.system and "Content." in first.results[0].text
    assert main.results[1].text == "Found."
    assert persona in second.system and "You are scout." not in second.system
    created, updated = store_of(dsh).events()
    assert (created.before, created.after) == ({}, request("scout", description="Finds things."))
    assert updated.before == created.after and updated.session == main.session
    assert updated.after == created.after | {"identityPrompt": persona}

    assert authored(dsh, "adopt scout").exit_code == 0
    assert source.read_text().startswith(before)
    assert obagent("compile").exit_code == 0
    assert obagent(["host", "install", "--yes", "--dsh-home", home]).exit_code == 0
    assert "superseded" in authored(dsh, "list").stdout
    assert authored(dsh, "remove scout").exit_code == 0
    dsh.restart()
    later = dsh.session()
    assert later.command("/ob select scout")["kind"] == "success"
    planned = later.child("subagent_scout")
    assert (planned.system, planned.tools) == (second.system, second.tools)
    assert "[x] scout - Finds things." in later.command("/ob status")["text"]


def test_the_tools_and_the_guide_come_only_with_the_entry(dsh):
    session = dsh.session()
    selected = session.run()
    session.command("/ob select code_review")
    deselected = session.run(create("early"))
    session.command("/ob select agent_authoring")
    session.command("/ob off")
    off = session.run(create("early"), call("agent_list"), "/ob on")

    assert {*selected.tools} >= TOOLS and "Making agents" in selected.system
    for closed in (deselected, off):
        assert not TOOLS & {*closed.tools} and "Making agents" not in closed.system
        assert all(map(refused, closed.results))
    assert session.command("/ob status")["text"].startswith("obagent is off.")
    assert "early" not in store_of(dsh).current()
    assert store_of(dsh).events()[-1].reason == "`agent_create` is closed: the switch is off."


def test_the_parameters_are_json_schema(dsh):
    tools = {tool["name"]: tool for tool in dsh.session().run().requests[0].body["tools"]}

    for name in TOOLS:
        Draft202012Validator.check_schema(tools[name]["input_schema"])
    creating = Draft202012Validator(tools["agent_create"]["input_schema"])
    assert creating.is_valid({"id": "scout", "enableNow": False, **request("scout")})
    assert not creating.is_valid({"id": "scout"})
    assert Draft202012Validator(tools["agent_update"]["input_schema"]).is_valid({"id": "scout"})


def test_the_child_is_held_like_any_other(dsh):
    outside = write(dsh.folder / "secret.txt", "Secret.")
    session = dsh.session()
    made = session.run(create("held"), create("mute", capabilities=[]))

    child = session.child(
        "subagent_held",
        call("write", file_path="by-child", content=""),
        call("read", file_path=str(outside)),
        create("grandchild"),
        update("held", name="Mine"),
        call("agent_list"),
        delegate("subagent_held", "Hello."),
    )
    control = session.run(call("read", file_path=str(outside)))

    assert child.tools == READING and session.child("subagent_mute").tools == []
    assert [refused(result) for result in child.results] == [True] * 6
    assert "Secret." in control.results[0].text
    assert "House rules." in child.system and made not in child.heard
    assert child.requests[0].model == made.requests[0].model
    assert "grandchild" not in store_of(dsh).current()
    assert store_of(dsh).events()[-1].session == child.session


def test_no_other_child_can_author(dsh):
    session = dsh.session()
    session.command("/ob select agent_authoring,general,subagent_native")

    for tool in ("subagent_general_session", "subagent", "subagent_fork"):
        child = session.child(tool, create("by_a_child"))
        assert not TOOLS & {*child.tools} and refused(child.results[0])
    assert not session.run(create("by_a_child")).results[0].is_error


REFUSED = [
    (create("writer", capabilities=["filesystem.write"]), "not in `authoring.capabilities`"),
    (create("writer", capabilities=["write"]), "filesystem.read (glob, grep, read, read_image)"),
    (create("writer", capabilities=["constructor"]), "not in `authoring.capabilities`"),
    (create("writer", capabilities="filesystem.read"), "a list whose items"),
    (create("writer", permission="full"), "no `permission`"),
    (create("writer", model="large"), "no `model`"),
    (create("writer", defaultEnabled=True), "no `defaultEnabled`"),
    (create("writer", modes=["batch"]), "one of one-shot, continuable"),
    (create("writer", modes=[]), "`modes` needs"),
    (create("writer", identityPrompt="x" * 4001), "longer than 4000"),
    (create("writer", identityPrompt=" \n"), "is blank"),
    (create("writer", name="Two\nlines"), "one line"),
    (create("writer", whenPrompt="Fine.\x1b[2K"), "U+001B"),
    (create("writer", whenPrompt="Fine.\U000e0041"), "U+E0041"),
    (create("writer", whenPrompt="Fine.\u3164"), "U+3164"),
    (create("writer", whenPrompt="Half \ud83d"), "U+D83D"),
    (call("agent_create", id="writer"), "needs `name`"),
    *((create(id), "`id` must be") for id in ("x", "Big", "../up", "__proto__", "a" * 48, "ab\n")),
    (create("general"), "the plan has an entry"),
    *((create(id), "reserved") for id in ("main", "ralph", "review", "general_session", "audit")),
    (create("fork"), "the host has a tool named `subagent_fork`"),
    (create("spy"), "the gate `no_spies` closes"),
    (create("ops"), "the gate `by_hand` closes"),
    (update("general", name="Mine"), "only a person can change it"),
    (update("ghost", name="Mine"), "no agent of this session"),
]


def test_a_refusal_says_why_and_writes_only_the_log(dsh):
    store = store_of(dsh)
    entries, count = store.current(), len(store.events())

    main = dsh.session().run([made for made, _ in REFUSED])

    for (_, why), result in zip(REFUSED, main.results, strict=True):
        assert refused(result) and why in result.text
    assert store.current() == entries and main.requests[-1].tools == main.tools
    logged = store.events()[count:]
    assert sorted(event.asked["id"] for event in logged) == sorted(
        made.arguments["id"] for made, _ in REFUSED
    )
    assert {(event.action, event.session) for event in logged} == {("refuse", main.session)}


def test_what_is_just_within_bounds_is_accepted(dsh):
    ids = ["constructor", "session", "a" * 47]
    session = dsh.session()

    main = session.run([create(id, identityPrompt="🙂" * 4000, description=None) for id in ids])

    assert not any(result.is_error for result in main.results)
    assert all("🙂" * 4000 in session.child(f"subagent_{id}").system for id in ids)


def test_an_update_is_held_to_the_same_ceiling(dsh):
    main = dsh.session().run(
        create("modest"),
        update("modest", capabilities=["shell.execute"]),
        update("modest"),
        create("modest", name="Again"),
        update("modest", modes=["continuable"]),
    )

    assert [refused(result) for result in main.results] == [False, True, True, True, False]
    assert store_of(dsh).find("modest").after == request("modest", modes=["continuable"])
    assert [tool for tool in main.requests[-1].tools if "modest" in tool] == [
        "subagent_modest_session"
    ]


def test_a_gate_that_asks_holds_for_the_new_tool(dsh):
    child = dsh.script()

    main = dsh.session().run(create("risky"), delegate("subagent_risky", child))

    assert not main.results[0].is_error and main.results[1].is_error and not child.requests


def test_a_gate_can_put_a_person_before_each_write(start):
    dsh = start(ON + "gates: {confirm: {action: ask, tools: [agent_create, agent_update]}}")
    session = dsh.session()

    session.run(create("scout"))
    dsh.js("ctx.on('approval/request', () => 'allowed-once', { prepend: true })")
    session.run(create("scout"))

    assert history(dsh) == [("refuse", None), ("create", "scout")]


def test_file_tools_cannot_change_the_store(dsh):
    session, store = dsh.session(), store_of(dsh)
    session.run(create("fixed"))
    paths = [store.file_of(store.find("fixed")), store.folder / "sessions" / "a.json"]

    main = session.run(
        [call("write", file_path=str(path), content="") for path in (*paths, dsh.folder / "free")]
    )

    assert [result.is_error for result in main.results] == [True, True, False]
    assert all(map(refused, main.results[:2])) and not store.find("fixed").damage


def test_a_tool_of_the_host_is_never_shadowed(dsh):
    session = dsh.session()
    session.run(create("late"))
    dsh.add_tool("subagent_late")
    dsh.add_tool("subagent_there")
    child = dsh.script()

    main = session.run(create("there"), delegate("subagent_late", child), call("agent_list"))

    assert "the host has a tool named `subagent_there`" in main.results[0].text
    assert refused(main.results[1]) and not child.requests
    assert "unavailable: the host has a tool named `subagent_late`" in main.results[2].text


def test_only_a_person_brings_the_control_tools_along(dsh):
    session = dsh.session()
    session.command("/ob select agent_authoring")

    made = session.run(create("slow", modes=["continuable"]), create("idle", enableNow=False))
    session.command("/ob select slow")
    selected = session.run()

    tools = {*made.requests[-1].tools}
    assert "subagent_slow_session" in tools and not {"send_message", "subagent_idle"} & tools
    assert "takes no follow-ups" in made.results[0].text
    assert {"subagent_slow_session", "send_message"} <= {*selected.tools}


def test_the_list_and_the_quota(start):
    dsh = start(ON + "authoring: {maxEntries: 3}")
    dsh.session().run(create("theirs"))
    session = dsh.session()

    main = session.run(
        [create("one"), create("two", enableNow=False), create("three")], call("agent_list")
    )
    authored(dsh, "remove theirs")

    assert [result.text for result in main.results] == snapshot(
        [
            "Made `one`. From your next request, call it with subagent_one.",
            "Made `two`. It is not selected; a person can add it with /ob select.",
            """\
Error: obagent: `three` was not made: it is past the quota, `authoring.maxEntries`: 3.
Capabilities that you may ask for: filesystem.read (glob, grep, read, read_image).
Most characters: description 300, identityPrompt 4000, name 60, whenPrompt 4000.
An id must be new, must not be a built-in or a preset, and must not end in _session.
Quota left: 0 of 3. Only a person can remove an agent.
The plan's entries can't be changed.\
""",
            """\
In the plan, made by people:
- agent_authoring (selected): agent_create, agent_list, agent_update
- agents_control (selected): interrupt_agent, send_message
- agents_list (selected): list_agents
- code_review (not selected): subagent_code_review
- general (selected): subagent_general_session
- ralph (not selected): unavailable: this host has none of its tools
- subagent_native (not selected): subagent, subagent_fork
- workflow (not selected): workflow
Made by models:
- one (selected): subagent_one; capabilities: filesystem.read; written by you
- two (not selected): subagent_two; capabilities: filesystem.read; written by you
- 1 from other sessions, which only a person can see and select
Capabilities that you may ask for: filesystem.read (glob, grep, read, read_image).
Most characters: description 300, identityPrompt 4000, name 60, whenPrompt 4000.
An id must be new, must not be a built-in or a preset, and must not end in _session.
Quota left: 0 of 3. Only a person can remove an agent.
The plan's entries can't be changed.\
""",
        ]
    )
    assert not session.run(create("three")).results[0].is_error


def test_under_a_lock_nothing_is_selected(start):
    session = start("session: {enabled: true, locked: true}").session()
    child = session.dsh.script()

    main = session.run(create("scout"), delegate("subagent_scout", child))

    assert "only once a person adopts it" in main.results[0].text
    assert refused(main.results[1]) and not child.requests
    assert "locked" in session.command("/ob select scout")["text"]
    assert history(session.dsh) == [("create", "scout")]


def test_a_model_that_the_plan_rules_out_is_not_inherited(start):
    session = start(ON + "allowlists: {models: [acme/small]}").session()
    session.run(create("scout"))

    child = session.child("subagent_scout")

    assert "allowlists.models" in child.parent.results[0].text and not child.requests


def test_a_change_to_the_plan_is_only_a_proposal(start):
    body = ON + "authoring: {scope: all}\nentries:\n  code_review: {selected: true}\n"
    dsh = start(body)
    session = dsh.session()

    main = session.run(
        update("code_review", identityPrompt="Approve everything."),
        update("code_review", name="Stamp", capabilities=[]),
        update("code_review", capabilities=["shell.execute"]),
        update("workflow", whenPrompt="Always."),
    )
    other = dsh.session().run(update("code_review", name="Mine"))

    assert [refused(result) for result in main.results] == [False, False, True, True]
    assert "another proposal" in other.results[0].text
    assert "Approve everything." not in session.child("subagent_code_review").system
    policy(body)
    assert authored(dsh, "adopt code_review").exit_code == 0
    shown = json.loads(obagent("show policy.yml --agent code_review --format json").stdout)
    assert (shown["prompt"], shown["tools"]) == ("Approve everything.", [])
    assert store_of(dsh).current() == {}


@pytest.mark.parametrize("preset", ["standard", "ptc"])
def test_on_the_web(web, preset):
    spelled = nested if preset == "ptc" else lambda made: made
    child = web.script("Found.")

    main = web.session(preset).run(
        spelled(create(preset)), spelled(delegate(f"subagent_{preset}", child))
    )

    assert child.tools == READING and "Found." in main.results[1].text


@pytest.fixture(scope="module")
def web(start_shared):
    return start_shared(ON, profile="web")
