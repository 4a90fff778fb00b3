import pytest
from inline_snapshot import snapshot

from support import diagnostics, errors, obagent, policy

NO_WRITING = "gates: {g: {capabilities: [filesystem.write], appliesTo: main}}\n"
NO_GENERAL = "entries: {general: {disabled: true}}\n"
NO_FULL = "entries: {general: {disabled: true}, subagent_native: {disabled: true}, ralph: {disabled: true}}\n"


def check(agent, claim, rest=""):
    return f"checks: {{c: {{agent: '{agent}', {claim}}}}}\n{rest}"


def test_delegation_does_not_go_round_a_check():
    policy("""
        gates:
          no_writing: {capabilities: [filesystem.write], appliesTo: main}
        entries:
          general: {selected: false}
        checks:
          main_only_reads: {agent: main, cannot: [filesystem.write]}
    """)
    result = obagent("compile")
    assert result.exit_code == 1
    assert result.stderr == snapshot("""\
warning[ineffective-gate]: `no_writing` leaves `filesystem.write` within reach: main → subagent_general_session → bash
 --> policy.yml:4:3
4 |   no_writing: {capabilities: [filesystem.write], appliesTo: main}
  |   ^^^^^^^^^^
help: close `capabilities: [filesystem.write]` for every agent, list what is to stay open under `except`, or give a reason under `accept: {ineffective-gate: …}`

error[check-failed]: `main_only_reads` fails: `main` can reach `filesystem.write`: main → subagent_general_session → bash → filesystem.write
 --> policy.yml:8:43
8 |   main_only_reads: {agent: main, cannot: [filesystem.write]}
  |                                           ^^^^^^^^^^^^^^^^
note: the path runs through `general`
 --> policy.yml:6:3
6 |   general: {selected: false}
  |   ^^^^^^^
note: checks on `main` cover known tools only
help: close a step of that path with a gate, an allowlist or `disabled: true`
""")


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (check("main", "cannot: [edit]", NO_WRITING + NO_GENERAL), "main → ralph → edit"),
        (check("main", "cannot: [edit]", NO_WRITING + NO_FULL), None),
        (
            check(
                "main",
                "cannot: [edit]",
                NO_WRITING + NO_FULL + "authoring: {capabilities: [filesystem.write]}",
            ),
            "main → agent_create → edit",
        ),
        (check("main", "cannot: [edit]", NO_WRITING + "session: {locked: true}"), None),
        (
            check("main", "cannot: [web_search]", "gates: {g: {action: ask, tools: [web_search]}}"),
            "main → web_search",
        ),
        (check("code_*", "cannot: [filesystem.write, network.fetch, 'job_*']"), None),
        (
            check(
                "general", "cannot: [network.fetch]", "entries: {general: {denyTools: [web_fetch]}}"
            ),
            "general → bash → network.fetch",
        ),
        (check("*", "cannot: [edit]", NO_WRITING + NO_FULL), "DSH's own children → edit"),
        (check("*", "cannot: [edit]", "gates: {g: {capabilities: [filesystem.write]}}"), None),
    ],
)
def test_cannot(body, path):
    failures = [row["message"] for row in diagnostics(policy(body)) if row["severity"] == "error"]
    assert [message.rpartition(": ")[2] for message in failures] == [path] * bool(path)


def test_can_holds_in_a_new_session():
    assert errors(check("main", "can: [subagent_general_session]")) == [("check-failed", 3)]
    assert (
        errors(check("main", "can: [subagent_general_session]", "session: {enabled: true}")) == []
    )
    assert errors(check("code_review", "can: [source-control.read]")) == []
    assert errors(check("general", "can: [read]", NO_GENERAL)) == [("check-failed", 3)]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (check("code_reveiw", "cannot: [write]"), "unknown-entry"),
        (check("workflow", "cannot: [write]"), "unknown-entry"),
        (check("main", "cannot: [wirte]"), "unknown-tool"),
        (check("main", "cannot: [filesystem.wirte]"), "unknown-capability"),
        (check("main", "cannot: [money.spend]"), "unbound-capability"),
        (check("main", ""), "missing-key"),
        ("checks: {c: {cannot: [write]}}", "missing-key"),
    ],
)
def test_a_check_that_could_not_fail_is_an_error(body, code):
    assert errors(body) == [(code, 3)]


def test_a_check_on_main_says_what_it_covers():
    policy(check("main", "cannot: [plugin_manager]"))
    assert "1 check passed (on main, for known tools only)" in obagent("compile").stdout


def test_a_capability_cannot_take_the_name_of_a_checked_tool():
    binding = "capabilities: {subagent_general_session: [cordis_inspect_list]}"
    assert errors(check("main", "cannot: [subagent_general_session]", binding)) == [
        ("name-collision", 4)
    ]


def test_a_subagent_tool_of_the_host_s_own_leads_to_its_children():
    entries = NO_FULL.replace(
        "subagent_native: {disabled: true}", "subagent_native: {opens: [subagent_hy4]}"
    )
    policy(check("main", "cannot: [edit]", NO_WRITING + entries + "host: {tools: [subagent_hy4]}"))
    assert diagnostics()[0]["message"].endswith("main → subagent_hy4 → edit")


def test_a_prefix_matches_entries_only():
    entry = "entries: {moderator: {when: a, persona: b, capabilities: []}}"
    assert errors(check("mod*", "cannot: [filesystem.read]", entry)) == []
