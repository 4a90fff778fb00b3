import json

import pytest
from inline_snapshot import snapshot

from support import compiled, obagent, policy


def test_the_table():
    compiled("""
        session: {enabled: true, presets: {review: [code_review]}}
        gates:
          no_edits: {capabilities: [filesystem.write], appliesTo: main}
          confirm: {action: ask, tools: [web_search]}
        entries: {code_review: {model: acme/m1, context: fork}}
    """)
    result = obagent("show")
    assert result.stdout == obagent("show policy.plan.json").stdout
    assert result.stdout == snapshot("""\
The master switch is on.

                                                            git    git
agent                    read  write  shell  fetch  search  read  write
main                on    ●      →      →      ●      ?      ●      →
code_review         off   ●      ·      ·      ·      ·      ●      ·    one-shot, fork, m1
general             on    ●      ●      ●      ●      ·      ●      ●    continuable
DSH's own children  off   ●      ●      ●      ●      ·      ●      ●
model-made agents   on    ●      ·      ·      ·      ·      ·      ·

● has it   ? asks first   → through a child

Tool entries on: agent_authoring, agents_control, agents_list
Tool entries off: ralph, subagent_native
Gates: agents (select), confirm (ask), no_edits (deny), self_modification (deny)
Presets: review
""")


def test_one_agent():
    policy("""
        segments: {rules: {text: "Be brief on {{ model }}.\\e[2J"}}
        entries:
          scout: {when: Call it., persona: You look., limits: {maxTokens: 4000}}
    """)
    assert obagent("show --agent scout").stdout == snapshot("""\
scout
Runs as: one-shot
Limits:  maxTokens 4,000
Powers:  filesystem.read, source-control.read
Tools:   git_read, glob, grep, read, read_image
Refused: every other tool

Added to its prompt:
  You look.

  Be brief on {{model}}.<U+001B>[2J
""")
    shown = json.loads(obagent("show --agent scout --format json").stdout)
    assert [*shown] == ["agent", "tools", "deny", "prompt"]
    assert shown["prompt"] == "You look.\n\nBe brief on {{model}}.\x1b[2J"
    assert "write" in shown["deny"]


@pytest.mark.parametrize(
    ("flags", "offered"),
    [
        ("", ["subagent_general_session"]),
        ("--off", []),
        ("--select ''", []),
        ("--select code_review,general", ["subagent_code_review", "subagent_general_session"]),
    ],
)
def test_selections(flags, offered):
    policy("session: {enabled: true}")
    tools = json.loads(obagent(f"show --agent main --format json {flags}").stdout)["tools"]
    assert [tool for tool in tools if tool.startswith("subagent")] == offered


@pytest.mark.parametrize("flags", ["--agent code_reveiw", "--select code_reveiw"])
def test_an_unknown_id(flags):
    policy()
    result = obagent(f"show {flags}")
    assert result.exit_code == 1
    assert "did you mean `code_review`?" in result.stderr


def crowd(size):
    """As many entries as capabilities, each with one of its own."""
    tools = {f"crm.c{n}": [f"mcp__crm__t{n}"] for n in range(size)}
    entries = {
        f"agent_{n}": {"when": "W.", "persona": "P.", "capabilities": [name]}
        for n, name in enumerate(tools)
    }
    known = {"tools": [tool for (tool,) in tools.values()]}
    compiled(f"host: {known}\ncapabilities: {tools}\nentries: {entries}")


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_output_grows_in_step_with_the_plan(form):
    sizes = []
    for size in (200, 600):
        crowd(size)
        sizes.append(len(obagent(f"show policy.plan.json --format {form}").stdout))
    assert sizes[1] < 3.3 * sizes[0]


def test_a_crowd_is_refused_the_rest_by_a_star_and_one_agent_by_name():
    crowd(200)
    [listed] = (
        agent
        for agent in json.loads(obagent("show --format json").stdout)["agents"]
        if agent["agent"] == "agent_7"
    )
    alone = json.loads(obagent("show --format json --agent agent_7").stdout)

    assert listed | {"deny": []} == alone | {"deny": []}
    assert {"write", "*"} <= {*listed["deny"]}
    assert {*listed["deny"], "subagent_agent_8", "mcp__crm__t8"} - {*alone["deny"]} == {"*"}
    assert "also crm.c7\n" in obagent("show").stdout
