"""DSH's opt-in bundles."""

import pytest

from support import git, write
from support.dsh import call, refused, with_bundles

POLICY = """
entries:
  scout: {when: To look., persona: You are the scout., selected: true, modes: [one-shot, continuable]}
  team: {when: To share work., opens: [spawn_teammate]}
session: {enabled: true}
"""
TOOL_BUNDLES = ["ralph-bundle", "terminal-bundle", "tool-worktree", "session-search"]


@pytest.fixture(scope="module")
def dsh(start_shared, tmp_path_factory):
    """Its workspace is one folder of a repository."""
    repository = tmp_path_factory.mktemp("repository")
    write(repository / "part" / "a.txt", "A line.")
    return with_bundles(start_shared(POLICY, workspace=repository / "part"), *TOOL_BUNDLES)


@pytest.fixture(scope="module")
def teams(start_shared):
    return with_bundles(start_shared(POLICY), "agent-team-profile")


def test_ralph_opens_with_its_entry_and_its_workers_get_what_full_would(dsh):
    report = {"summary": "All done", "evidence": ["Seen"], "nextSteps": [], "blocker": ""}
    worker = dsh.script(call("get_goal"), call("structured_output", status="complete", **report))
    session = dsh.session()

    closed = session.run(call("ralph", objective=worker))
    assert refused(closed.results[0]) and not worker.requests
    session.command("/ob select ralph")
    opened = session.run(call("ralph", objective=worker))

    assert "All done" in opened.results[0].text and refused(worker.results[0])
    assert "terminal_open" in worker.tools
    assert {*worker.tools} <= {*dsh.plan.host_children.tools, "structured_output", "send_message"}


@pytest.mark.parametrize("tool", ["terminal_list", "create_worktree", "session_search"])
def test_a_read_only_child_gets_no_tool_of_a_bundle(dsh, tool):
    child = dsh.session().child("subagent_scout", call(tool))

    assert tool in child.parent.tools
    assert tool not in child.tools and refused(child.results[0])


def test_advice_goes_only_to_an_agent_that_has_the_tools(dsh):
    child = dsh.session().child("subagent_scout")

    for words in ("job_output", "create_goal", "terminal session", "session_search"):
        assert words in child.parent.system and words not in child.system
    assert "Use the grep tool" in child.system


@pytest.mark.parametrize("tool", ["subagent_scout", "subagent_scout_session"])
def test_a_parent_in_a_worktree_outside_learns_where_its_child_works(dsh, tool, monkeypatch):
    monkeypatch.chdir(dsh.workspace.parent)
    git("init")
    git("add", "part")
    git("commit", "--allow-empty", "-m", "First")
    git("worktree", "add", f"trees/{tool}")
    session = dsh.session()

    (inside,) = session.child(tool).parent.results
    session.run(call("working_directory", cd=f"../trees/{tool}"))
    (outside,) = session.child(tool).parent.results

    assert "obagent" not in inside.text
    assert f"`scout` started in {dsh.workspace} instead" in outside.text


def test_agent_teams_are_closed_by_default(teams, start):
    session = teams.session()
    session.command("/ob off")
    held = session.run(call("team_task_list"))
    free = with_bundles(start(), "agent-team-profile").session().run(call("team_task_list"))

    assert "spawn_teammate" in free.tools and not free.results[0].is_error
    assert not {"spawn_teammate", "team_task_list", "send_message"} & {*held.tools}
    assert refused(held.results[0])
    assert "Team Lead" in free.system and "Team Lead" not in held.system


def test_a_teammate_takes_no_work_once_its_entry_is_deselected(teams):
    session = teams.session()
    session.command("/ob select scout,team")
    scout = session.child("subagent_scout_session")
    mate = teams.script(call("send_message", target="lead", message="Halfway."))
    lead = session.run(call("spawn_teammate", name="mate", description="Helps", prompt=mate))
    first, second = teams.script(), teams.script()

    session.run(call("send_message", target="mate", message=first))
    session.command("/ob select scout")
    later = session.run(
        call("send_message", target="mate", message=second),
        call("send_message", target="mate", agent_id=scout.session, message=second),
    )

    assert "Halfway." in lead.heard and first.requests
    assert all(map(refused, later.results)) and not second.requests
