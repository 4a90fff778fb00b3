"""The answers to Claude Code's hook. None approves a call: that stays with Claude Code."""

import json

import msgspec

from obagent.guard.claude_code.session import NO_PLUGIN, SHELLS, Session, Use, digest
from obagent.guard.links import real
from obagent.plan.names import HOST_CHILDREN, MAIN

MARK = "obagent: no call can be judged"  # The hook's command holds these words.
Output = dict[str, object] | None


class Event(Use, frozen=True, kw_only=True):
    hook_event_name: str
    file_path: str = ""  # Of settings that have changed.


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
    call, rewritten = session.call_of(event), session.memory.rewritten
    decision = session.guard.decide(call)
    # An administrator's hook runs again once the plugin has changed a call's arguments.
    if event.tool_use_id not in rewritten or decision.verdict == "deny":
        session.guard.log(call, decision)
    if event.tool_name in SHELLS and decision.verdict != "deny" and session.is_prefixed:
        line = str(event.tool_input.get("command"))
        session.memory.commands.setdefault(digest(line), []).append(call.caller)
    if session.asker.is_managed and event.tool_name in ("Agent", "Grep"):
        rewritten ^= {event.tool_use_id}
    return (
        None if decision.verdict == "allow" else refusal(event, decision.reason, decision.verdict)
    )


def _before_a_turn(session: Session, event: Event) -> Output:
    """Without the plugin the rules still hold, but nothing sees which model is asked."""
    if session.has_plugin:
        return None
    if session.offer.allows_model(MAIN, "").verdict == "deny":
        return refusal(event, f"`session.models` can't hold, as {NO_PLUGIN}")
    return {"systemMessage": f"No subagent, skill or search can run, as {NO_PLUGIN}"}


def _at_a_start(session: Session, event: Event) -> Output:
    """An entry's child has its segments in its own system prompt."""
    if event.agent_id:
        session.memory.children[event.agent_id] = event.agent_type or ""
    if (agent := session.user_of(event)) not in (MAIN, HOST_CHILDREN):
        return None
    context = session.offer.prompt(agent, session.variables())
    return _output(event, additionalContext=context) if context else None


def _after_a_change(session: Session, event: Event) -> Output:
    """Keep a running session from settings that end the hook, as a program may have written."""
    ours = real(event.file_path) == real(f"{session.guard.home}/settings.json")
    try:
        with open(event.file_path, "rb") as file:
            settings = json.load(file)
        is_off = settings.get("disableAllHooks")
        is_gone = MARK not in str(settings.get("hooks", {}).get("PreToolUse"))
    except (OSError, ValueError, AttributeError):
        is_off, is_gone = False, True
    if is_off or (is_gone and ours and not session.asker.is_managed):
        return refusal(event, "this change would switch the hook off, so it needs a restart.")
    return None


def _output(event: Event, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


ANSWERS = {
    "PreToolUse": _before_a_call,
    "UserPromptSubmit": _before_a_turn,
    "ConfigChange": _after_a_change,
    "SessionStart": _at_a_start,
    "SubagentStart": _at_a_start,
}
