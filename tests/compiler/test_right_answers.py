"""Policies that look tighter than they are, and mistakes that need the right advice."""

import pytest

from support import compiled, diagnostics, errors, obagent, policy

HISTORIAN = "entries: {historian: {when: W., persona: P., capabilities: [source-control.read]}}\n"


def only_error(body, *flags):
    [found] = [row for row in diagnostics(policy(body), *flags) if row["severity"] == "error"]
    return found


def test_reading_git_is_reading_files():
    assert compiled(HISTORIAN).entries["historian"].child.tools == ("git_read",)

    check = "checks: {blind: {agent: historian, cannot: [filesystem.read]}}"
    assert "historian → git_read → filesystem.read" in only_error(HISTORIAN + check)["message"]
    closed = compiled("gates: {blind: {capabilities: [filesystem.read]}}")
    assert closed.view().verdict("git_read") == "deny"


def test_read_only_closes_the_hosts_other_editor():
    assert compiled().view().verdict("str_replace_editor") == "allow"
    assert compiled("extends: [obagent:read-only]").view().verdict("str_replace_editor") == "deny"


def test_a_further_tool_can_have_a_built_in_power_and_nobody_gains_it():
    labelled = "host: {tools: [mcp__fs__put]}\ncapabilities: {filesystem.write: [mcp__fs__put]}\n"

    plan = compiled(labelled + "gates: {g: {capabilities: [filesystem.write]}}")
    assert plan.view().verdict("mcp__fs__put") == "deny"
    assert "mcp__fs__put" not in compiled(labelled).entries["general"].child.tools
    assert compiled(labelled + "extends: [obagent:read-only]")


@pytest.mark.parametrize(
    ("baseline", "tool", "selected"),
    [
        ("ralph: {disabled: true}", "ralph", False),
        ("agent_authoring: {disabled: true}", "agent_create", False),
        ("subagent_native: {opens: [subagent]}", "subagent_fork", False),
        ("ralph: {selected: false}", "ralph", True),
    ],
)
def test_no_new_entry_undoes_what_a_baseline_did_to_another(baseline, tool, selected):
    own = f"extends: [org.yml]\nentries: {{loops: {{when: W., opens: [{tool}], selected: {selected}}}}}"
    policy("", "org.yml")
    assert errors(own) == []

    policy(f"entries: {{{baseline}}}", "org.yml")
    assert errors(own) == [("exceeds-baseline", 4)]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ('allowlists: {paths: ["!.env"]}', 'read: [".env"]'),
        ("allowlists: {paths: [docs/]}", 'only: {read: ["docs/"]}'),
        ("allowlists: {paths: [docs/../src]}", "only: {read:"),
        ('allowlists: {models: ["*", "!acme/*"]}', "list the models that are allowed"),
        ("gates: {g: {tools: [mcp__crm]}}", "`mcp__crm__*`"),
        ("gates: {g: {tools: [mcp__crm], ifPresent: true}}", "`mcp__crm__*`"),
        ("gates: {g: {tools: [network.fetch], ifPresent: true}}", "is a capability"),
        ("agents: {}", "did you mean `entries`?"),
        ("entries: {general: {capabilities: [shell]}}", "did you mean `shell.execute`?"),
        ("entries: {general: {capabilities: [fetch]}}", "did you mean `network.fetch`?"),
        ("entries: {general: {capabilities: [files]}}", "`filesystem.read`"),
    ],
)
def test_the_help_names_what_was_meant(body, advice):
    assert advice in only_error(body)["help"]


def test_the_way_round_a_gate_is_the_plainest_one():
    [warning] = diagnostics(policy("gates: {g: {tools: [bash]}}"))
    assert warning["message"].endswith("main → pwsh")


def test_a_policy_that_dropped_its_baseline_gets_one_error():
    policy("extends: [obagent:read-only]\nauthoring: {maxEntries: 4}", "org.yml")

    found = only_error("", "--baseline", "org.yml")

    assert (found["code"], found["file"]) == ("exceeds-baseline", "policy.yml")
    assert found["help"].startswith("extend the baseline")


def test_explain_says_who_need_not_ask():
    policy("""
        session: {enabled: true}
        gates: {confirm: {action: ask, tools: [bash], appliesTo: main}}
        """)

    headline = obagent("explain bash").stdout.splitlines()[0]

    assert "if a person agrees" in headline and "`general`" in headline and "unasked" in headline


@pytest.mark.parametrize(
    ("own", "allowed"),
    [
        ("entries: {scout: {when: Mine.}}", True),
        ("entries: {scout: {persona: {text: 'For {{ team }}.'}}}", True),
        ("entries: {scout: {persona: Mine., disabled: true}}", True),
        ("entries: {scout: {persona: Mine.}}", False),
        ("entries: {scout: {fixed: []}}", False),
        ("vars: {team: Mine}", False),
    ],
)
def test_a_baseline_can_fix_a_prompt(own, allowed):
    scout = "{when: W., persona: 'For {{ team }}.', fixed: [persona]}"
    policy(f"vars: {{team: Ours}}\nentries: {{scout: {scout}}}", "org.yml")
    assert errors(f"extends: [org.yml]\n{own}") == ([] if allowed else [("exceeds-baseline", 4)])


def test_a_warning_about_a_baselines_line_is_shown_where_it_is_compiled():
    assert [
        row["code"] for row in diagnostics(policy("gates: {g: {tools: [write]}}", "org.yml"))
    ] == ["ineffective-gate"]
    assert diagnostics(policy("extends: [org.yml]")) == []


def test_a_gate_can_accept_that_it_is_ineffective():
    assert (
        diagnostics(policy("gates: {g: {tools: [write], accept: {ineffective-gate: A nudge.}}}"))
        == []
    )
