"""Which tools a child gets."""

import pytest
from inline_snapshot import snapshot

from support import compiled, diagnostics, errors, obagent, policy

READ = ("glob", "grep", "read", "read_image")
GITHUB = """
host: {tools: [mcp__gh__get, mcp__gh__edit, mcp__gh__other]}
capabilities: {issues.read: [mcp__gh__get, mcp__gh__edit], issues.write: [mcp__gh__edit]}
"""


def scout(keys="", rest=""):
    return f"entries: {{scout: {{when: Call it., persona: You look., {keys}}}}}\n{rest}"


def tools(keys="", rest=""):
    return compiled(scout(keys, rest)).entries["scout"].child.tools


def test_empty_null_and_absent_are_three_things():
    assert tools("capabilities: []") == ()
    assert errors(scout("capabilities: ")) == [("invalid-value", 3)]
    assert tools() == ("git_read", *READ)


def test_a_request_gets_its_bindings_and_needs_no_implied_power():
    assert tools("capabilities: [filesystem.read, room.message]") == READ
    assert tools("capabilities: [shell.execute], denyTools: [job_*, terminal_*]") == (
        "bash",
        "pwsh",
        "run_code",
    )


def test_full_is_every_bound_tool_and_no_other():
    full = {*tools("permission: full", GITHUB)}
    assert {"bash", "write", "web_search", "skill", "todo_write", "mcp__gh__get"} <= full
    assert (
        not {"mcp__gh__other", "workflow", "subagent", "working_directory", "send_message"} & full
    )


def test_closing_the_network_closes_the_shell():
    closed = "gates: {no_web: {capabilities: [network.fetch]}}"
    assert not {"bash", "run_code", "web_fetch"} & {*tools("permission: full", closed)}
    assert {"workflow", "bash", "web_fetch"} <= {*compiled(closed).view(["general"]).agent().deny}
    assert errors(scout("capabilities: [shell.execute]", closed)) == [("capability-not-allowed", 3)]


def test_a_refusal_cites_the_request_and_the_rule():
    policy("""
        allowlists:
          capabilities: [filesystem.read, filesystem.write, shell.execute]
        gates:
          no_edits: {capabilities: [filesystem.write]}
        entries:
          scout:
            when: Call it.
            persona: You look.
            capabilities: [web.search, shell.execute, filesystem.write]
    """)
    assert obagent("compile").stderr == snapshot("""\
error[capability-not-allowed]: `web.search` is not an allowed capability
  --> policy.yml:11:20
11 |     capabilities: [web.search, shell.execute, filesystem.write]
   |                    ^^^^^^^^^^
note: the allowlist is set here
 --> policy.yml:4:17
4 |   capabilities: [filesystem.read, filesystem.write, shell.execute]
  |                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
help: remove it, or add it to `allowlists.capabilities`

error[capability-not-allowed]: `shell.execute` needs `bash`, which also has the power of `network.fetch`, `source-control.read` and `source-control.write`
  --> policy.yml:11:32
11 |     capabilities: [web.search, shell.execute, filesystem.write]
   |                                ^^^^^^^^^^^^^
note: the allowlist is set here
 --> policy.yml:4:17
4 |   capabilities: [filesystem.read, filesystem.write, shell.execute]
  |                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
help: remove it, put `bash` under `denyTools`, or add `network.fetch`, `source-control.read` and `source-control.write` to `allowlists.capabilities`

error[capability-not-allowed]: `filesystem.write` needs `edit`, which is closed to children by the gate `no_edits`
  --> policy.yml:11:47
11 |     capabilities: [web.search, shell.execute, filesystem.write]
   |                                               ^^^^^^^^^^^^^^^^
note: the gate is set here
 --> policy.yml:6:3
6 |   no_edits: {capabilities: [filesystem.write]}
  |   ^^^^^^^^
help: remove it, put `edit` under `denyTools`, or give `no_edits` an `except`, or `appliesTo: main`
""")


def test_a_tool_is_judged_by_every_capability_that_binds_it():
    rest = GITHUB + "allowlists: {capabilities: [issues.read]}"
    assert errors(scout("capabilities: [issues.read]", rest)) == [("capability-not-allowed", 3)]
    assert tools("capabilities: [issues.read], denyTools: [mcp__gh__edit]", rest) == (
        "mcp__gh__get",
    )


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (scout("capabilities: [issues.read]"), "unbound-capability"),
        (scout("denyTools: [bsh]"), "unknown-tool"),
        (scout("disabled: true, capabilities: [web.serch]"), "unknown-capability"),
        (scout(rest="allowlists: {readOnlyTools: []}"), "no-tools"),
        (scout(rest="allowlists: {capabilities: [web.search]}"), "no-tools"),
        (
            scout("model: acme/big", "allowlists: {models: [acme/small, 'other/*']}"),
            "model-not-allowed",
        ),
        (
            scout(
                "capabilities: [team]",
                "capabilities: {team: [subagent]}\ngates: {agents: {disabled: true}}",
            ),
            "capability-not-allowed",
        ),
        ("capabilities: {room.message: [bash]}", "already-bound"),
        ("capabilities: {issues.read: [mcp__gh__get]}", "unknown-tool"),
        ("allowlists: {capabilities: [files.read]}", "unknown-capability"),
        ("allowlists: {readOnlyTools: [glob, edit]}", "not-read-only"),
        ("allowlists: {readOnlyTools: [run_code]}", "not-read-only"),
        ("allowlists: {readOnlyTools: [working_directory]}", "not-read-only"),
        ("authoring: {capabilities: [shell.execute]}", "capability-not-allowed"),
        (
            "authoring: {capabilities: [web.search]}\nallowlists: {capabilities: []}",
            "capability-not-allowed",
        ),
    ],
)
def test_refusals(body, code):
    assert errors(body) == [(code, 3)]


def test_tightening_trims_the_built_ins_and_drops_the_empty_ones():
    plan = compiled("allowlists: {capabilities: [filesystem.read]}")
    assert plan.entries["code_review"].child.tools == READ
    plan = compiled(
        "allowlists: {capabilities: []}\ngates: {quiet: {tools: [interrupt_agent, ralph]}}"
    )
    assert not {"code_review", "ralph"} & plan.entries.keys()
    assert plan.entries["agents_control"].opens == ("send_message",)
    assert plan.entries["general"].child.tools == ("skill", "todo_write")
    assert plan.authoring.capabilities == {}


def test_dropping_a_built_in_that_was_selected_is_said():
    policy("allowlists: {capabilities: []}\nentries: {code_review: {selected: true}}")
    assert [(row["code"], row["severity"]) for row in diagnostics()] == [
        ("entry-dropped", "warning")
    ]


def test_an_override_of_either_power_key_replaces_the_other():
    plan = compiled(
        "entries: {general: {capabilities: [web.search]}, code_review: {permission: full}}"
    )
    assert plan.entries["general"].child.tools == ("web_search",)
    assert plan.entries["code_review"].child.tools == plan.host_children.tools


def test_a_model_has_two_spellings():
    short = compiled(scout("model: acme/org/m1", "allowlists: {models: ['acme/*']}"))
    assert short.entries["scout"].child.model.model == "org/m1"
    long = compiled(scout("model: {provider: acme, model: m1, reasoningEffort: low}"))
    assert long.entries["scout"].child.model.reasoning_effort == "low"


def test_authoring_holds_each_capability_s_final_tools():
    plan = compiled(
        "gates: {g: {tools: [read_image], except: [glob, grep, read], appliesTo: children}}"
    )
    assert plan.authoring.capabilities == {"filesystem.read": ("glob", "grep", "read")}
    off = compiled("authoring: {enabled: false}\ngates: {agents: {disabled: true}}")
    assert not off.authoring.enabled
    assert off.view(off.entries).verdict("agent_create") == "deny"
