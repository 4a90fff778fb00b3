"""What is left of a plan on one host. What the host can't keep gets tighter, never looser."""

from collections.abc import Iterator, Set

from msgspec import Struct
from msgspec.structs import replace

from obagent.judge.agents import binds
from obagent.plan.host import Host
from obagent.plan.model import Child, Entry, Gate, Limits, Model, Plan, Rule
from obagent.plan.names import AUTHORING_TOOLS, FETCH_TOOLS, HOST_CHILDREN, matches
from obagent.plan.record import Names


class Hosted(Struct, frozen=True):
    plan: Plan  # Without the tools that the host lacks, or the entries that it can't run.
    unavailable: dict[str, str]  # Why, for each of those entries.
    unasked: Names  # The gates that deny there, since nobody can be asked.
    unfetched: Names  # The keys of the site rules that close the fetch tool there.


def on_host(plan: Plan, host: Host) -> Hosted:
    tools = _tools_of(plan, host)
    fitted = {id: _fitted(plan, entry, host, tools) for id, entry in plan.entries.items()}
    kept = {id: entry for id, entry in fitted.items() if not isinstance(entry, str)}
    asks = "ask" in host.features
    gates = {
        n: g if asks or g.action != "ask" else replace(g, action="deny")
        for n, g in plan.deny.items()
    }
    rules = {n: r if asks else replace(r, action="deny") for n, r in plan.rules.items()}
    fetch_gates = {} if "fetch-sites" in host.features else dict(_fetch_gates(plan))

    def left(agent: str, own: Names) -> Names:
        closed = any(binds(gate.applies_to, agent) for gate in fetch_gates.values())
        return tuple(t for t in own if t in tools and not (closed and t in FETCH_TOOLS))

    entries = {
        id: replace(
            entry,
            also_selects=tuple(other for other in entry.also_selects if other in kept),
            child=entry.child and replace(entry.child, tools=left(id, entry.child.tools)),
        )
        for id, entry in kept.items()
    }
    presets = {n: tuple(id for id in ids if id in kept) for n, ids in plan.session.presets.items()}
    fitting = replace(
        plan,
        deny=gates | {key.removeprefix("gates."): gate for key, gate in fetch_gates.items()},
        rules=rules,
        entries=entries,
        powers={tool: powers for tool, powers in plan.powers.items() if tool in tools},
        session=replace(plan.session, presets=presets),
        host_children=replace(
            plan.host_children, tools=left(HOST_CHILDREN, plan.host_children.tools)
        ),
        authoring=replace(
            plan.authoring, enabled=plan.authoring.enabled and "authoring" in host.features
        ),
    )
    every: dict[str, Gate | Rule] = {**plan.deny, **plan.rules}
    asking = (name for name, gate in every.items() if gate.action == "ask")
    return Hosted(
        fitting,
        {id: why for id, why in fitted.items() if isinstance(why, str)},
        () if asks else tuple(asking),
        tuple(fetch_gates),
    )


def _tools_of(plan: Plan, host: Host) -> Set[str]:
    """Return the plan's names for the tools that the host can have."""
    if not host.aliases:
        return plan.powers.keys()
    servers = {tool for tool in plan.powers if tool.startswith("mcp__")}
    tools = servers.union(host.tools, *host.aliases.values())
    return tools if "authoring" in host.features else tools - AUTHORING_TOOLS


def _fetch_gates(plan: Plan) -> Iterator[tuple[str, Gate]]:
    """A fetch tool that can't be held to sites is closed to whoever a site rule binds."""
    bound = {f"gates.{name}": rule.applies_to for name, rule in plan.rules.items() if rule.fetch}
    for id, entry in plan.entries.items():
        child = entry.child
        if (
            child
            and child.only
            and child.only.fetch is not None
            and {*child.tools} & {*FETCH_TOOLS}
        ):
            bound[f"entries.{id}.only.fetch"] = (id,)
    message = "This host can't hold that tool to a list of sites."
    for key, whom in bound.items():
        yield key, Gate(action="deny", applies_to=whom, tools=(*FETCH_TOOLS,), message=message)


def _serves(host: Host, model: Model) -> bool:
    effort = not (model.reasoning_effort and host.efforts) or model.reasoning_effort in host.efforts
    return effort and matches(model.route, host.models) and not matches(model.route, host.unserved)


def _fitted(plan: Plan, entry: Entry, host: Host, tools: Set[str]) -> Entry | str:
    """Return the entry as the host runs it, or why it can't."""
    child = entry.child
    wanted = child.tools if child else entry.opens
    present = tools & {*wanted}
    for capability in child.requires if child else ():
        if present.isdisjoint(plan.bindings.get(capability, ())):
            return f"it has no tool for `{capability}`"
    if wanted and not present:
        return "it has none of the entry's tools"
    if child is None:
        return replace(entry, opens=tuple(tool for tool in entry.opens if tool in present))
    for feature, what in _needs(entry, child):
        if feature not in host.features:
            return f"it has no {what}"
    models = [
        each for each in (child.model, *child.fallbacks) if each is None or _serves(host, each)
    ]
    if not models:
        return "it serves none of the entry's models"
    replies = child.replies and "replies" in host.features
    return replace(entry, child=replace(child, model=models[0], fallbacks=(), replies=replies))


def _needs(entry: Entry, child: Child) -> Iterator[tuple[str, str]]:
    limits = child.limits or Limits()
    for needed, feature, what in (
        (child.context == "fork", "fork", "`context: fork`"),
        ("one-shot" not in child.modes, "continuable", "continuable children"),
        (not entry.opens, "role-picker", "way for a person to start a role"),
        (entry.role and entry.role.skills, "role-skills", "place for a role's own skills"),
        (limits.max_turns, "max-turns", "way to keep `maxTurns`"),
        (limits.timeout_seconds, "timeout", "way to keep `timeoutSeconds`"),
        (limits.max_tokens, "max-tokens", "way to keep `maxTokens`"),
        (limits.max_output_bytes, "max-output-bytes", "way to keep `maxOutputBytes`"),
    ):
        if needed:
            yield feature, what
