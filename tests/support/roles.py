"""Roles in the real DSH."""

import re

from support import compiled
from support.dsh import Session
from support.hub import path_hub


def plan_with(body, *roles):
    """Compile a policy's body in the current folder, with these roles in the hub `team`."""
    return compiled(path_hub(*roles) + body)


def quoted(text):
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def settle(session):
    """Wait until the session's children have finished, and it has heard of that."""
    session.js("""
        do await agent.whenIdle()
        while (await ctx.get('subagents').waitForChildren(agent) || agent.status !== 'idle')
        await ctx.get('sessions').flush(agent.session)
    """)


def start_role(session, arguments, *steps, text="", wait=True):
    """Start a role with these steps, after `text`. The script's `notice` is the answer."""
    script = session.dsh.script(*steps)
    result = session.command(f"/rolehub start {arguments} --prompt {quoted(text + script)}")
    assert result["kind"] == "success", result["text"]
    script.notice = result["text"]
    script.id = re.search(r"^Session: (.*)", script.notice, re.MULTILINE)[1]
    if wait:
        settle(session)
    return script


def branch_of(dsh, id):
    source = "return (await ctx.get('sessionController').fork({ sessionId })).sessionId"
    return Session(dsh, dsh.js(source, sessionId=id))


def refusal_of(session, line):
    result = session.command(line)
    assert result["kind"] == "error", result["text"]
    return result["text"]


def states(session):
    """The state of each role that the session has started, by its id."""
    text = session.command("/rolehub sessions")["text"]
    return {id: state for state, id in re.findall(r'": \w+, (\w+).*, session ([\w-]+)', text)}
