"""The answers to Claude Code's hook. None approves a call: that stays with Claude Code."""

import json

import msgspec

from obagent.guard.claude_code.session import NO_PLUGIN, Session, Use
from obagent.plan.names import HOST_CHILDREN, MAIN

Output = dict[str, object] | None


class Event(Use, frozen=True, kw_only=True):
    hook_event_name: str


def read(payload: bytes) -> Event:
    # A model can write half a surrogate pair, which only this parser takes.
    return msgspec.convert(json.loads(payload), Event)


def answer(session: Session, event: Event) -> Output:
    return ANSWERS[event.hook_event_name](session, event)


def refusal(event: Event, reason: str, verdict: str = "deny") -> Output:
    reason = f"obagent: {reason}".encode(errors="replace").decode()
    if event.hook_event_name != "PreToolUse":
        return {"decision": "block", "reason": reason}
    return _output(event, permissionDecision=verdict, permissionDecisionReason=reason)


def _before_a_call(session: Session, event: Event) -> Output:
    decision = session.judge(event)
    return (
        None if decision.verdict == "allow" else refusal(event, decision.reason, decision.verdict)
    )


def _before_a_turn(session: Session, event: Event) -> Output:
    """Without the plugin the rules still hold, but nothing sees which model is asked."""
    if session.has_plugin:
        return None
    if session.offer.allows_model(MAIN, "").verdict == "deny":
        return refusal(event, f"`session.models` can't hold, as {NO_PLUGIN}")
    context = session.offer.prompt(MAIN, session.variables())
    warning = f"No subagent, skill or search can run: {NO_PLUGIN}"
    return {"systemMessage": warning, **_output(event, additionalContext=context)}


def _before_a_child(session: Session, event: Event) -> Output:
    """An entry's child has its segments in its own system prompt."""
    if session.user_of(event) != HOST_CHILDREN:
        return None
    context = session.offer.prompt(HOST_CHILDREN, session.variables())
    return _output(event, additionalContext=context) if context else None


def _output(event: Event, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


ANSWERS = {
    "PreToolUse": _before_a_call,
    "UserPromptSubmit": _before_a_turn,
    "SubagentStart": _before_a_child,
}
