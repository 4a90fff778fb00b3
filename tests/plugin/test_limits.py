import pytest

from obagent.hosts.scripted import Reply
from support.dsh import call, refused

ENTRY = "when: W., persona: P., modes: [one-shot, continuable], selected: true"
POLICY = f"""
entries:
  brief: {{{ENTRY}, limits: {{maxTurns: 3}}}}
  quick: {{{ENTRY}, limits: {{timeoutSeconds: 1}}}}
  terse: {{{ENTRY}, limits: {{maxTokens: 50}}}}
  small: {{{ENTRY}, limits: {{maxOutputBytes: 10}}}}
  patient: {{{ENTRY}, limits: {{timeoutSeconds: 604800}}}}
  busy: {{{ENTRY}, permission: full, limits: {{maxTurns: 2}}}}
session: {{enabled: true}}
"""
LOOK = [call("glob", pattern=f"*.{n}") for n in range(6)]
LONG = "一二三四五六七八九十"  # Three bytes each.
both_modes = pytest.mark.parametrize("suffix", ["", "_session"])


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY)


def told(child):
    """All that the parent learned."""
    return child.parent.heard + child.parent.results[0].text


def test_control_under_no_plan_nothing_is_limited(bare):
    child = bare.session().child("subagent", *LOOK, LONG)

    assert len(child.requests) == 7 and child.requests[0].body["max_tokens"] > 50
    assert LONG in told(child)


@both_modes
def test_max_turns(dsh, suffix):
    child = dsh.session().child(f"subagent_brief{suffix}", *LOOK)

    assert len(child.requests) == 3
    assert "obagent: `brief` was stopped at its limit, maxTurns: 3." in told(child)


def test_a_child_may_use_its_last_turn_to_answer(dsh):
    child = dsh.session().child("subagent_brief", *LOOK[:2], "Just in time.")

    assert child.parent.results[0].text == "Just in time."


def test_each_message_renews_the_turns(dsh):
    session = dsh.session()
    child = session.child("subagent_brief_session", *LOOK)
    more = dsh.script(*LOOK[:2], "Finished.")

    main = session.run(call("send_message", agent_id=child.session, message=more))

    assert len(more.requests) == 3 and "Finished." in main.heard
    assert main.heard.count("maxTurns") == 1  # The first stop only.


def test_a_childs_own_job_does_not_renew_the_turns(dsh):
    job = call("bash", command="true", description="A job", run_in_background=True)
    wait = call("bash", command="sleep 0.5", description="Wait for it")

    child = dsh.session().child("subagent_busy", job, wait, *LOOK)

    assert len(child.requests) == 2 and "maxTurns: 2" in told(child)


@both_modes
def test_timeout_cuts_a_request_that_hangs(dsh, suffix):
    child = dsh.session().child(f"subagent_quick{suffix}", dsh.hang)

    assert "obagent: `quick` was stopped at its limit, timeoutSeconds: 1." in told(child)
    assert "Too late" not in told(child)


def test_a_child_within_its_time_finishes(dsh):
    child = dsh.session().child("subagent_patient", *LOOK[:2], "Done in time.")

    assert child.parent.results[0].text == "Done in time."


@both_modes
def test_max_tokens(dsh, suffix):
    cut = Reply("The first half", stop_reason="max_tokens")

    child = dsh.session().child(f"subagent_terse{suffix}", cut)

    assert child.requests[0].body["max_tokens"] == 50
    assert "obagent: `terse` was stopped at its limit, maxTokens: 50." in told(child)
    assert "The first half" in told(child)
    assert suffix or refused(child.parent.results[0])


@both_modes
def test_max_output_bytes_cuts_between_characters(dsh, suffix):
    child = dsh.session().child(f"subagent_small{suffix}", LONG)

    assert "一二三\n[obagent: 30 bytes were cut to the limit, maxOutputBytes: 10.]" in told(child)
    assert "四" not in told(child)


def test_max_output_bytes_holds_for_messages_too(dsh):
    session = dsh.session()
    send = call("send_message", agent_id=session.id, message=LONG)

    child = session.child("subagent_small_session", send, "0123456789")

    assert "一二三\n[obagent" in told(child) and "四" not in told(child)
    assert "0123456789" in told(child) and told(child).count("maxOutputBytes") == 1
