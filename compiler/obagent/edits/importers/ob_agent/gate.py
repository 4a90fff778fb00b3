"""dsh-ob-agent's gate, as changes to the `agents` gate and one more beside it."""

import re
from collections.abc import Iterable, Set

from obagent.diagnostics import Position, refusal
from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Draft, tool_names
from obagent.edits.importers.ob_agent.table import FACTORY, Row
from obagent.edits.importers.old_settings import Section
from obagent.plan.model import Gate
from obagent.plan.names import matches
from obagent.policy.builtin import built_in

_AGENTS = built_in("defaults").data["gates"]["agents"]["tools"]
_PLAIN = re.compile(r"\^((?:[\w-]|\\[._-])*)(\.\*\$?|\$)?", re.ASCII)
_ENDLESS = re.compile(r"[*+?|}][^(]*\)[*+{]")  # A repeat inside a repeat can take years.


def read_gate(gate: Section, rows: Iterable[Row], known: Set[str], read_only: Set[str]) -> Gate:
    """Add the settings to the draft. Return all that will be gated, as one gate."""
    draft, factory = gate.draft, FACTORY["gate"]
    gate.only("enabled", "prefixes", "tools", "allow", "reprovide")
    if not gate.get("enabled", True):
        draft.set("gates.agents", {"disabled": True}, gate.place("enabled"))
        return Gate(action="select", applies_to="all", tools=())
    rows = [*rows]
    free = [*gate.names("allow"), *(tool for row in rows if not row.managed for tool in row.tools)]
    closed = tool_names(gate.names("tools", factory["tools"]))
    named = {*known, *closed, *read_only}
    named.update(tool for row in rows for tool in (*row.tools, *(row.own_tools or ())))
    for regex in gate.names("prefixes", factory["prefixes"]):
        closed += _translated(regex, named, gate.place("prefixes"), draft)
    if not matches("subagent*", closed):
        help = "list those that should be open under `gates.agents.except`"
        draft.lose(gate.place("prefixes"), "the tools named `subagent…` stay gated", help)
    if (listed_tools := gate.fields.get("tools")) and _is_all_text(listed_tools.data):
        free += (tool for tool in factory["tools"] if not matches(tool, closed))

    free = sorted({*tool_names(free)})
    if exempt := [tool for tool in free if matches(tool, _AGENTS)]:
        unknown = {} if known >= {*exempt} else {"ifPresent": True}
        draft.set("gates.agents", {"except": exempt, **unknown}, gate.place("allow"))
    if more := sorted({name for name in closed if not matches(name, _AGENTS)} - {*free}):
        rule = {"action": "select", "tools": more, "ifPresent": True}
        exempt = [tool for tool in free if matches(tool, more)]
        draft.set("gates.imported", rule | ({"except": exempt} if exempt else {}), gate.at)
    return Gate(action="select", applies_to="all", tools=(*_AGENTS, *more), except_=(*free,))


def _is_all_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _translated(regex: str, known: Set[str], at: Position, draft: Draft) -> list[str]:
    if (plain := _PLAIN.fullmatch(regex)) and (plain[1] or plain[2] != "$"):
        return [plain[1].replace("\\", "") + ("" if plain[2] == "$" else "*")]
    if len(regex) > 200 or _ENDLESS.search(regex):
        message = f"the pattern `{regex[:60]}` is too involved to say which tools it gates"
        help = "replace it by prefixes such as `^mcp__github`, and import again"
        raise refusal("limit-exceeded", message, at, help)
    try:
        pattern = re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", regex))  # JavaScript's named groups.
    except (re.error, OverflowError):
        help = "add what it should close to a gate's `tools`"
        draft.lose(at, f"`{regex}` is no valid pattern, so it gates nothing", help)
        return []
    tools = sorted(filter(pattern.search, tool_names(known)))
    matched = f"only the known tools that it matches are gated: {listed(tools)}"
    message = f"`{regex}` is no plain prefix, " + (
        f"so {matched}" if tools else "and matches no known tool"
    )
    draft.lose(at, message, "add any others to a gate's `tools`, by name or as `prefix*`")
    return tools
