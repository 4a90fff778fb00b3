"""Which tools an agent's own hooks stand guard over. No host runs them for an entry."""

import re
from typing import Any

from obagent.edits.importers.tool_names import withheld, withheld_by

_NAMES = re.compile(r"\^?\(?(?:\?:)?([\w-]+(?:[|, ]+[\w-]+)*)\)?\$?|(\w+)\(\w.*\)")


def matchers(hooks: Any) -> list[str]:
    """An empty matcher matches every tool, and so does what is not understood."""
    before = hooks.get("PreToolUse", []) if isinstance(hooks, dict) else None
    each = before if isinstance(before, list) else [None]
    return [str(hook.get("matcher") or "") if isinstance(hook, dict) else "" for hook in each]


def guarded(matcher: str) -> tuple[set[str], list[str]] | None:
    """Return the tools, and expressions for MCP tools' names. None is every tool."""
    tools: set[str] = set()
    expressions = [matcher]
    if plain := _NAMES.fullmatch(matcher):
        found = {name: withheld(name) for name in re.split("[|, ]+", plain[1] or plain[2])}
        tools = tools.union(*filter(None, found.values()))
        expressions = [name for name in found if found[name] is None]
    if not all(map(_is_simple, expressions)):
        return None
    for expression in expressions:  # Claude Code looks for it anywhere in a name.
        tools.update(*(t for name, t in withheld_by().items() if re.search(expression, name)))
    return tools, expressions


def _is_simple(expression: str) -> bool:
    """It matches some names but not all, and takes no time to."""
    repeats = len(re.findall(r"[*+?{]", expression))
    if len(expression) > 200 or repeats > 3 or re.search(r"\)[*+{]|\[\[", expression):
        return False
    try:
        return not re.search(expression, "")
    except (re.error, OverflowError):
        return False
