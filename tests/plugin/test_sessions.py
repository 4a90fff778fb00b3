import pytest
from inline_snapshot import snapshot

from support import write
from support.dsh import DshError, call, delegate, refused

ENTRIES = """
entries:
  scout:
    {when: W., persona: "You are the scout, on {{ model }}.", description: Looks around.,
     model: deepseek-official/small, limits: {maxTurns: 4, maxTokens: 99}}
  fixer: {when: W., persona: You are the fixer., capabilities: [filesystem.write, filesystem.read]}
"""
POLICY = ENTRIES + "session: {presets: {review: [code_review, scout]}}"
LOCKED = ENTRIES + "session: {enabled: true, locked: true}"
LOCK_MESSAGE = "this plan is locked: nobody changes the switch or the selection"


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def agents(session):
    return [tool[len("subagent_") :] for tool in session.run().tools if tool.startswith("subagent")]


def test_the_switch_keeps_the_selection(dsh):
    session = dsh.session()
    steps = [
        "/ob on",
        "/ob select fixer, scout",
        "/ob off",
        "/ob  on ",
        "/ob select review",
        "/ob select -",
    ]

    assert agents(session) == []
    assert [(session.command(step)["text"], agents(session)) for step in steps] == snapshot(
        [
            (
                "obagent is on. Active: agent_authoring, agents_control, agents_list, general.",
                ["general_session"],
            ),
            ("obagent is on. Active: fixer, scout.", ["fixer", "scout"]),
            ("obagent is off. Selected for when it is on: fixer, scout.", []),
            ("obagent is on. Active: fixer, scout.", ["fixer", "scout"]),
            ("obagent is on. Active: code_review, scout.", ["code_review", "scout"]),
            ("obagent is on. Active: nothing.", []),
        ]
    )


def test_status(dsh):
    session = dsh.session()
    session.command("/ob select general,ralph,scout")

    *lines, plan = session.command("/ob status")["text"].split("\n")

    assert "\n".join(lines) == snapshot("""\
obagent is on. Active: agents_control, general, scout.
[ ] agent_authoring - Lets the model make its own agents, within the policy's ceiling.
[+] agents_control - Sends a message to a running child, or stops it.
[ ] agents_list - Lists the selected agents and the children that were started.
[ ] code_review - A read-only second opinion on a finished change.
[ ] fixer
[x] general - An all-purpose helper that works in the background and takes follow-ups.
[x] ralph - unavailable: this host has none of its tools
[x] scout - Looks around.
[ ] subagent_native - The host's general delegation tools. Their children get all that `full` allows.
[ ] workflow - Runs a script that starts many children. The script is code, with a shell's powers.
Preset review: code_review, scout\
""")
    assert plan.startswith("Plan ") and session.command("/ob") == session.command("/ob status")


def test_sessions_do_not_share_a_selection(dsh):
    one, other = dsh.session(), dsh.session()
    one.command("/ob select scout")

    assert (agents(one), agents(other)) == (["scout"], [])
    assert refused(other.run(delegate("subagent_scout", "Hello.")).results[0])


@pytest.mark.parametrize(
    "line", ["/ob select", "/ob select scout,ghost", "/ob select toString", "/ob on now", "/ob ON"]
)
def test_a_wrong_command_changes_nothing(dsh, line):
    session = dsh.session()

    assert session.command(line)["kind"] == "error"
    assert agents(session) == []


def test_the_model_cannot_run_the_command(dsh):
    session = dsh.session()
    session.run("/ob on")

    assert agents(session) == []


def test_changes_are_applied_as_differences(dsh):
    session = dsh.session()
    session.command("/ob select scout")
    session.js("""
        agent.scout = ctx.get('tools').get('subagent_scout', agent)
        agent.changes = 0
        agent.ctx.on('tools/change', () => { agent.changes++ })
    """)

    for line in ("/ob select scout", "/ob on", "/ob status"):
        session.command(line)
    session.run()
    assert session.js("return agent.changes") == 0

    session.command("/ob select scout,fixer")
    assert session.js("return agent.changes") == 1
    assert session.js("return agent.scout === ctx.get('tools').get('subagent_scout', agent)")


@pytest.mark.parametrize("profile", ["sdk", "web"])
def test_a_selection_survives_a_restart(start, profile):
    dsh = start(POLICY, profile=profile)
    session = dsh.session()
    session.run()
    session.command("/ob select scout,fixer")

    dsh.restart()

    assert agents(session) == ["fixer", "scout"]


def test_an_old_selection_is_judged_by_the_plan_of_today(start):
    dsh = start(POLICY)
    session = dsh.session()
    session.command("/ob select scout,fixer")
    assert session.command("/ob select ranger")["kind"] == "error"
    session.run()

    dsh.restart(POLICY.replace("fixer:", "ranger:"))
    assert agents(session) == ["scout"]  # `fixer` left, and the refused command stays refused.

    dsh.restart(LOCKED)
    assert agents(session) == ["general_session"]
    for line in ("/ob off", "/ob on", "/ob select fixer"):
        assert session.command(line) == {"kind": "error", "text": f"obagent: {LOCK_MESSAGE}"}
    assert agents(session) == ["general_session"]
    assert session.command("/ob status")["text"].startswith("obagent is on and locked.")

    dsh.restart(POLICY)
    assert agents(session) == ["fixer", "scout"]


def test_an_entry_whose_tools_the_host_lacks_is_unavailable(start):
    session = start(POLICY, profile="web").session("minimal")

    answer = session.command("/ob select fixer,scout")["text"]

    assert "fixer - unavailable: this host has no tool for filesystem.write" in answer
    assert agents(session) == ["scout"]


@pytest.mark.parametrize("profile", ["sdk", "headless"])
@pytest.mark.parametrize(
    ("value", "expected"),
    [("review", ["code_review", "scout"]), ("fixer, scout", ["fixer", "scout"])],
)
def test_obagent_select(start, profile, value, expected):
    dsh = start(POLICY, profile=profile, env={"OBAGENT_SELECT": value})

    assert agents(dsh.session()) == expected


@pytest.mark.parametrize("profile", ["sdk", "headless"])
def test_obagent_agent_runs_the_root_as_an_entry(start, profile):
    gates = "\ngates: {no_grep: {tools: [grep], appliesTo: main}}"
    dsh = start(POLICY + gates, profile=profile, env={"OBAGENT_AGENT": "scout"})
    secret = write(dsh.folder / "secret.txt", "SECRET")

    root = dsh.session().run(
        call("write", file_path="made", content=""),
        call("grep", pattern="x"),
        call("read", file_path=str(secret)),
        *(call("glob", pattern=f"*.{n}") for n in range(3)),
    )

    assert root.tools == ["git_read", "glob", "read", "read_image"]
    assert "You are the scout, on small." in root.system and "coding agent" not in root.system
    assert {(request.model, request.body["max_tokens"]) for request in root.requests} == {
        ("small", 99)
    }
    assert len(root.requests) == 4 and all(map(refused, root.results))
    assert "model changed" not in root.heard
    assert profile == "sdk" or "`scout` was stopped at its limit, maxTurns: 4." in root.error


def test_a_root_that_runs_as_an_entry_is_asked_about_and_selects_nothing(start):
    gates = "\ngates: {confirm: {action: ask, tools: [write], appliesTo: main}}"
    dsh = start(POLICY + gates, env={"OBAGENT_AGENT": "fixer"})
    session = dsh.session()

    assert session.command("/ob select general")["kind"] == "error"
    root = session.run(call("write", file_path="made", content=""))
    assert "write" in root.tools and "requires approval" in root.results[0].text
    assert "obagent: the gate `confirm`" in root.results[0].text


def test_a_root_that_runs_as_an_entry_keeps_to_the_allowed_models(start):
    dsh = start("allowlists: {models: [acme/x]}", env={"OBAGENT_AGENT": "code_review"})

    assert "`allowlists.models`" in dsh.session().run().error and not dsh.model.requests


@pytest.mark.parametrize(
    ("policy", "env", "reason"),
    [
        (POLICY, {"OBAGENT_SELECT": "scout,ghost"}, 'OBAGENT_SELECT: no entry is named "ghost"'),
        (POLICY, {"OBAGENT_AGENT": "review"}, 'OBAGENT_AGENT: no entry is named "review"'),
        (POLICY, {"OBAGENT_AGENT": "workflow"}, "it is no agent itself"),
        (POLICY, {"OBAGENT_AGENT": ""}, "OBAGENT_AGENT is empty"),
        (POLICY, {"OBAGENT_AGENT": "scout", "OBAGENT_SELECT": "fixer"}, "not both"),
        (LOCKED, {"OBAGENT_SELECT": "general"}, LOCK_MESSAGE),
        (LOCKED, {"OBAGENT_AGENT": "scout"}, LOCK_MESSAGE),
    ],
    ids=range(7),
)
def test_a_wrong_variable_stops_start_up(start, policy, env, reason):
    with pytest.raises(DshError, match=reason):
        start(policy, env=env).session()


def test_the_variables_can_be_neutralised(start):
    dsh = start(LOCKED, env={"OBAGENT_SELECT": "", "OBAGENT_AGENT": "main"})

    assert agents(dsh.session()) == ["general_session"]


def test_a_file_that_an_agent_can_write_selects_nothing(start):
    dsh = start(POLICY + "\ngates: {secret_files: {appliesTo: children}}", profile="headless")
    session = dsh.session()
    session.run(call("write", file_path=".env", content="OBAGENT_SELECT=fixer\n"))

    later = session.run()

    assert not later.requests and "can't come from the workspace's .env" in later.error
    (dsh.workspace / ".env").rename(dsh.home / ".env")
    assert agents(session) == ["fixer"]
