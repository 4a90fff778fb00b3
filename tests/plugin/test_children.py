import json
from threading import Barrier

import pytest

from support import write
from support.dsh import call, delegate, refused

POLICY = """
allowlists: {models: [deepseek-official/small, "deepseek-official/deepseek-v4*"]}
gates:
  no_edit: {tools: [edit], appliesTo: children}
entries:
  scout:
    {when: To look., persona: You are the scout., modes: [one-shot, continuable], selected: true,
     model: {provider: deepseek-official, model: small, reasoningEffort: low}, limits: {maxTokens: 777}}
  twin: {when: To go on., persona: You are the twin., context: fork, selected: true}
  constructor: {when: To think., persona: You have no tools., capabilities: [], selected: true}
  subagent_native: {selected: true}
  workflow: {selected: true}
session: {enabled: true}
"""


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def tell(agent_id, message):
    return call("send_message", agent_id=agent_id, message=message)


def workflow(prompt, **options):
    script = f"return await agent({json.dumps(prompt)}, {json.dumps(options)})"
    return call("workflow", script=script, meta={"name": "one", "description": "One child"})


def test_a_one_shot_child_answers_the_call_and_is_gone(dsh):
    session = dsh.session()
    write(dsh.workspace / "note.txt", "hello")
    child = session.child("subagent_scout", call("read", file_path="note.txt"), "It says hello.")
    again = session.run(tell(child.session, "More."), call("list_agents"))

    assert "hello" in child.results[0].text
    assert child.parent.results[0].text == "It says hello."
    assert "send_message" not in child.tools
    assert refused(again.results[0]) and "one-shot" in again.results[0].text
    assert child.session not in again.results[1].text


def test_a_child_inherits_the_model_unless_its_entry_names_one(dsh):
    named = dsh.session().child("subagent_scout").requests[0]
    inherited = dsh.session().child("subagent_twin").requests[0]

    assert (named.model, named.body["output_config"]["effort"]) == ("small", "low")
    assert inherited.model == "deepseek-v4-flash"


def test_no_capabilities_means_no_tools(dsh):
    child = dsh.session().child("subagent_constructor", call("glob", pattern="*"))

    assert child.tools == [] and refused(child.results[0])


def test_only_a_fork_sees_the_history(dsh):
    session = dsh.session()
    earlier = session.run("The password is swordfish.")
    fork = session.child("subagent_twin", call("write", file_path="forked", content=""))
    fresh = session.child("subagent_scout")

    assert earlier in fork.heard and earlier not in fresh.heard
    assert "You are the twin." in fork.system and "To look." not in fork.system
    assert fork.tools == fresh.tools and refused(fork.results[0])


def test_one_shot_children_run_at_once(dsh):
    meeting = Barrier(2, timeout=30)
    children = [dsh.script(lambda request: f"Met as {meeting.wait()}.") for _ in range(2)]

    main = dsh.session().run([delegate("subagent_scout", child) for child in children])

    assert {result.text for result in main.results} == {"Met as 0.", "Met as 1."}


def test_cancelling_the_parent_stops_its_one_shot_child(dsh):
    session = dsh.session()

    def cancel(request):
        session.js("agent.cancel({ kind: 'user' })")
        return dsh.hang(request)

    child = session.child("subagent_scout", cancel)

    assert dsh.js("return Boolean(ctx.get('agents').get(id))", id=child.session) is False


@pytest.mark.parametrize(
    "arguments",
    [
        {"description": "A task"},
        {"description": 1, "prompt": "Hi."},
        {"description": "", "prompt": " "},
        {"description": "A task", "prompt": "Hi.", "model": "large"},
    ],
)
def test_wrong_arguments_start_nothing(dsh, arguments):
    assert refused(dsh.session().run(call("subagent_scout", **arguments)).results[0])


def test_a_continuable_child_writes_to_its_parent_only(dsh):
    session = dsh.session()
    sibling = session.child("subagent_scout_session")
    child = session.child(
        "subagent_scout_session", tell(session.id, "Halfway."), tell(sibling.session, "Psst.")
    )

    assert session.id in child.system
    assert not child.results[0].is_error and "Halfway." in child.parent.heard
    assert refused(child.results[1]) and "parent only" in child.results[1].text


def test_replies_can_be_turned_off(start, bare):
    held = start("session: {enabled: true, childReplyToParent: false}").session()
    free = bare.session()

    child = held.child("subagent_general_session", tell(held.id, "Halfway."))
    control = free.child("subagent", tell(free.id, "Halfway."))

    assert "Halfway." in control.parent.heard
    assert "send_message" not in child.tools and "send_message" not in child.heard
    assert refused(child.results[0]) and "Halfway." not in child.parent.heard


def test_a_child_never_delegates(start):
    rows = [{"id": "subagent", "config": {"maxDepth": 3}}]
    held = start("gates: {agents: {disabled: true}}\nsession: {enabled: true}", rows=rows)
    free = start(rows=rows)

    def grandchild_ran(host, tool):
        grandchild = host.script()
        steps = [delegate(name, grandchild) for name in ("subagent", "subagent_general_session")]
        host.session().child(tool, *steps, workflow(grandchild))
        return bool(grandchild.requests)

    assert grandchild_ran(free, "subagent")
    assert not grandchild_ran(held, "subagent")
    assert not grandchild_ran(held, "subagent_general_session")


@pytest.mark.parametrize("tool", ["subagent", "subagent_fork"])
def test_the_hosts_own_children_get_what_full_would(dsh, bare, tool):
    steps = [call("get_goal"), call("edit", file_path="a", old_string="a", new_string="b")]
    child = dsh.session().child(tool, *steps)
    control = bare.session().child(tool, *steps)

    full = {*dsh.plan.entries["general"].child.tools} & {*control.tools, "git_read"}
    assert {*child.tools} == full | {"send_message"} and "write" in full
    assert all(map(refused, child.results))
    assert not control.results[0].is_error and "edit" in control.tools


def test_a_workflows_children_keep_structured_output(dsh):
    child = dsh.script(call("get_goal"), call("structured_output", answer=42))
    schema = {"type": "object", "properties": {"answer": {"type": "integer"}}}

    main = dsh.session().run(workflow(child, schema=schema))

    assert "structured_output" in child.tools and "edit" not in child.tools
    assert refused(child.results[0]) and "42" in main.results[0].text


def test_a_child_does_not_start_on_a_model_outside_the_allowlist(dsh, bare):
    def models_used(host, model):
        child = host.script()
        host.session().run(workflow(child, model=model))
        return [request.model for request in child.requests]

    assert models_used(bare, "large") == ["large"]
    assert models_used(dsh, "large") == []
    assert models_used(dsh, "small") == ["small"]


def test_an_inherited_model_is_checked_too(start):
    dsh = start("allowlists: {models: [acme/small]}\nsession: {enabled: true}")

    child = dsh.session().child("subagent_general_session")

    assert not child.requests
    assert child.parent.results[0].text == (
        "Error: obagent: the model deepseek-official/deepseek-v4-flash"
        " is not in `allowlists.models` (acme/small)"
    )


def test_a_parent_learns_why_its_child_failed(start):
    dsh = start("entries: {code_review: {selected: true, model: acme/x}}\nsession: {enabled: true}")

    (result,) = dsh.session().child("subagent_code_review").parent.results

    assert refused(result) and "`code_review` failed" in result.text and "acme" in result.text


def test_a_skill_named_in_the_prompt_needs_the_skill_tool(dsh, bare):
    def heard(host, tool):
        skill = "---\nname: launch\ndescription: Launches.\n---\nThe launch code is 1234.\n"
        write(host.home / "skills" / "launch" / "SKILL.md", skill)
        host.restart()
        child = host.script()
        host.session().run(delegate(tool, f"/launch {child}"))
        return "1234" in child.heard

    assert heard(bare, "subagent") and heard(dsh, "subagent_general_session")
    assert not heard(dsh, "subagent_scout")


def test_list_agents_opens_with_the_roster(dsh):
    session = dsh.session()
    session.command("/ob select scout,agents_list")
    child = session.child("subagent_scout_session")

    text = session.run(call("list_agents")).results[0].text

    assert text.startswith(dsh.plan.prompts.roster.render())
    assert text.index("- subagent_scout, subagent_scout_session: To look.") < text.index(
        child.session
    )
    assert "twin" not in text


def test_cold_resume_restores_a_child_exactly(start):
    dsh = start(POLICY)
    session = dsh.session()
    before = session.child("subagent_scout_session")
    dsh.restart(POLICY.replace("You are the twin.", "Another entry changed."))
    after = dsh.script(call("write", file_path="resumed", content=""))

    session.run(tell(before.session, after))

    def settings(script):
        body = script.requests[0].body
        return {
            key: body[key] for key in ("model", "system", "tools", "max_tokens", "output_config")
        }

    assert after.session == before.session and before in after.heard
    assert settings(after) == settings(before) and settings(after)["max_tokens"] == 777
    assert refused(after.results[0])


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("maxTokens: 777}", "maxTokens: 777}, permission: full", "`scout` has changed"),
        ("  scout:", "  ranger:", "`scout` has left the plan"),
    ],
)
def test_cold_resume_refuses_a_child_whose_entry_changed(start, old, new, reason):
    dsh = start(POLICY)
    session = dsh.session()
    child = session.child("subagent_scout_session")
    dsh.restart(POLICY.replace(old, new))
    more = dsh.script()

    (result,) = session.run(tell(child.session, more)).results

    assert refused(result) and reason in result.text and not more.requests
    with pytest.raises(Exception, match=reason):  # Nor can a client wake it directly.
        dsh.sdk.resume_session(child.session)
    dsh.restart(None)
    session.run(tell(child.session, more))
    assert more.requests


@pytest.mark.parametrize("tool", ["subagent_scout_session", "subagent"])
def test_an_old_child_takes_no_work_once_its_entry_is_deselected(dsh, tool):
    session = dsh.session()
    child = session.child(tool)
    first, second = dsh.script(), dsh.script()

    session.run(tell(child.session, first))
    session.command("/ob select agents_control")
    (result,) = session.run(tell(child.session, second)).results

    assert first.requests and not second.requests and refused(result)
