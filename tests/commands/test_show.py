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
Rules:
  agent_files: deny write **/.git/config, **/.git/hooks/, *.plan.json and 12
               more (for children, no sandbox)
  secret_files: deny read .env, .env.*, id_dsa and 22 more, with 17 exceptions
                (for all, no sandbox)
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
Read:    in the workspace
         - not .env, .env.*, id_dsa and 22 more, with 17 exceptions
           (gates.secret_files)

Added to its prompt:
  You look.

  Be brief on {{model}}.<U+001B>[2J
""")
    shown = json.loads(obagent("show --agent scout --format json").stdout)
    assert [*shown] == ["agent", "tools", "deny", "prompt", "powers", "rules"]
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

    assert listed | {"deny": []} == alone | {"deny": [], "rules": []}
    assert {"write", "*"} <= {*listed["deny"]}
    assert {*listed["deny"], "subagent_agent_8", "mcp__crm__t8"} - {*alone["deny"]} == {"*"}
    assert "also crm.c7\n" in obagent("show").stdout


RULES = """
    host: {targets: [dsh, claude-code]}
    session: {enabled: true, models: ["acme/*"]}
    gates:
      agent_files: {disabled: true}
      secret_files: {disabled: true}
      keys: {read: ["*.key"], except: [test/]}
      pushing: {action: ask, run: [git push], appliesTo: [main, tester]}
      web: {fetch: ["*"], except: [docs.python.org]}
    entries:
      general: {disabled: true}
      code_review: {context: fork}
      tester:
        when: Call it to run the tests.
        persona: You run the tests.
        capabilities: [shell.execute]
        only: {run: [pytest], write: [.cache/], fetch: []}
"""


def test_the_table_gives_a_confined_shell_the_powers_that_its_rules_leave():
    policy(RULES)
    assert obagent("show").stdout == snapshot("""\
The master switch is on.

                                                                 git    git
agent                         read  write  shell  fetch  search  read  write
main                     on    ●      ●      ●      ◐      ●      ●      ●
code_review              off   ●      ·      ·      ·      ·      ●      ·    one-shot, fork
tester                   off   ●      ◐      ◐      ·      ·      ●      ·    one-shot
the host's own children  off   ●      ●      ●      ◐      ●      ●      ●
model-made agents        on    ●      ·      ·      ·      ·      ·      ·

● has it   ◐ only what is listed

Tool entries on: agent_authoring, agents_control, agents_list
Tool entries off: ralph, subagent_native, workflow
Gates: agents (select), self_modification (deny)
Models for main: acme/*
Hosts: claude-code, dsh
Rules:
  keys: deny read *.key; except test/ (for all)
  pushing: ask run git push (for main, tester)
  web: deny fetch *; except docs.python.org (for all)
  tester: may write only .cache/
  tester: may run only pytest
  tester: may fetch nothing
""")


def test_one_agent_with_its_rules_and_their_gaps():
    policy(RULES)
    assert obagent("show --agent tester").stdout == snapshot("""\
tester
Runs as: one-shot
Powers:  filesystem.read, filesystem.write, shell.execute, source-control.read
Tools:   bash, job_kill, job_list, job_output, pwsh
Refused: every other tool
Shell:   confined; where no sandbox can run, it has none
Read:    anywhere
         - not *.key; except test/ (gates.keys)
           gap: outside the project, a sandbox hides only what `~/` or `//`
                names
Write:   - only .cache/ (only.write)
         - not what it can't read (gates.keys)
           gap: a sandbox protects only the files that exist, unless a path is
                named in full
Run:     - only pytest (only.run)
           gap: a program that runs can start any other
         - not git push (gates.pushing)

Added to its prompt:
  You run the tests.
""")
    shown = json.loads(obagent("show --agent tester --format json").stdout)
    assert "network.fetch" not in shown["powers"]
    assert shown["rules"][1:4:2] == snapshot(
        [
            {
                "rule": "gates.pushing",
                "action": "deny",
                "run": ["git push"],
                "except": [],
                "sandbox": False,
            },
            {
                "rule": "entries.tester.only.write",
                "action": "deny",
                "write": ["*"],
                "except": [".cache/"],
                "sandbox": True,
            },
        ]
    )
    assert shown in json.loads(obagent("show --format json").stdout)["agents"]


@pytest.mark.parametrize(
    ("gate", "mark"),
    [
        ("fetch: ['*']", "·"),
        ("fetch: ['*'], except: [a.org]", "◐"),
        ("fetch: ['*'], sandbox: false", "●"),
        ("fetch: [a.org]", "●"),
    ],
)
def test_a_gap_counts_as_open(gate, mark):
    policy(f"gates: {{web: {{{gate}}}}}")
    [row] = (line for line in obagent("show").stdout.splitlines() if line.startswith("general"))
    assert row.split()[5] == mark


def test_a_host_has_its_own_names_and_lacks_what_it_cannot_run():
    policy(RULES)

    def agent(flags):
        return json.loads(obagent(f"show --format json --agent {flags}").stdout)

    tester, main = agent("tester --host claude-code"), agent("main --host claude-code")
    assert {"Bash", "TaskStop"} <= {*tester["tools"]}
    assert {"Write", "WebFetch"} <= {*tester["deny"]} & {*main["tools"]}
    assert not any(tool.islower() for tool in tester["tools"] + tester["deny"])
    assert agent("tester --host dsh") == agent("tester")
    assert "Agent" in agent("main --host claude-code --select tester")["tools"]
    assert "Agent" in agent("main --host claude-code --off")["deny"]
    result = obagent("show --agent code_review --host claude-code")
    assert "`code_review` is unavailable on Claude Code: it has no `context: fork`" in result.stderr
    assert "code_review (it has no" in " ".join(obagent("show --host claude-code").stdout.split())
    assert "DSH's own children" in obagent("show --host dsh").stdout
    assert obagent("show --host codex").exit_code == 2


def test_a_plan_for_one_other_host_is_shown_as_that_host_runs_it():
    policy("host: {targets: [claude-code]}\nsession: {enabled: true}")
    shown = obagent("show").stdout
    assert shown == obagent("show --host claude-code").stdout and "model-made" not in shown
