"""A role from its hub to a resumed child, and what is left of its first prompt."""

import json
import shutil
from pathlib import Path

import pytest

from support import git, obagent, policy
from support.dsh import Dsh, DshError, call, refused
from support.hub import digest_of, hub, role  # noqa: F401
from support.roles import branch_of, plan_with, quoted, refusal_of, start_role, states

CONTROL = "session: {enabled: true}\nentries:\n  agents_control: {selected: true}\n"


def succeeds(command):
    result = obagent(command)
    assert result.exit_code == 0, result.output


def test_from_a_hub_to_a_child_that_outlives_dsh(hub, folder, monkeypatch):  # noqa: F811
    scribe = role(prompt="Fill in {{slot}}.\n")
    hub.publish(scribe)
    git("init", "origin")
    monkeypatch.chdir("origin")
    policy(hub.settings() + CONTROL)
    succeeds("hub add team/scribe")
    succeeds("compile")
    git("add", "-A")
    git("commit", "-m", "Add a role")
    reviewed = Path("policy.plan.json").read_bytes()
    assert "/scribe-1.0.0.role.tgz" in hub.requests

    hub.stop()
    monkeypatch.chdir(folder)
    git("clone", "-c", "core.autocrlf=true", "origin", "clone")
    shutil.rmtree("origin")
    monkeypatch.setenv("HOME", str(folder / "another-home"))  # With no cache.
    monkeypatch.chdir("clone")
    Path("policy.plan.json").unlink()
    succeeds("compile --offline")
    assert Path("policy.plan.json").read_bytes() == reviewed
    succeeds(["host", "install", "policy.plan.json", "--dsh-home", folder / "dsh-home"])

    with Dsh(folder, workspace=folder / "clone") as dsh:
        session = dsh.session()
        child = start_role(session, "team/scribe --label Minutes", "We meet on Monday.")
        assert "Fill in {{slot}}." in child.system
        assert f"Bundle SHA-256: {digest_of(scribe)}" in child.system

        dsh.restart()
        assert states(session) == {child.id: "idle"}
        attempts = [call("skill", name="take-notes"), call("write", file_path="a.txt", content="")]
        again = dsh.script(attempts, "Still on Monday.")
        session.run(call("send_message", agent_id=child.id, message=again))

        assert (again.session, again.system, again.tools) == (child.id, child.system, child.tools)
        assert "We meet on Monday." in str(again.requests[0].body["messages"])
        assert again.results[0].text.endswith("Steps.\n") and refused(again.results[1])
        assert "Still on Monday." in session.run().heard


def test_a_child_goes_on_with_the_same_bundle_or_not_at_all(folder):
    body = CONTROL + "  scribe: {role: team/scribe}\n"
    first = plan_with(body, role())
    edited = plan_with(body, role(files={"unused.md": "Only the digest changes."}))
    with Dsh(folder, first, profile="web") as dsh:
        session = dsh.session()
        child = start_role(session, "scribe")
        branch = branch_of(dsh, branch_of(dsh, child.id).id)
        tools = branch.run().tools

        def goes_on(plan):
            """Whether the main agent can write to the child, and whether a person can."""
            dsh.restart(plan)
            by_model, by_person = dsh.script(), dsh.script()
            session.run(call("send_message", agent_id=child.id, message=by_model))
            source = """
                const content = [{ type: 'text', text }]
                const ids = { parentSessionId: id, childSessionId, requestId: text }
                const request = { ...ids, mode: 'continuable', delivery: 'queue', content }
                const subagents = ctx.get('subagents')
                await subagents.prompt(request, new AbortController().signal).catch(() => {})
                await subagents.waitForChildren(agent)
            """
            session.js(source, childSessionId=child.id, text=by_person)
            return bool(by_model.requests), bool(by_person.requests), states(session)[child.id]

        assert goes_on(edited) == (False, False, "outdated")
        with pytest.raises(DshError, match="`scribe` has changed"):
            branch_of(dsh, branch.id)
        assert goes_on(plan_with(CONTROL, role())) == (False, False, "outdated")
        assert goes_on(first) == (True, True, "idle")
        assert branch.run().tools == tools and "write" not in tools


def test_a_fork_of_the_conversation_has_none_of_its_roles(folder):
    with Dsh(
        folder, plan_with("entries: {scribe: {role: team/scribe}}", role()), profile="web"
    ) as dsh:
        session = dsh.session()
        child = start_role(session, "scribe")
        session.run()
        fork = branch_of(dsh, session.id)
        assert child.id in fork.run().heard
        assert (states(session), states(fork)) == ({child.id: "idle"}, {})


def test_the_first_prompt_goes_to_the_child_alone(folder):
    secret = "swordfish"
    sessions = folder / "dsh-home" / "sessions"
    rows = [
        {
            "id": "session-persistence-jsonl",
            "config": {"root": str(sessions), "compression": "none"},
        },
        {"id": "session-log-deepseek", "disabled": False},  # It sends the log with each request.
    ]
    plan = plan_with(CONTROL + "  scribe: {role: team/scribe}\n", role())
    with Dsh(folder, plan, rows=rows, profile="web") as dsh:
        session = dsh.session()
        child = start_role(session, "scribe --label Minutes", "All noted.", text=f"{secret} ")
        for slip in (
            f"start scribe --prompt the {secret}",
            f"start scribe --prompt '{secret}",
            f"start scribe --{secret}",
            f"start scribe --room x --prompt {secret}",
            f"start --prompt {secret}",
            f"start {quoted(f'the {secret}')}",
            f"strat scribe --prompt {secret}",
        ):
            refusal_of(session, f"/rolehub {slip}")
        before = session.run(call("list_agents"))
        dsh.restart()
        assert states(session) == {child.id: "idle"}
        after = session.run(call("list_agents"))

        for main in (before, after):
            assert "All noted." in main.heard and "Minutes" in main.results[0].text
        sent = [(one.session, json.dumps(one.body)) for one in dsh.model.requests]
        assert any("Started `scribe`" in body for id, body in sent if id == session.id)
        assert {id for id, body in sent if secret in body} == {child.id}

    files = (path for path in folder.rglob("*") if path.is_file())
    holders = [path for path in files if secret.encode() in path.read_bytes()]
    assert holders and all(child.id in str(path) for path in holders), holders
