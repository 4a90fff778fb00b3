"""The lines that give the main agent a tool, or keep it from one."""

from collections.abc import Iterator

from obagent.plan.names import (
    AUTHORING_TOOLS,
    MAIN,
)
from obagent.review.diff.change import quoted
from obagent.review.explain.steps import Mark, Step, Trace


def of_main(trace: Trace, tool: str) -> Iterator[Step]:
    gates = [*trace.gates_on(tool, MAIN)]
    yield from gates
    holding = trace.grants.gates.closing(MAIN, {tool}).get(tool, ())
    actions = {trace.plan.deny[name].action for name in holding}
    own = tool in AUTHORING_TOOLS or (tool in trace.openers and tool not in trace.plan.powers)
    if "deny" in actions:
        return
    if own and "select" not in actions:
        yield Step("note", "obagent offers it only while a selected entry opens it")
    if own or "select" in actions:
        yield from _selection(trace, tool)
    else:
        closer = "no other gate" if gates else "no gate"
        yield Step("opens", f"{closer} closes it, and `{MAIN}` keeps every such host tool")


def _selection(trace: Trace, tool: str) -> Iterator[Step]:
    policy, session = trace.policy, trace.plan.session
    if tool in AUTHORING_TOOLS and not policy.authoring.enabled:
        yield Step("closes", "authoring is off", policy.at("authoring", "enabled"))
        return
    ids = trace.openers.get(tool, [])
    chains = [[*_opener(trace, id, tool)] for id in ids]
    # One selected entry is enough, and the others then close nothing.
    for chain in [each for each in chains if each[-1].bearing == "opens"] or chains:
        yield from chain
    if not ids:
        yield Step("closes", "no entry opens it")
    elif not trace.plan.entries.keys().isdisjoint(ids):
        state = f"the master switch is {'on' if session.enabled else 'off'} in a new session"
        bearing: Mark = "opens" if session.enabled else "closes"
        yield Step(bearing, state, policy.at("session", "enabled"))
        if session.locked:
            message = "nobody can change the switch or the selection"
            yield Step("note", message, policy.at("session", "locked"))


def _opener(trace: Trace, id: str, tool: str) -> Iterator[Step]:
    policy, path, name = trace.policy, ("entries", id), quoted(id)
    if id not in trace.plan.entries:
        yield trace.left_out(id)
        return
    at = trace.item((*path, "opens"), tool) or policy.key_at(*path)
    yield Step("opens", f"the entry {name} opens it", at)
    if trace.plan.entries[id].selected:
        yield Step("opens", f"{name} is selected in a new session", policy.at(*path, "selected"))
    elif along := trace.selected_with.get(id):
        message = f"{name} is selected along with the continuable {quoted(along)}"
        yield Step("opens", message, policy.at("entries", along, "selected"))
    else:
        message = f"{name} is not selected in a new session"
        yield Step("closes", message, policy.at(*path, "selected"))
