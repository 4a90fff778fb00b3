"""Says in a policy's words which tools an agent had: never more, and less where rules demand."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Position
from obagent.edits.importers.draft import Agent, Draft, Request, Rule, Setting, every
from obagent.edits.importers.tool_names import DELEGATING, shortened
from obagent.passes.grants import Grants
from obagent.passes.toolbox import Toolbox, likely_capability
from obagent.plan.names import POWER_OF, covered
from obagent.policy.model import Entry

_ONLY_DSH = ("git_read", "run_code", "terminal_*")  # No agent file had these to lose.


def mcp_tools(agents: Iterable[Agent]) -> dict[str, Position]:
    """The MCP tools that these agents name, to have them or not."""
    return {
        tool: request.at
        for request in filter(None, (agent.request for agent in agents))
        for tool in (*(request.allowed or ()), *request.denied)
        if _is_mcp_tool(tool)
    }


def _is_mcp_tool(name: str) -> bool:
    return name.startswith("mcp__") and not name.endswith("*")


def bindings(agents: Iterable[Agent], grants: Grants) -> Iterator[Setting]:
    """Bind each new MCP tool by itself, so that a later import never widens an entry."""
    if grants.policy.allowlists.capabilities is not None:
        return  # A new capability would not be on that list.
    bound = set[str]().union(*grants.toolbox.bindings.values())
    for agent in agents:
        if (request := agent.request) and request.allowed:
            for tool in sorted(request.allowed - request.denies(request.allowed) - bound):
                if _is_mcp_tool(tool):
                    bound.add(tool)
                    name = re.sub("[^a-z0-9_.-]", "_", tool.lower().replace("__", "."))
                    yield Setting(("capabilities", name), [tool], request.at)


def power_keys(
    name: str, request: Request, grants: Grants, draft: Draft, targets: Sequence[str]
) -> dict[str, Any]:
    known = grants.toolbox.powers.keys()
    denied, grants = request.denies(known), grants.of(name)
    if request.allowed is None:
        unmatched = sorted(pattern for pattern in request.denied if not covered([pattern], known))
        unmatched += request.guarded
        if not unmatched:
            extra = covered(_ONLY_DSH, known)
            ungiven = (denied - grants.request(Entry(permission="full")).tools) | {*DELEGATING}
            ungiven -= {tool for tool in denied if _is_mcp_tool(tool)}
            _note_obstacles(
                grants.tools_of(grants.toolbox.bindings) - denied - extra, request, grants, draft
            )
            return {"permission": "full"} | _denying(
                shortened(request.denied - ungiven, known - denied)
            )
        # `full` would take in such a tool as soon as it is bound.
        message = f"`denyTools` can't name {every(unmatched, 'or')} yet, so the agent is not `full`"
        draft.lose(request.at, message, "it gets each capability by name, but no skills or to-dos")
        wanted = {*grants.tools_of(grants.toolbox.bindings)} - denied
        if {*targets} != {"dsh"}:  # No other host could run an entry that asks for it.
            wanted.discard("git_read")
    else:
        wanted = covered(request.allowed, known) - denied
        _note_ungivable(request, wanted, grants, draft)
    _note_obstacles(wanted, request, grants, draft)
    tools = wanted & grants.full
    if request.shared_list and tools and tools <= grants.readonly:
        return {"permission": "readonly"} | _denying(grants.readonly - tools)
    capabilities = sorted({_narrowest_capability(tool, grants.toolbox) for tool in tools} - {""})
    surplus = grants.tools_of(capabilities) - tools
    return {"capabilities": capabilities} | _denying(shortened(surplus, tools))


def fit_rules(id: str, request: Request, keys: dict[str, Any], grants: Grants) -> list[Rule]:
    """Put a list of all that the agent may do under `only`. Return the rules that need a gate."""
    if not request.rules:
        return []
    tools = grants.tools_of(
        keys.get("capabilities", grants.toolbox.bindings), keys.get("denyTools", ())
    )
    powers = set[str]().union(*(grants.toolbox.powers[tool] for tool in tools))
    rules = []
    for rule in request.rules:
        wanted = {POWER_OF[rule.kind], *[POWER_OF["write"]] * (rule.kind == "read")}
        if powers.isdisjoint(wanted):
            continue
        # `only` would confine a shell, which its source did not do.
        fits = rule.kind == "run" or (
            POWER_OF["run"] not in powers and POWER_OF[rule.kind] in powers
        )
        if fits and rule.patterns == ("*",) and rule.kind not in keys.get("only", ()):
            keys.setdefault("only", {})[rule.kind] = [*dict.fromkeys(rule.except_)]
        else:
            rules.append(replace(rule, applies_to=(id,)))
    return rules


def cap_agents(cap: Sequence[str], grants: Grants, draft: Draft) -> None:
    """Leave each agent only the tools that these capabilities give."""
    toolbox = grants.toolbox
    named = {setting.path[1]: setting.value for setting in bindings(draft.agents, grants)}
    for name in cap:
        if name not in toolbox.bindings and name not in named:
            message = f"`{name}` in `--max-capabilities` is not a known capability"
            help = likely_capability(name, toolbox)
            raise BrokenEnvironment(
                Diagnostic(code="unknown-capability", message=message, help=help)
            )
    tools = frozenset(grants.tools_of(cap)).union(*(named.get(name, ()) for name in cap))
    switched = [setting.at for setting in draft.settings if setting.path == ("session", "enabled")]
    if switched and not any(agent.overrides and agent.name == "general" for agent in draft.agents):
        draft.agents.append(
            Agent("general", switched[0], {}, Request(switched[0], None), overrides=True)
        )
    for agent in draft.agents:
        if agent.role:
            agent.keys["denyTools"] = sorted(shortened(grants.full - tools, tools))
        elif request := agent.request:
            left = tools if request.allowed is None else covered(request.allowed, tools)
            agent.request = replace(request, allowed=frozenset(left))


def _denying(tools: Set[str]) -> dict[str, Any]:
    return {"denyTools": sorted(tools)} if tools else {}


def _narrowest_capability(tool: str, toolbox: Toolbox) -> str:
    binding = (name for name in toolbox.powers[tool] if tool in toolbox.bindings[name])
    return min(binding, key=lambda name: (len(toolbox.bindings[name]), name), default="")


def _note_ungivable(request: Request, wanted: Set[str], grants: Grants, draft: Draft) -> None:
    asked = request.allowed or frozenset()
    unknown = {name for name in asked if not covered([name], grants.toolbox.powers.keys())}
    unbound = {tool for tool in wanted if not grants.toolbox.powers[tool]}
    if lost := sorted((unknown - request.denies(unknown) | unbound) - grants.delegating):
        help = "list each tool under `host.tools`, bind it under `capabilities`, and ask for that"
        draft.lose(request.at, f"no capability gives {every(lost, 'or')}", help)


def _note_obstacles(wanted: Set[str], request: Request, grants: Grants, draft: Draft) -> None:
    if closed := sorted(wanted - grants.surviving - grants.delegating):
        rules = (obstacle.rule for tool in closed if (obstacle := grants.obstacle(tool)))
        message = (
            f"the agent does not get {every(closed, 'or')}: the policy lets no child have that"
        )
        draft.lose(request.at, message, "", *dict.fromkeys(rules))
