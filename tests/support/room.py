"""A stand-in for Agent Team Room: `Dsh(..., rows=[ROOM_ROW])`. room.mjs describes its faults."""

from pathlib import Path

ROOM_ROW = {"insert": [{"id": "test-room", "name": str(Path(__file__).with_suffix(".mjs"))}]}


def ask_room(session, method, *values):
    """Call the service as a person's command would, outside any tool call."""
    source = "return ctx.get('rooms')[method](agent, ...values, new AbortController().signal)"
    return session.js(source, method=method, values=values)


def create_room(session, name, fault=None):
    return ask_room(session, "createRoom", {"name": name, "fault": fault})["id"]


def members(session, room):
    return ask_room(session, "getRoom", room)["members"]
