"""`/rolehub start --room`, against a stand-in for Agent Team Room."""

from threading import Event

import pytest

from support.dsh import TIMEOUT, Dsh, DshError, call, refused, wait_until
from support.hub import digest_of, role
from support.roles import refusal_of, settle, start_role, states
from support.room import ROOM_ROW, ask_room, create_room, members

SCRIBE = role()


@pytest.fixture(scope="module")
def dsh(shared_plan, tmp_path_factory):
    plan = shared_plan("entries: {scribe: {role: team/scribe}}", SCRIBE)
    with Dsh(tmp_path_factory.mktemp("dsh"), plan, rows=[ROOM_ROW]) as running:
        yield running


@pytest.fixture
def session(dsh):
    return dsh.session()


def joined(session, *steps, wait=True):
    room = create_room(session, "Planning")
    child = start_role(session, f"scribe --label Minutes --room {room}", *steps, wait=wait)
    [member] = members(session, room)
    return child, room, member["memberId"]


def test_a_role_joins_with_its_provenance_and_gains_nothing(session):
    child, room, _ = joined(session)
    [member] = members(session, room)

    assert (member["name"], member["connection"]["sessionId"]) == ("Minutes", child.id)
    assert member["profile"] == {
        "apiVersion": "rolehub.dev/v1alpha1",
        "kind": "AgentRole",
        "id": "com.example/scribe",
        "version": "1.0.0",
        "digest": f"sha256:{digest_of(SCRIBE)}",
    }
    assert str(child) not in str(member)
    alone = start_role(session, "scribe")
    assert (child.tools, child.system) == (alone.tools, alone.system)
    listed = session.command("/rolehub sessions")["text"]
    assert f'"Minutes": scribe, idle, session {child.id}, room {room}\n' in listed


def test_a_person_writes_through_the_room_and_the_model_needs_send_message(dsh, session):
    child, room, member = joined(session)
    by_person, by_model = dsh.script(), dsh.script()
    send = call("room_send", room_id=room, to_member_id=member, message=by_model)

    assert refused(session.run(send).results[0]) and not by_model.requests
    assert ask_room(session, "sendMessage", room, member, by_person)["deliveryId"]
    settle(session)
    assert by_person.session == child.id

    session.command("/ob select agents_control")
    session.run(send)
    assert by_model.session == child.id


@pytest.mark.parametrize("ending", ["removeMember", "closeRoom"])
def test_leaving_a_room_leaves_the_child_alone(session, ending):
    left = Event()
    child, room, member = joined(session, lambda _: left.wait(TIMEOUT) and "Finished.", wait=False)
    wait_until(lambda: child.requests)

    ask_room(session, ending, room, member, True)

    assert states(session) == {child.id: "working"}
    left.set()
    settle(session)
    assert "Finished." in session.run().heard


def test_only_an_open_room_of_this_conversation(dsh, session):
    own, closed = create_room(session, "Own"), create_room(session, "Closed")
    ask_room(session, "closeRoom", closed)
    for room in ("typo", closed, create_room(dsh.session(), "Foreign")):
        assert refusal_of(session, f"/rolehub start scribe --room {room}").endswith(
            f": {own} (Own)"
        )
    assert states(session) == {}


def test_the_provider_takes_only_this_conversations_roles(dsh, session):
    room = create_room(session, "Planning")

    def attach(id):
        member = {"providerId": "obagent", "descriptor": {"sessionId": id}}
        return ask_room(session, "attachMember", room, member)

    session.command("/ob select general")
    for id in (
        start_role(dsh.session(), "scribe").id,
        session.child("subagent_general_session").session,
    ):
        with pytest.raises(DshError, match="no role that this conversation has started"):
            attach(id)
    assert attach(start_role(session, "scribe").id)["name"] == "Scribe"


@pytest.mark.parametrize(
    ("fault", "cause", "remaining"),
    [
        ("full", "the room is full", 0),
        ("disk", "the disk is full", 0),
        ("stuck", "may still list it: the room is busy", 1),
    ],
)
def test_a_child_that_cannot_join_is_stopped_and_orphaned(dsh, session, fault, cause, remaining):
    room = create_room(session, "Planning", fault)

    text = refusal_of(
        session, f"/rolehub start scribe --room {room} --prompt {dsh.script(dsh.hang)}"
    )

    [(id, state)] = states(session).items()
    assert state == "orphaned" and id in text and cause in text and "It was stopped." in text
    assert dsh.js("return ctx.get('agents').get(id)?.status", id=id) is None
    assert len(members(session, room)) == remaining
    assert "which it couldn't join" in session.run().heard


def test_a_command_that_is_cancelled_while_the_child_joins(dsh, session):
    room, child = create_room(session, "Planning"), dsh.script(dsh.hang)
    source = """
        globalThis.door = Promise.withResolvers()
        globalThis.person = new AbortController()
        ctx.get('rooms').getRoom(agent, room).admission = door.promise
        ctx.get('commands').execute(agent, line, [], person.signal).catch(() => {})
    """
    session.js(source, room=room, line=f"/rolehub start scribe --room {room} --prompt {child}")
    wait_until(lambda: child.requests)
    assert states(session) == {child.session: "working"}

    session.js("person.abort(); door.resolve()")
    settle(session)

    wait_until(lambda: states(session) == {child.session: "orphaned"})
    assert members(session, room) == []


def test_the_list_outlives_dsh_and_room(folder, dsh):
    with Dsh(folder, dsh.plan, rows=[ROOM_ROW]) as own:
        session = own.session()
        _, room, _ = joined(session)
        refusal_of(session, f"/rolehub start scribe --room {create_room(session, 'Full', 'full')}")
        settle(session)
        before = session.command("/rolehub sessions")

        own.rows.clear()
        own.restart()

        assert session.command("/rolehub sessions") == before
        assert [*states(session).values()] == ["idle", "orphaned"]
        assert "dsh-agent-team-room" in refusal_of(session, f"/rolehub start scribe --room {room}")
        assert start_role(session, "scribe").requests
