"""Gates, and what a session gets under a selection."""

from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent import Refusal
from support import compiled, diagnostics, errors, obagent, policy

SCOUT = "entries: {scout: {when: Call the scout., persona: You look., modes: [one-shot, continuable]}}\n"


def opened(plan, select):
    return {*plan.view(select).agent().tools} - {*plan.view(enabled=False).agent().tools}


def test_with_the_switch_off_every_agent_tool_is_closed_even_an_unknown_one():
    view = compiled().view()
    for tool in ("subagent", "subagent_fork", "subagent_zz", "ralph", "team_task_new", "cordis_x"):
        assert view.verdict(tool) == "deny"
    for tool in ("bash", "job_output", "mcp__new__tool"):
        assert view.verdict(tool) == "allow"
    assert view.active == ()
    assert view.agent().prompt.startswith("No subagents are enabled")


def test_except_frees_one_tool():
    view = compiled("gates: {agents: {except: [workflow]}}").view()
    assert (view.verdict("workflow"), view.verdict("ralph")) == ("allow", "deny")
    assert view.agent().prompt == ""


def test_a_continuable_entry_brings_the_control_tools_unless_those_are_disabled():
    plan = compiled()
    assert plan.view(["general"]).active == ("agents_control", "general")
    assert opened(plan, ["general"]) == {
        "subagent_general_session",
        "send_message",
        "interrupt_agent",
    }
    plan = compiled("entries: {agents_control: {disabled: true}}")
    assert opened(plan, ["general"]) == {"subagent_general_session"}
    assert "send_message" not in plan.view(["general"]).agent().prompt


def test_the_prompt_lists_what_is_selected_and_no_more():
    plan = compiled(
        "segments: {b: {text: Second., appliesTo: main}, a: {text: First.}, c: {text: Child., appliesTo: children}}"
    )
    assert opened(plan, ["code_review"]) == {"subagent_code_review"}
    assert plan.view(["code_review"]).agent().prompt == snapshot("""\
First.

Second.

The user has enabled these tools for this session. Each line says when to use them.

- subagent_code_review: Call it once you have finished a batch of related edits, before you report the work as done.
Say what the change is meant to do and which files or commits hold it. Check each finding
yourself before acting on it, and ask for a second review only if the fixes were substantial.

A new agent knows only what you write in its prompt, unless it is a fork. Start independent tasks
in the same reply so that they run at once, and never give two agents the same file to edit.\
""")
    assert plan.view().agent("code_review").prompt.endswith("in one line.\n\nFirst.\n\nChild.")


def test_an_unknown_or_disabled_id_cannot_be_selected():
    plan = compiled("entries: {general: {disabled: true}}")
    for id in ("ghost", "general"):
        with pytest.raises(Refusal, match=f"no entry is named `{id}`"):
            plan.view(["code_review", id])
    assert plan.view(plan.entries).verdict("subagent_general_session") == "deny"


def test_without_the_agents_gate_host_tools_are_free_and_entries_still_need_selecting():
    view = compiled("gates: {agents: {disabled: true}}").view()
    assert (view.verdict("subagent"), view.verdict("subagent_general_session")) == ("allow", "deny")
    assert view.agent().prompt == ""


def test_two_modes_give_two_tools_and_only_the_continuable_child_replies():
    plan = compiled(SCOUT)
    assert {"subagent_scout", "subagent_scout_session"} < opened(plan, ["scout"])
    view = plan.view()
    assert "send_message" not in view.agent("scout", "one-shot").tools
    child = view.agent("scout", "continuable", {"parent": "a$&b\\1"})
    assert "send_message" in child.tools
    assert "interrupt_agent" not in child.tools
    assert "the id a$&b\\1." in child.prompt


@pytest.mark.parametrize(
    "rule",
    [
        "session: {childReplyToParent: false}",
        "gates: {quiet: {tools: [send_message], appliesTo: children}}",
        "gates: {quiet: {action: ask, tools: [send_message]}}",
    ],
)
def test_replies_can_be_closed(rule):
    assert "send_message" not in compiled(SCOUT + rule).view().agent("scout").tools


def test_presets_and_the_lock():
    presets = (
        "session: {presets: {review: [code_review, ralph]}}\nentries: {ralph: {disabled: true}}"
    )
    assert compiled(presets).view(["review"]).active == ("code_review",)
    locked = compiled("session: {locked: true, enabled: true}")
    assert "general" in locked.view().active
    for change in ({"select": ["workflow"]}, {"enabled": False}):
        with pytest.raises(Refusal, match="locked"):
            locked.view(**change)


def test_tools_that_a_host_lacks_are_left_out_and_never_replaced():
    plan = compiled(
        "entries: {web: {when: a, persona: b, capabilities: [filesystem.read, web.search]}}"
    )
    view = plan.view(["code_review", "web", "ralph"], host_tools=["grep", "read", "bash"])
    assert view.agent("code_review").tools == ("grep", "read")
    assert view.active == ("code_review",)
    assert view.unavailable("web") == "this host has no tool for web.search"
    assert plan.view(["code_review"], host_tools=["bash"]).active == ()


def test_the_strictest_gate_wins_in_either_order():
    ask, deny = "ask: {action: ask, tools: ['web_*']}", "deny: {tools: [web_search]}"
    view = compiled(f"gates: {{{ask}, {deny}}}").view()
    first = Path("policy.plan.json").read_bytes()
    compiled(f"gates: {{{deny}, {ask}}}")
    assert Path("policy.plan.json").read_bytes() == first
    assert (view.verdict("web_search"), view.verdict("web_fetch")) == ("deny", "ask")
    assert "web_fetch" not in view.agent("general").tools


@pytest.mark.parametrize(
    ("whom", "main", "child"), [("all", 0, 0), ("main", 0, 1), ("children", 1, 0)]
)
def test_applies_to(whom, main, child):
    view = compiled(f"gates: {{g: {{tools: [web_search], appliesTo: {whom}}}}}").view()
    assert ["web_search" in view.agent(id).tools for id in ("main", "general")] == [main, child]


def test_a_native_entry_opens_a_select_gate_and_asking_still_holds():
    plan = compiled("""
        gates:
          search: {action: select, tools: [web_search]}
          confirm: {action: ask, tools: [web_search]}
        entries: {research: {when: Search., opens: [web_search]}}
    """)
    assert plan.view(["general"]).verdict("web_search") == "deny"
    assert plan.view(["research"], enabled=False).verdict("web_search") == "deny"
    assert plan.view(["research"]).verdict("web_search") == "ask"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("gates: {g: {tools: ['mcp__*']}}", "unknown-tool"),
        ("gates: {g: {tools: [bash], except: [bsh]}}", "unknown-tool"),
        ("gates: {agents: {tools: [subagnet]}}", "unknown-tool"),
        ("gates: {g: {capabilities: [money.spend]}}", "unbound-capability"),
        ("gates: {g: {capabilities: [money.spent], ifPresent: true}}", "unknown-capability"),
        ("entries: {shell: {when: a, opens: [bash]}}", "not-gated"),
        ("entries: {admin: {when: a, opens: [plugin_manager]}}", "tool-denied"),
        (SCOUT + "gates: {g: {tools: [subagent_scout]}}", "tool-denied"),
    ],
)
def test_refusals(body, code):
    assert errors(body) == [(code, 3)]


def test_a_prefix_stays_a_prefix():
    plan = compiled("gates: {g: {tools: ['mcp__*'], ifPresent: true}}")
    assert plan.view().verdict("mcp__later__tool") == "deny"


def test_denying_all_delegation_drops_the_built_ins():
    assert compiled("gates: {agents: {action: deny}}").entries == {}


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        ("g: {tools: [write]}", "`g` leaves `filesystem.write` within reach: main → bash"),
        (
            "g: {tools: [write], appliesTo: children}",
            "`g` leaves `filesystem.write` within reach: general → bash",
        ),
        (
            "g: {capabilities: [web.search], appliesTo: main}",
            "`g` leaves `web.search` within reach: main → subagent_general_session → web_search",
        ),
        (
            "g: {action: ask, tools: [web_search], appliesTo: main}",
            "`g` leaves `web.search` within reach: main → subagent_general_session → web_search",
        ),
        ("g: {capabilities: [filesystem.write]}", None),
        ("g: {capabilities: [shell.execute]}", None),
        ("g: {action: ask, capabilities: [web.search]}", None),
        (
            "g: {action: ask, tools: [write]}, h: {action: ask, capabilities: [filesystem.write]}",
            None,
        ),
        ("g: {capabilities: [network.fetch], except: [bash]}", None),
    ],
)
def test_a_gate_that_can_be_walked_round_gets_a_warning(gates, message):
    found = diagnostics(policy(f"gates: {{{gates}}}"))
    assert [(row["code"], row["message"]) for row in found] == [
        ("ineffective-gate", message)
    ] * bool(message)
    assert obagent("compile --check").exit_code == 0
