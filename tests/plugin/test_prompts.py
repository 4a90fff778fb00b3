import sys
from pathlib import Path

import pytest

from support.dsh import call

BRACES = "{{slot}} {{ model }} {{model}} {{{x}}} {{ $& $1 \\{{ ${#items[@]} 你好"
POLICY = f"""
vars: {{team: Payments, snippet: '{BRACES}'}}
segments:
  a_all: {{text: "You work for {{{{ team }}}} on {{{{ model }}}} in {{{{ cwd }}}}."}}
  b_main: {{text: For the main agent., appliesTo: main}}
  c_children: {{text: For children., appliesTo: children}}
  d_literal: {{text: {{text: 'literal {BRACES}', literal: true}}}}
  e_var: {{text: "var {{{{ snippet }}}} on {{{{ model }}}}"}}
entries:
  scout:
    selected: true
    model: deepseek-official/small
    when: {{text: 'when {BRACES}', literal: true}}
    persona: {{text: 'persona {BRACES}', literal: true}}
  subagent_native: {{selected: true}}
session: {{enabled: true}}
"""


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def test_segments_reach_their_audience_with_live_variables(dsh):
    child = dsh.session().child("subagent_scout")
    own_child = dsh.session().child("subagent")
    main = child.parent

    assert f"You work for Payments on deepseek-v4-flash in {dsh.workspace}." in main.system
    assert f"You work for Payments on small in {dsh.workspace}." in child.system
    assert "For the main agent." in main.system and "For children." not in main.system
    for script in (child, own_child):
        assert "For children." in script.system and "For the main agent." not in script.system


def test_braces_arrive_unchanged(dsh):
    child = dsh.session().child("subagent_scout")

    assert child.parent.error is None
    for kind in ("literal", "var", "when"):
        assert f"{kind} {BRACES}" in child.parent.system
    for kind in ("literal", "var", "persona"):
        assert f"{kind} {BRACES}" in child.system
    assert f"var {BRACES} on small" in child.system


def test_braces_arrive_unchanged_where_the_preset_drops_sections(start):
    main = start(POLICY, profile="web").session("minimal").run()

    assert f"literal {BRACES}" in main.heard


def test_cwd_follows_the_agent_and_is_not_read_as_a_template(dsh):
    (dsh.workspace / "{{model}}$&").mkdir()

    main = dsh.session().run(call("working_directory", cd="{{model}}$&"))

    assert f"in {dsh.workspace}/{{{{model}}}}$&." in main.requests[-1].system


def test_a_child_reads_its_words_as_the_python_view_has_them(dsh):
    child = dsh.session().child("subagent_scout")

    variables = {"model": "small", "cwd": str(dsh.workspace)}
    assert dsh.plan.view().agent("scout", variables=variables).prompt in child.system


def test_dshs_own_prompt_may_use_cwd_too(start):
    rows = [{"id": "system-prompt", "config": {"personaSuffix": "You are in {{cwd}}."}}]
    held = start("", rows=rows)

    assert f"You are in {held.workspace}." in held.session().run().system
    assert "cwd" in start(rows=rows).session().run().error


def test_an_mcp_servers_instructions_go_only_where_its_tools_do(start):
    server = [str(Path(__file__).with_name("mcp_server.py"))]
    config = {"serverName": "bugs", "transport": "stdio", "command": sys.executable, "args": server}
    rows = [{"insert": [{"id": "bugs", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}]
    plan = """
host: {tools: [mcp__bugs__get]}
capabilities: {issues.read: [mcp__bugs__get]}
entries:
  triage: {when: W., persona: P., capabilities: [issues.read], selected: true}
  code_review: {selected: true}
session: {enabled: true}
"""
    session = start(plan, rows=rows).session()

    with_tool = session.child("subagent_triage", call("mcp__bugs__get"))
    without = session.child("subagent_code_review")

    assert with_tool.results[0].text == "No bugs."
    assert "Words of the server." in with_tool.system
    assert "Words of the server." in without.parent.system
    assert "Words of the server." not in without.system and "MCP" not in without.system
