"""Says in a policy's words which tools an agent had: never more, and less where rules demand."""

import re
from collections.abc import Iterable, Iterator, Set
from typing import Any

from obagent.diagnostics import Position
from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Agent, Draft, Request, Setting
from obagent.passes.grants import Grants
from obagent.passes.toolbox import Toolbox
from obagent.plan.names import covered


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
            for tool in sorted(request.allowed - covered(request.denied, request.allowed) - bound):
                if _is_mcp_tool(tool):
                    bound.add(tool)
                    name = re.sub("[^a-z0-9_.-]", "_", tool.lower().replace("__", "."))
                    yield Setting(("capabilities", name), [tool], request.at)


def power_keys(name: str, request: Request, grants: Grants, draft: Draft) -> dict[str, Any]:
    known = grants.toolbox.powers.keys()
    denied = covered(request.denied, known)
    if request.allowed is None:
        unmatched = sorted(pattern for pattern in request.denied if not covered([pattern], known))
        if not unmatched:
            _note_obstacles(
                name, grants.tools_of(grants.toolbox.bindings) - denied, request, grants, draft
            )
            return {"permission": "full"} | _denying(_shortened(request.denied, known - denied))
        # `full` would take in such a tool as soon as it is bound.
        message = f"`denyTools` can't name {listed(unmatched, 'or')} yet, so `{name}` is not `full`"
        draft.lose(request.at, message, "it gets each capability by name, but no skills or to-dos")
        wanted = {*grants.tools_of(grants.toolbox.bindings)} - denied
    else:
        wanted = covered(request.allowed, known) - denied
        _note_ungivable(request, wanted, grants, draft)
    _note_obstacles(name, wanted, request, grants, draft)
    tools = wanted & grants.full
    if request.shared_list and tools and tools <= grants.readonly:
        return {"permission": "readonly"} | _denying(grants.readonly - tools)
    capabilities = sorted({_narrowest_capability(tool, grants.toolbox) for tool in tools} - {""})
    surplus = grants.tools_of(capabilities) - tools
    return {"capabilities": capabilities} | _denying(_shortened(surplus, tools))


def _denying(tools: Set[str]) -> dict[str, Any]:
    return {"denyTools": sorted(tools)} if tools else {}


def _shortened(tools: Set[str], kept: Set[str]) -> set[str]:
    """Write a family of DSH's tools as one prefix."""
    short = {*tools}
    for prefix in ("job_*", "terminal_*"):
        if not covered([prefix], kept) and (family := covered([prefix], tools)):
            short = short - family | {prefix}
    return short


def _narrowest_capability(tool: str, toolbox: Toolbox) -> str:
    binding = (name for name in toolbox.powers[tool] if tool in toolbox.bindings[name])
    return min(binding, key=lambda name: (len(toolbox.bindings[name]), name), default="")


def _note_ungivable(request: Request, wanted: Set[str], grants: Grants, draft: Draft) -> None:
    asked = request.allowed or frozenset()
    unknown = {name for name in asked if not covered([name], grants.toolbox.powers.keys())}
    unbound = {tool for tool in wanted if not grants.toolbox.powers[tool]}
    if lost := sorted(unknown - covered(request.denied, unknown) | unbound):
        help = "list each tool under `host.tools`, bind it under `capabilities`, and ask for that"
        draft.lose(request.at, f"no capability gives {listed(lost, 'or')}", help)


def _note_obstacles(
    name: str, wanted: Set[str], request: Request, grants: Grants, draft: Draft
) -> None:
    if closed := sorted(wanted - grants.surviving):
        rules = (obstacle.rule for tool in closed if (obstacle := grants.obstacle(tool)))
        message = (
            f"`{name}` does not get {listed(closed, 'or')}: the policy lets no child have that"
        )
        draft.lose(request.at, message, "", *dict.fromkeys(rules))
