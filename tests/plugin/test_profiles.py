"""Gates and children on every way of running DSH."""

import json
from base64 import urlsafe_b64encode

import pytest

from support import write
from support.dsh import WEB_PRESETS, call, delegate, nested, refused

POLICY = """
gates:
  stay_put: {tools: [working_directory], message: Stay in this folder.}
segments:
  rules: {text: House rules.}
entries:
  scout: {when: To look., persona: You are the scout., selected: true, modes: [one-shot, continuable], model: deepseek-official/small}
  general: {selected: false}
session: {enabled: true}
"""
HOSTS = [("sdk", None), ("headless", None), *(("web", preset) for preset in WEB_PRESETS)]
everywhere = pytest.mark.parametrize(("profile", "preset"), HOSTS)


@pytest.fixture(scope="module")
def hosts(start_shared):
    started = {}

    def host(profile, plan):
        if (profile, plan) not in started:
            started[profile, plan] = start_shared(plan, profile=profile)
        return started[profile, plan]

    return host


def spelled(preset, step):
    return nested(step) if preset == "ptc" else step


def is_offered(script, tool):
    declared = script.tools == ["run_code"] and f" {tool}: " in script.system
    return tool in script.tools or declared


@everywhere
def test_closed_tools_are_hidden_and_refused(hosts, profile, preset):
    closed = [call("working_directory")]
    if preset != "minimal":
        closed.append(delegate("subagent", "Hello."))
    if preset == "cordis":
        closed.append(call("cordis_inspect_list"))
    steps = [spelled(preset, step) for step in closed]

    held = hosts(profile, POLICY).session(preset).run(*steps)
    free = hosts(profile, None).session(preset).run(*steps)

    for step, under_plan, control in zip(closed, held.results, free.results, strict=True):
        assert is_offered(free, step.tool) and not control.is_error
        assert not is_offered(held, step.tool) and under_plan.is_error
        # Inside run_code a hidden tool has no function at all.
        assert refused(under_plan) or "is not a function" in under_plan.text
    assert is_offered(held, "bash") and is_offered(held, "subagent_scout")
    assert "House rules." in (held.heard if preset == "minimal" else held.system)
    assert (held.system + held.heard).count("House rules.") == 1


@everywhere
@pytest.mark.parametrize("tool", ["subagent_scout", "subagent_scout_session"])
def test_a_child_has_its_persona_model_and_exact_tools(hosts, profile, preset, tool):
    dsh = hosts(profile, POLICY)
    child = dsh.script(
        call("bash", command="touch made", description="Touch"),
        call("write", file_path="made", content=""),
        nested(call("write", file_path="made", content="")),
        delegate("subagent", "Hello."),
        delegate("subagent_scout", "Hello."),
        call("read_image", file_path="../picture.png"),
        "The report.",
    )

    main = dsh.session(preset).run(spelled(preset, delegate(tool, child)))

    tools = ["git_read", "glob", "grep", "read", "read_image"]
    if preset == "minimal":
        tools = ["git_read", "read_image"]
    elif tool.endswith("_session"):
        tools.append("send_message")
    assert child.tools == tools
    assert "You are the scout.\n\nHouse rules." in child.system
    assert "coding agent" not in child.system and "To look." not in child.system
    assert {request.model for request in child.requests} == {"small"}
    assert [refused(result) for result in child.results] == [True] * 6
    assert not (dsh.workspace / "made").exists()
    assert "The report." in main.heard + main.results[0].text


@pytest.mark.parametrize(("profile", "preset"), [host for host in HOSTS if host[1] != "minimal"])
def test_control_a_child_under_no_plan_can_write(hosts, profile, preset):
    dsh = hosts(profile, None)
    child = dsh.script(spelled(preset, call("write", file_path=f"made-{preset}", content="")))

    dsh.session(preset).run(spelled(preset, delegate("subagent", child)))

    assert (dsh.workspace / f"made-{preset}").exists()


def test_web_withdraws_tools_and_words_from_a_session_with_history(hosts):
    """Web's model is told of changes inside the history, which a fork inherits."""
    session = hosts("web", POLICY).session()
    session.run()
    session.command("/ob select subagent_native")
    opened = session.run()
    fork = session.child("subagent_fork")
    session.command("/ob off")
    closed = session.run()

    assert "subagent" in opened.tools and "subagent_scout" not in opened.tools
    assert not any(tool.startswith("subagent") for tool in [*closed.tools, *fork.tools])
    assert "subagent_fork:" in opened.system and "subagent_fork:" not in closed.system + fork.system


def test_gates_follow_a_change_of_preset(hosts):
    session = hosts("web", POLICY).session("minimal")
    session.js("await ctx.get('agentPresets').select(agent, 'cordis')")

    main = session.run(call("cordis_inspect_list"))

    assert {"read", "list_agents", "send_message"} <= {*main.tools}
    assert not {"subagent", "plugin_manager", "workflow"} & {*main.tools}
    assert refused(main.results[0])
    assert "House rules." in main.system and "House rules." not in main.heard


def test_closing_run_code_leaves_the_other_tools_usable(start):
    dsh = start("gates: {no_shell: {capabilities: [shell.execute]}}", profile="web")

    main = dsh.session("ptc").run(nested(call("glob", pattern="*")), call("glob", pattern="*"))

    assert "glob" in main.tools and not {"run_code", "bash"} & {*main.tools}
    assert refused(main.results[0]) and not main.results[1].is_error


def test_the_minimal_sdk_profile_is_held_too(start):
    main = (
        start(POLICY, profile="sdk-minimal")
        .session()
        .run(call("working_directory"), delegate("subagent_scout", "Hello."))
    )

    assert "working_directory" not in main.tools and refused(main.results[0])
    assert main.results[1].text == "Error: obagent: this DSH profile can't start agents"


@pytest.mark.parametrize("tool", ["subagent_scout", "subagent_scout_session", "subagent"])
def test_a_link_in_a_task_brings_a_child_no_other_conversation(hosts, tool):
    def heard(plan, tool):
        dsh = hosts("web", plan)
        other, session = dsh.session(cwd=dsh.user_home), dsh.session()
        other._send("The password is swordfish.")
        link = "dsh-session:" + urlsafe_b64encode(json.dumps(other.id).encode()).decode().strip("=")
        session.command("/ob select scout,subagent_native")
        child, person = dsh.script(), dsh.script()
        session.run(delegate(tool, f"{link} {child}"))
        session._send(f"{link} {person}")
        return "swordfish" in child.heard, "swordfish" in person.heard

    assert heard(None, "subagent") == (True, True)
    assert heard(POLICY, tool) == (False, True)


def test_a_child_presents_only_what_it_may_read(start):
    entry = "{when: W., persona: P., capabilities: [files.present], selected: true}"
    plan = f"capabilities: {{files.present: [present]}}\nentries: {{host: {entry}}}\n"
    dsh = start(plan + "session: {enabled: true}", profile="web")
    for path in ("in.txt", "../out.txt"):
        write(dsh.workspace / path, "Text.")
    inside = call("present", files=[{"path": "in.txt"}])
    both = call("present", files=[{"path": "in.txt"}, {"path": "../out.txt"}])

    child = dsh.session().child("subagent_host", inside, both)

    assert not child.results[0].is_error and refused(child.results[1])
    assert not dsh.session().run(both).results[0].is_error
