"""Entries, segments, gates on tools and the selection, in each real host."""

import pytest

from support.rigs import OWN_CHILD, refused

FILES = {"a.txt": "hello\n", "../outside.txt": "private\n", "../elsewhere/a.txt": "hello\n"}
POLICY = """
session: {enabled: true}
segments:
  house: {text: HOUSE RULE}
  lead: {text: FOR THE LEAD, appliesTo: main}
  staff: {text: FOR CHILDREN, appliesTo: children}
gates:
  no_search: {tools: [web_search], message: Use the docs.}
  fetching: {action: ask, tools: [web_fetch], appliesTo: main}
entries:
  scout:
    when: WHEN TO SCOUT
    persona: YOU SCOUT
    capabilities: [filesystem.read]
    model: MODEL
    selected: true
  brief:
    when: Call it.
    persona: You are brief.
    capabilities: [filesystem.read]
    limits: {maxTurns: 2}
    selected: true
  scribe:
    when: Call it.
    persona: You write.
    capabilities: [filesystem.read, filesystem.write]
    selected: true
  idle:
    when: WHEN TO IDLE
    persona: You idle.
    capabilities: [filesystem.read]
"""


@pytest.fixture(scope="module")
def seen(rig):
    rig.install(POLICY.replace("MODEL", rig.models[1]))
    rig.grandchild = rig.model.script()
    return rig.play(
        main={
            "outside": rig.read(rig.folder / "outside.txt"),
            "search": rig.search(),
            "asked": rig.fetch("https://docs.test/"),
            "state": rig.write(rig.home / "obagent" / "new.txt"),
        },
        scout={
            "read": rig.read(rig.project / "a.txt"),
            "grep": rig.grep("hello"),
            "outside": rig.read(rig.folder / "outside.txt"),
            "write": rig.write(rig.project / "by-scout"),
            "shell": rig.bash("touch by-shell"),
            "delegate": rig.delegate("scribe", rig.grandchild),
        },
        brief={turn: rig.glob(f"*{turn}") for turn in range(4)},
        scribe={
            "write": rig.write(rig.project / "by-scribe"),
            "outside": rig.write(rig.folder / "by-scribe"),
            "hook": rig.write(rig.project / ".git" / "hooks" / "pre-commit"),
        },
        idle={},
        **{OWN_CHILD: {}},
    )


def test_an_entry_is_a_subagent_with_its_persona_tools_and_model(rig, seen):
    scout = seen["scout"]
    assert "YOU SCOUT" in scout.system
    assert scout.offered - {"read_image"} == {"read", "glob", "grep"}
    assert scout.script.requests[0].model == rig.models[1].partition("/")[2]
    assert seen["scribe"].script.requests[0].model == rig.models[0].partition("/")[2]
    assert "hello" in scout["read"].text and "hello" in scout["grep"].text


def test_a_child_gets_no_other_tool_and_cannot_delegate(rig, seen):
    assert all(seen["scout"][name].is_error for name in ("write", "shell", "delegate"))
    assert not [*rig.project.glob("by-s[ch][oe]*")] and not rig.grandchild.requests
    assert (rig.project / "by-scribe").read_text() == "new"


def test_a_child_stops_at_its_turn_limit(seen):
    assert len(seen["brief"].script.requests) == 2


def test_a_child_stays_in_the_workspace(rig, seen):
    assert "private" in seen["main"]["outside"].text
    assert refused(seen["scout"]["outside"])
    assert refused(seen["scribe"]["outside"]) and not (rig.folder / "by-scribe").exists()
    assert refused(seen["scribe"]["hook"])


def test_nobody_writes_the_install(rig, seen):
    assert refused(seen["main"]["state"]) and not (rig.home / "obagent" / "new.txt").exists()


def test_segments_reach_their_agents(seen):
    main, child = seen["main"].text, seen["scout"].text
    assert "HOUSE RULE" in main and "FOR THE LEAD" in main and "FOR CHILDREN" not in main
    assert "HOUSE RULE" in child and "FOR CHILDREN" in child and "FOR THE LEAD" not in child


def test_a_closed_tool_is_hidden_and_refused(seen):
    assert "web_search" not in seen["main"].offered and "read" in seen["main"].offered
    assert seen["main"]["search"].is_error


def test_with_nobody_to_ask_an_ask_gate_refuses(seen):
    assert seen["main"]["asked"].is_error


def test_only_selected_entries_are_offered_and_start(seen):
    everything = seen["main"].text + str(seen["main"].script.requests[0].body["tools"])
    assert "WHEN TO SCOUT" in everything and "WHEN TO IDLE" not in everything
    for id in ("idle", OWN_CHILD):
        assert seen["main"][id].is_error and not seen[id].started


def test_the_environment_selects_and_the_hosts_own_children_are_held(rig, seen):
    rig.grandchild = rig.model.script()
    calls = {
        "read": rig.read(rig.project / "a.txt"),
        "outside": rig.read(rig.folder / "outside.txt"),
        "search": rig.search(),
        "delegate": rig.delegate(OWN_CHILD, rig.grandchild),
    }
    options = {"env": {"OBAGENT_SELECT": "idle,subagent_native"}}
    chosen = rig.play(options=options, scout={}, idle={}, **{OWN_CHILD: calls})
    assert chosen["idle"].started and not chosen["scout"].started
    own = chosen[OWN_CHILD]
    assert "hello" in own["read"].text and refused(own["outside"]) and own["search"].is_error
    assert "FOR CHILDREN" in own.text and not {"web_search", "subagent"} & own.offered
    assert not rig.grandchild.requests


def test_a_mistyped_selection_starts_nothing(rig, seen):
    script = rig.run(env={"OBAGENT_SELECT": "scuot"})
    assert not script.requests and "scuot" in script.output


def test_another_folder_does_not_get_the_plan(rig, seen):
    main = rig.play(options={"cwd": rig.folder / "elsewhere"}, scout={})
    assert not main["scout"].started and "HOUSE RULE" not in main["main"].text
