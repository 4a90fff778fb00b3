"""The lines that give a child a tool, or keep it from one."""

from collections.abc import Iterator

from obagent.passes.kinds import delegation_tools
from obagent.passes.toolbox import items_at
from obagent.plan.names import (
    HOST_CHILDREN,
    MODEL_MADE,
    REPLY_TOOL,
)
from obagent.plan.role import Role
from obagent.review.diff.change import MOST_LISTED, named, quoted
from obagent.review.explain.steps import Step, Trace


def through(trace: Trace, tool: str, way: str, child: str) -> Step:
    """Say that the main agent reaches the tool by calling `way`, which sets `child` to work."""
    if child == HOST_CHILDREN:
        openers = trace.openers.get(way)
        at = trace.policy.key_at("entries", openers[0]) if openers else None
    elif child == MODEL_MADE:
        at = trace.policy.at("authoring", "capabilities")
    else:
        at = next(_request(trace, child, tool)).at
    return Step("opens", f"{quoted(way)} hands work to {trace.named([child])}, with this tool", at)


def of_child(trace: Trace, id: str, tool: str) -> Iterator[Step]:
    if id not in trace.plan.entries:
        yield trace.left_out(id)
    if tool == REPLY_TOOL:
        yield from _reply(trace, id)
    elif tool not in trace.toolbox.powers and tool not in trace.openers:
        yield Step("closes", "a child gets only known tools")
    else:
        yield from _request(trace, id, tool)
        yield from _obstacles(trace, id, tool)
    if at := trace.item(("entries", id, "denyTools"), tool):
        yield Step("closes", "taken out by `denyTools`", at)


def _request(trace: Trace, id: str, tool: str) -> Iterator[Step]:
    policy, path, name = trace.policy, ("entries", id), quoted(id)
    spec, entry = policy.entries[id], trace.plan.entries.get(id)
    givers = {given for given, tools in trace.toolbox.bindings.items() if tool in tools}
    request, permission_at = trace.grants.request(spec), policy.at(*path, "permission")
    if spec.role:
        yield from _role(trace, id, entry.role, tool, givers) if entry and entry.role else ()
    elif request.by == "capabilities":
        if tool in request.tools:
            by = next(i for i in items_at(policy, (*path, "capabilities")) if i.data in givers)
            yield Step("opens", f"{name} asks for {quoted(by.data)}", by.at)
        else:
            message = f"{name} asks for no capability that gives it"
            yield Step("closes", message, policy.at(*path, "capabilities"))
    elif request.by == "full":
        if tool in request.tools:
            yield Step("opens", f"{name} is `full`, which asks for it", permission_at)
        else:
            message = f"{name} is `full`, but that gives only tools that a capability binds"
            yield Step("closes", message, permission_at)
    else:
        yield Step("note", f"{name} is `readonly`", permission_at)
        listed = ("allowlists", "readOnlyTools")
        if tool in request.tools:
            yield Step("opens", "it is one of the read-only tools", trace.item(listed, tool))
        else:
            yield Step("closes", "it is not one of the read-only tools", policy.at(*listed))


def _role(trace: Trace, id: str, role: Role, tool: str, givers: set[str]) -> Iterator[Step]:
    at, approve = trace.policy.at("entries", id, "role"), ("entries", id, "approve")
    if granted := sorted(givers.intersection(role.granted)):
        approved = trace.item(approve, granted[0])
        message = f"the role asks for {quoted(granted[0])}"
        yield Step("opens", message + ", which is approved" * bool(approved), approved or at)
    elif tool == "skill" and role.skills:
        yield Step("opens", "the role has skills of its own", at)
    elif optional := sorted(givers.intersection(role.not_granted)):
        message = f"{quoted(optional[0])} is optional for the role, and not under `approve`"
        yield Step("closes", message, trace.policy.at(*approve))
    elif denied := sorted(trace.toolbox.powers.get(tool, frozenset()).intersection(role.denied)):
        yield Step("closes", f"the role itself rules out {named(denied)}", at)
    else:
        yield Step("closes", "the role is granted nothing that gives it", at)


def _obstacles(trace: Trace, id: str, tool: str) -> Iterator[Step]:
    delegates = "it starts or controls other agents, and a child never delegates"
    if tool not in trace.toolbox.powers:
        yield Step("closes", delegates)
    for obstacle in trace.grants.of(id).obstacles(tool) if tool in trace.toolbox.powers else ():
        if obstacle.kind == "power":
            beyond, outside = named(obstacle.powers, MOST_LISTED), trace.grants.allowlist.name
            message = f"it has the power of {beyond}, outside {outside}"
            yield Step("closes", message, obstacle.rule.at)
        elif obstacle.kind == "delegates":
            yield Step("closes", delegates)
    yield from trace.gates_on(tool, id)


def _reply(trace: Trace, id: str) -> Iterator[Step]:
    policy, name = trace.policy, quoted(id)
    at = policy.at("entries", id, "modes")
    if "continuable" in delegation_tools(id, policy.entries[id]):
        yield Step("opens", f"{name} is continuable, so it may message its parent", at)
    else:
        yield Step("closes", f"{name} is not continuable", at)
    if not policy.session.child_reply_to_parent:
        at = policy.at("session", "childReplyToParent")
        yield Step("closes", "children may not message their parent", at)
    yield from trace.gates_on(REPLY_TOOL, id, ignoring="select")
