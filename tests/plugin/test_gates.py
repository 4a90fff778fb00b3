import pytest

from support.dsh import approving, call, delegate, nested, refused

POLICY = """
host: {tools: [mcp__gh__get, mcp__gh__create]}
gates:
  no_github: {tools: ["mcp__gh__*"], except: [mcp__gh__get], message: Use the web site.}
  confirm: {action: ask, tools: [write], message: This changes a file.}
  on_request: {action: select, tools: [todo_write], appliesTo: main}
  quiet_children: {tools: [grep], appliesTo: children}
entries:
  todos: {opens: [todo_write], when: To plan.}
"""
TODO = call("todo_write", todos=[])


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def test_the_offer_and_prompt_equal_the_python_view(dsh, bare):
    host_tools = [*bare.session().run().tools, "git_read"]
    for selection in (["todos"], ["general", "workflow", "ralph"], []):
        session = dsh.session()
        session.command(f"/ob select {','.join(selection) or '-'}")
        main = session.run()
        expected = dsh.plan.view(selection, host_tools=host_tools).agent()
        assert [tool for tool in main.tools if "mcp" not in tool] == [*expected.tools]
        assert expected.prompt in main.system


def test_the_switch_closes_every_way_to_delegate(dsh, bare):
    steps = [
        delegate("subagent", "Hello."),
        delegate("subagent_fork", "Hello."),
        call("list_agents"),
        call("workflow", script="return 1", meta={"name": "one", "description": "One"}),
    ]

    held = dsh.session().run(*steps, delegate("subagent_general_session", "Hello."))
    free = bare.session().run(*steps)

    assert [result.is_error for result in free.results] == [False] * 4
    assert all(refused(result) and "the switch is off" in result.text for result in held.results)
    assert not {step.tool for step in steps} & {*held.tools}


def test_a_select_gate_opens_with_its_entry_only(dsh):
    session = dsh.session()
    session.command("/ob select code_review")
    closed = session.run(TODO)
    session.command("/ob select todos")
    opened = session.run(TODO)

    assert "todo_write" not in closed.tools
    assert (
        closed.results[0].text
        == "Error: obagent: `todo_write` is closed: no selected entry opens it."
    )
    assert "todo_write" in opened.tools and not opened.results[0].is_error


def test_switching_off_holds_for_a_call_that_is_already_on_its_way(dsh):
    session = dsh.session()
    session.command("/ob select todos")

    def switch_off_then_call(request):
        session.command("/ob off")
        return TODO

    main = session.run(switch_off_then_call)

    assert "todo_write" in main.requests[0].tools and "todo_write" not in main.requests[1].tools
    assert refused(main.results[0])


def test_a_gate_holds_for_tools_that_appear_later(dsh, start):
    names = ["mcp__gh__delete", "mcp__gh__get", "mcp__other__get"]
    runs = []
    for host in (dsh, start()):
        session = host.session()
        session.run()
        for name in names:
            host.add_tool(name)
        runs.append(session.run(*map(call, names)))
    held, free = runs

    assert [result.text for result in free.results] == [f"{name} ran" for name in names]
    assert [name in held.tools for name in names] == [False, True, True]
    assert [result.text for result in held.results] == [
        "Error: obagent: the gate `no_github` closes `mcp__gh__delete`. Use the web site.",
        "mcp__gh__get ran",
        "mcp__other__get ran",
    ]


def test_a_gate_for_children_leaves_the_main_agent_alone(dsh):
    session = dsh.session()
    session.command("/ob select code_review")
    search = call("grep", pattern="x", path=".")

    assert refused(session.child("subagent_code_review", search).results[0])
    assert not session.run(search).results[0].is_error


@pytest.mark.parametrize(("outcome", "written"), [("allowed-once", True), ("rejected", False)])
def test_ask_goes_to_a_person_on_each_call(dsh, outcome, written):
    session = approving(dsh.session(), outcome)

    main = session.run(*(call("write", file_path=f"{outcome}{n}", content="") for n in (1, 2)))

    assert "write" in main.tools
    reason = "obagent: the gate `confirm` asks before `write`. This changes a file."
    assert session.js("return agent.asked") == [reason, reason]
    assert (dsh.workspace / f"{outcome}2").exists() == written


def test_ask_refuses_where_nobody_can_answer(dsh, bare):
    for host in (dsh, bare):
        host.session().run(call("write", file_path="unasked", content=""))

    assert (bare.workspace / "unasked").exists() and not (dsh.workspace / "unasked").exists()


def test_ask_is_deny_for_a_child(dsh):
    session = approving(dsh.session(), "allowed-once")
    session.command("/ob select general")

    child = session.child("subagent_general_session", call("write", file_path="child", content=""))

    assert "edit" in child.tools and "write" not in child.tools and refused(child.results[0])


def test_another_plugin_cannot_skip_the_question(dsh):
    session = dsh.session()
    session.js("agent.ctx.on('tools/pre-execute', async () => ({ kind: 'allow' }), true)")

    assert refused(session.run(call("write", file_path="skipped", content="")).results[0])


def test_calls_inside_run_code_are_judged(start):
    steps = [nested(call("write", file_path="nested", content="")), nested(TODO)]
    held, free = (start(plan, profile="web") for plan in (POLICY, None))
    session = approving(held.session("ptc"), "rejected")

    assert [result.is_error for result in session.run(*steps).results] == [True, True]
    assert [result.is_error for result in free.session("ptc").run(*steps).results] == [False] * 2
    assert len(session.js("return agent.asked")) == 1
    assert (free.workspace / "nested").exists() and not (held.workspace / "nested").exists()
