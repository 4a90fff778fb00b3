import json
import re

import pytest
from hypothesis import given, settings
from inline_snapshot import snapshot
from markdown_it import MarkdownIt

from obagent.pipeline.compiling import compile_policy
from obagent.review.explain import explain
from support import compiled, obagent, policy, write
from support.hub import path_hub, role
from support.strategies import CAPABILITIES, policies


def said(arguments):
    """Return the text, without the line numbers of built-in files."""
    result = obagent(f"explain {arguments}")
    assert result.exit_code == 0, result.stderr
    return re.sub(r"(obagent:[\w/]+):\d+", r"\1", result.stdout)


def answer(arguments):
    return json.loads(obagent(f"explain {arguments} --format json").stdout)


def closing(arguments):
    [chain] = answer(arguments)["chains"]
    return [
        (s["message"], s["file"], s["line"]) for s in chain["steps"] if s["bearing"] == "closes"
    ]


def test_a_tool_that_main_reaches_only_through_a_child():
    policy("""
        gates:
          hands_off: {capabilities: [filesystem.write], appliesTo: main}
        entries:
          ralph: {disabled: true}
        """)

    assert said("policy.yml write") == snapshot("""\
`write` is closed to `main` itself, but within its reach through a child: `main` → `subagent_general_session` → `write`.

  - denied by the gate `hands_off` (it has the power of `filesystem.write`)
      --> policy.yml:4  hands_off: {capabilities: [filesystem.write], appliesTo: main}
  + `subagent_general_session` hands work to `general`, with this tool
      --> obagent:defaults  permission: full
  + `subagent` hands work to DSH's own children, with this tool
      --> obagent:defaults  subagent_native:
  + `subagent_fork` hands work to DSH's own children, with this tool
      --> obagent:defaults  subagent_native:

Children that have it: `general` and DSH's own children.
""")


def test_a_capability_is_explained_by_each_tool_that_has_its_power():
    policy("""
        gates:
          confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}
        """)

    assert said("network.fetch --agent general") == snapshot("""\
`network.fetch` is open to `general` (by `web_fetch`).

`web_fetch`: open
  · bound to `network.fetch`
      --> obagent:hosts/dsh  network.fetch: [web_fetch]
  + `general` is `full`, which asks for it
      --> obagent:defaults  permission: full
  · the gate `confirm` makes an exception for it
      --> policy.yml:4  confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}

`bash`, `job_kill`, `job_list`, `job_output`, `pwsh`, `run_code`, `terminal_close`, `terminal_list`, `terminal_open`, `terminal_read`, `terminal_send` and `terminal_signal`: closed
  · has the power of `shell.execute`, which implies `network.fetch`
      --> obagent:capabilities  shell.execute:
  + `general` is `full`, which asks for it
      --> obagent:defaults  permission: full
  - the gate `confirm` asks a person, which a child can't do (it has the power of `network.fetch`)
      --> policy.yml:4  confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}

`plugin_manager`: closed
  · has the power of `shell.execute`, which implies `network.fetch`
      --> obagent:capabilities  shell.execute:
  - `general` is `full`, but that gives only tools that a capability binds
      --> obagent:defaults  permission: full
  - the gate `confirm` asks a person, which a child can't do (it has the power of `network.fetch`)
      --> policy.yml:4  confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}
  - denied by the gate `self_modification`
      --> obagent:defaults  tools: [plugin_manager, plugin_market, "cordis_*"]

`plugin_market`: closed
  · has the power of `network.fetch`
      --> obagent:hosts/dsh  plugin_market: [network.fetch]
  - `general` is `full`, but that gives only tools that a capability binds
      --> obagent:defaults  permission: full
  - the gate `confirm` asks a person, which a child can't do (it has the power of `network.fetch`)
      --> policy.yml:4  confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}
  - denied by the gate `self_modification`
      --> obagent:defaults  tools: [plugin_manager, plugin_market, "cordis_*"]

`workflow`: closed
  · has the power of `shell.execute`, which implies `network.fetch`
      --> obagent:capabilities  shell.execute:
  - `general` is `full`, but that gives only tools that a capability binds
      --> obagent:defaults  permission: full
  - it starts or controls other agents, and a child never delegates
  - closed by the gate `agents`; a selection opens it to `main` only
      --> obagent:defaults  workflow, ralph, spawn_teammate, wait_agent, "team_task_*",
  - the gate `confirm` asks a person, which a child can't do (it has the power of `network.fetch`)
      --> policy.yml:4  confirm: {action: ask, capabilities: [network.fetch], except: [web_fetch]}

Children that have it: `general` and DSH's own children.
""")


def test_a_selection_names_the_entry_the_switch_and_the_lock():
    policy("session: {enabled: true}")
    assert said("workflow") == snapshot("""\
`workflow` is closed to `main` in a new session, but a selection opens it.

  · the gate `agents` keeps it closed until a selected entry opens it
      --> obagent:defaults  workflow, ralph, spawn_teammate, wait_agent, "team_task_*",
  + the entry `workflow` opens it
      --> obagent:defaults  opens: [workflow]
  - `workflow` is not selected in a new session
      --> obagent:defaults  workflow:
  + the master switch is on in a new session
      --> policy.yml:3  session: {enabled: true}

Children that have it: none.
""")

    policy("session: {enabled: true, locked: true}")
    assert answer("workflow")["verdict"] == "closed"
    assert answer("send_message")["verdict"] == "open"


def test_every_rule_that_closes_is_cited_in_its_own_file():
    policy("allowlists: {capabilities: [filesystem.read]}", "org/base.yml")
    policy("""
        extends: [org/base.yml]
        gates:
          no_shell:
            tools: ["ba*"]
        entries:
          general: {denyTools: [bash]}
        """)

    assert closing("bash --agent general") == snapshot(
        [
            (
                "it has the power of `filesystem.write`, `network.fetch`, `shell.execute`, `source-control.read` and `source-control.write`, outside `allowlists.capabilities`",
                "org/base.yml",
                3,
            ),
            ("denied by the gate `no_shell`", "policy.yml", 6),
            ("taken out by `denyTools`", "policy.yml", 8),
        ]
    )


def test_a_disabled_entry_is_the_reason():
    policy("gates: {agents: {disabled: true}}\nentries: {code_review: {disabled: true}}")
    reason = ("the entry `code_review` is disabled", "policy.yml", 4)

    assert closing("read --agent code_review") == [reason]
    assert reason in closing("subagent_code_review")
    assert answer("subagent_code_review")["verdict"] == "closed"


def test_a_role_says_what_was_not_approved():
    hub = path_hub(role("scribe", optional=["web.search"], denied=["shell.execute"]))
    compiled(hub + "entries: {scribe: {role: team/scribe}}")

    assert closing("web_search --agent scribe") == snapshot(
        [("`web.search` is optional for the role, and not under `approve`", "policy.yml", 4)]
    )
    assert closing("bash --agent scribe") == snapshot(
        [("the role itself rules out `shell.execute`", "policy.yml", 4)]
    )
    assert closing("skill --agent scribe") == closing("read --agent scribe") == []


def test_it_answers_when_a_check_fails_but_not_when_the_policy_is_wrong():
    policy("checks: {searches: {agent: code_review, can: [web.search]}}")
    result = obagent("explain web.search --agent code_review")
    assert result.exit_code == 0
    assert result.stdout.startswith("`web.search` is closed to `code_review`.")
    assert "check-failed" in result.stderr

    policy("gate: {}")
    result = obagent("explain web.search")
    assert (result.exit_code, result.stdout) == (1, "")


def test_a_tool_that_only_a_prefix_knows():
    policy("gates: {no_mcp: {tools: ['mcp__*'], ifPresent: true}}")

    assert closing("mcp__later") == [("denied by the gate `no_mcp`", "policy.yml", 3)]
    assert [len(chain["tools"]) for chain in answer("job_*")["chains"]] == [3]


def test_a_capability_with_no_tools():
    policy()

    assert said("money.spend") == snapshot(
        "`money.spend` is closed to `main`: no tool of this host gives it.\n"
    )
    assert said("room.message") == snapshot("`room.message` is open to `main`: it needs no tool.\n")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("bahs", 1, "did you mean `bash`?"),
        ("filesystem.wrte", 1, "did you mean `filesystem.write`?"),
        ("bash --agent genral", 1, "did you mean `general`?"),
        ("bash --agent workflow", 1, "it is no agent itself"),
        ("policy.yml", 2, "one tool or capability"),
        ("policy.plan.json bash", 2, "name its policy"),
    ],
)
def test_mistakes(arguments, status, words):
    compiled()

    result = obagent(f"explain {arguments}")

    assert (result.exit_code, result.stdout) == (status, "")
    assert words in result.stderr


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_source_lines_and_file_names_stay_text(form):
    name = "::a `<b>` @c ##[d] \u202e.yml"
    policy("gates: {g: {tools: [bash]}}  # ##[error] <i> \u202e", name)

    output = obagent(["explain", name, "bash", "--format", form]).stdout

    assert "@c" in output
    assert output.replace("\n", "").isprintable()
    assert not re.search(r"##\[|^\s*::", output, re.MULTILINE)
    if form == "markdown":
        assert not re.search("<b>|@c", re.sub("<code>.*?</code>", "", MarkdownIt().render(output)))


@settings(max_examples=60)
@given(policies)
def test_the_steps_lead_to_what_the_plan_does(data):
    result = compile_policy(write("policy.yml", json.dumps(data)))
    if (plan := result.plan) is None:
        return
    for agent in ["main", *(id for id, entry in plan.entries.items() if entry.child)]:
        has = {*plan.view().agent(agent).tools}
        for name in ["*", *CAPABILITIES[:3]]:
            for chain in explain(plan, result.grants, name, agent).chains:
                bearings = {step.bearing for step in chain.steps}
                is_open = chain.verdict in ("open", "asks")
                assert {tool in has for tool in chain.tools} == {is_open}
                assert ("opens" if is_open else "closes") in bearings
                assert not is_open or "closes" not in bearings
                assert not is_open or ("asks" in bearings) == (chain.verdict == "asks")
