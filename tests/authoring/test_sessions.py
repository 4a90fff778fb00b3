"""What one session's model writes reaches no other session unless a person asks for it."""

import pytest
from inline_snapshot import snapshot

from support.authoring import ON, authored, create, everything_sent, store_of, update
from support.dsh import DshError, Session, call, delegate, refused

WIDE = ON + "authoring: {capabilities: [filesystem.read, filesystem.write]}\n"


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(ON, profile="web")


def marked(mark):
    return dict.fromkeys(["name", "description", "whenPrompt", "identityPrompt"], mark)


def tell(child, text):
    return call("send_message", agent_id=child.session, message=text)


def test_another_session_gets_not_even_the_id(dsh):
    running = dsh.session()
    running.run()
    dsh.session().run(create("zq_unasked", **marked("zq_text")))

    for session in (running, dsh.session()):
        assert "zq_unasked@" in session.command("/ob status")["text"]
        main = session.run(call("agent_list"), call("list_agents"), update("ghost", name="x"))
        assert "zq_" not in everything_sent(main)
        assert "from other sessions" in main.results[0].text

    running.command("/ob select zq_unasked")
    assert "zq_text" in running.run().system


def test_knowing_the_id_gives_a_model_nothing(dsh):
    dsh.session().run(create("known", **marked("zk_text")))
    child = dsh.script()

    main = dsh.session().run(
        update("known", name="Mine"), create("known"), delegate("subagent_known", child)
    )

    assert all(map(refused, main.results)) and not child.requests
    assert "zk_text" not in everything_sent(main)


def test_an_update_elsewhere_waits_for_a_person(dsh):
    maker, user = dsh.session(), dsh.session()
    maker.run(create("shared"))
    first = store_of(dsh).find("shared").revision
    user.command("/ob select agent_authoring,shared")
    assert "You are shared." in user.child("subagent_shared").system

    maker.run(update("shared", **marked("zu_text")))
    child = dsh.script()
    main = user.run(
        delegate("subagent_shared", child), update("shared", name="Mine"), call("agent_list")
    )

    assert "subagent_shared" not in main.tools and not child.requests
    assert all("changed elsewhere" in result.text for result in main.results)
    assert "zu_text" not in everything_sent(main)
    latest = f"shared@{store_of(dsh).find('shared').revision}"
    assert f"[ ] {latest} (made by a model; changed since" in user.command("/ob status")["text"]
    for name in ("shared", f"shared@{first}"):
        assert f"then select `{latest}`" in user.command(f"/ob select {name}")["text"]
    assert user.command(f"/ob select agent_authoring,{latest}")["kind"] == "success"
    assert "zu_text" in user.child("subagent_shared").system

    # It is the same in the other direction.
    assert not user.run(update("shared", **marked("zv_text"))).results[0].is_error
    assert "zv_text" not in everything_sent(maker.run(call("agent_list")))


def test_a_removal_holds_from_the_next_call_and_the_id_passes_nothing_on(dsh):
    session, child = dsh.session(), dsh.script()

    def remove_then_call(request):
        assert "subagent_reused" in request.tools
        store_of(dsh).remove("reused")
        return delegate("subagent_reused", child)

    main = session.run(create("reused"), remove_then_call)
    dsh.session().run(create("reused", **marked("zr_text")))

    assert "no longer in the store" in main.results[1].text and not child.requests
    assert "zr_text" not in everything_sent(session.run(call("agent_list")))


def test_a_fork_and_another_workspace_start_with_none(dsh):
    session = dsh.session()
    session.run(create("forked"))
    source = "return (await ctx.get('sessionController').fork({ sessionId })).sessionId"
    fork = Session(dsh, dsh.js(source, sessionId=session.id))
    session.run(update("forked", **marked("zf_text")))
    (dsh.folder / "other").mkdir()

    main = fork.run(call("agent_list"))

    assert "subagent_forked" not in main.tools and "zf_text" not in everything_sent(main)
    elsewhere = dsh.session(cwd=dsh.folder / "other").command("/ob select forked")
    assert 'no entry is named "forked"' in elsewhere["text"]


def test_a_persons_selection_replaces_the_models(dsh):
    session = dsh.session()
    session.run(create("ticked"))

    assert session.command("/ob select typo")["kind"] == "error"
    assert "subagent_ticked" in session.run().tools
    session.command("/ob off")
    assert "subagent_ticked" not in session.run().tools
    session.command("/ob on")
    assert "subagent_ticked" in session.run().tools
    session.command("/ob select agent_authoring")
    main = session.run(update("ticked", name="Back"))
    assert not main.results[0].is_error and "subagent_ticked" not in main.requests[-1].tools


def test_a_name_chosen_under_an_older_plan_selects_nothing_of_a_models(start):
    dsh = start(ON + "entries: {scout: {when: To look., persona: You look.}}")
    session = dsh.session()
    session.command("/ob select scout")
    assert "subagent_scout" in session.run().tools
    dsh.restart(ON)

    assert not dsh.session().run(create("scout", **marked("zs_text"))).results[0].is_error

    assert "zs_text" not in everything_sent(session.run())
    dsh.env["OBAGENT_SELECT"] = "scout"
    with pytest.raises(DshError, match="no entry is named"):
        dsh.restart()
        dsh.session()


def test_a_child_resumes_only_while_its_text_and_tools_are_the_same(start):
    dsh = start(ON)
    session = dsh.session()
    session.run([create(id, modes=["continuable"]) for id in ("same", "edited", "removed")])
    same, edited, removed = (
        session.child(f"subagent_{id}_session") for id in ("same", "edited", "removed")
    )
    session.run(update("edited", identityPrompt="New."))
    authored(dsh, "remove removed")
    dsh.restart()

    def resumed(child):
        """Try it as the model does, and as DSH does for a person."""
        script = dsh.script()
        result = session.run(tell(child, script)).results[0]
        session.js(
            """await ctx.get('subagents').sendMessage(agent, child, [{ type: 'text', text }],
                 { signal: new AbortController().signal }).catch(() => {})""",
            child=child.session,
            text=script,
        )
        session.run()
        assert refused(result) == (not script.requests)
        return script.requests and (script.system, script.tools)

    assert resumed(same) == (same.system, same.tools) and "send_message" in same.tools
    assert not resumed(edited) and not resumed(removed)
    dsh.restart(ON + "gates: {no_grep: {tools: [grep], appliesTo: children}}")
    assert not resumed(same)
    assert "grep" not in session.child("subagent_same_session").tools


def test_a_tighter_plan_judges_what_is_stored_again(start):
    dsh = start(WIDE)
    session = dsh.session()
    writing = create("writer", capabilities=["filesystem.write"])
    session.run(writing, create("gated"), create("kept"), create("newest"))
    session.child("subagent_writer", call("write", file_path="made", content=""))
    assert (dsh.workspace / "made").exists()
    tighter = (
        ON + "authoring: {maxEntries: 3}\ngates: {no: {tools: [subagent_gated], ifPresent: true}}"
    )

    def offered():
        return [tool for tool in session.run().tools if tool.startswith("subagent_")]

    dsh.restart(tighter)
    assert offered() == ["subagent_general_session", "subagent_kept"]
    status = session.command("/ob status")["text"].split("\n")
    assert [line for line in status if "made by a model" in line] == snapshot(
        [
            "[ ] writer@1 (made by a model) - unavailable: `filesystem.write` is not in `authoring.capabilities`",
            "[ ] gated@2 (made by a model) - unavailable: the gate `no` closes `subagent_gated`",
            "[x] kept@3 (made by a model)",
            "[ ] newest@4 (made by a model) - unavailable: it is past the quota, `authoring.maxEntries`: 3",
        ]
    )
    assert "can't be selected: it is past the quota" in session.command("/ob select newest")["text"]
    session.run(update("writer", capabilities=["filesystem.read"]))
    assert "subagent_writer" in offered()

    dsh.restart(ON + "authoring: {enabled: false}")
    assert offered() == ["subagent_general_session"]
    dsh.restart(WIDE)
    assert len(offered()) == 5
