"""One of Claude Code's rules, such as `Bash(git push:*)` or `Read(/secrets/**)`."""

import re

from obagent.diagnostics import Position
from obagent.edits.importers.draft import Rule
from obagent.edits.importers.rules.wildcards import (
    Untranslatable,
    checked,
    closing_command,
    opening_command,
)
from obagent.edits.importers.tool_lists import Item
from obagent.plan.model import Verb
from obagent.plan.names import delegation_tool, id_of
from obagent.plan.record import Names

_VERBS: dict[str, Verb] = {
    **dict.fromkeys(("read", "glob", "grep", "ls"), "read"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "write"),
    **dict.fromkeys(("bash", "powershell", "monitor"), "run"),
    "webfetch": "fetch",
}
_OWN_AGENTS = ("claude", "explore", "general-purpose", "plan", "statusline-setup")


def closing(item: Item, at: Position, anchor: str = "./") -> Rule | None:
    """Return None for a whole tool. `anchor` is what a path's leading `/` stands for."""
    name, argument = item.name.lower(), item.argument
    if argument is None:
        return Rule("write", ("*.ipynb",), at) if name == "notebookedit" else None
    if name in ("agent", "task") and re.fullmatch(r"[\w -]+\*?", argument):
        if argument.lower() in _OWN_AGENTS:
            return Rule("tools", ("subagent", "subagent_fork"), at)
        tool = delegation_tool(id_of(argument), "one-shot")
        return Rule("tools", (tool + "*" * argument.endswith("*"),), at)
    verb, text = _verb(item)
    if verb == "run":
        return Rule(verb, closing_command(_ending(text)), at)
    pattern = _site(text) if verb == "fetch" else _path(text, anchor, opening=False)
    return Rule(verb, checked(verb, pattern, opening=False), at)


def opening(item: Item) -> tuple[Verb, Names]:
    verb, text = _verb(item)
    if verb == "run":
        if ":*" in text.removesuffix(":*"):
            raise Untranslatable("`:*` is a wildcard only at the end; write one rule for each")
        return verb, opening_command(_ending(text))
    pattern = _site(text) if verb == "fetch" else _path(text, "./", opening=True)
    return verb, checked(verb, pattern, opening=True)


def _verb(item: Item) -> tuple[Verb, str]:
    verb, text = _VERBS.get(item.name.lower()), (item.argument or "").strip()
    if verb is None:
        raise Untranslatable("a policy has rules on files, commands and sites, not on this")
    if item.apart or not text.removesuffix(":*"):
        raise Untranslatable("what is in its brackets is not a rule's argument")
    return verb, text


def _ending(command: str) -> str:
    return re.sub(r":\*$", " *", command)


def _site(text: str) -> str:
    if not text.startswith("domain:"):
        raise Untranslatable("Claude Code reads only `WebFetch(domain:NAME)`")
    return text.removeprefix("domain:")


def _path(text: str, anchor: str, *, opening: bool) -> str:
    text = re.sub(r"(?:/\*\*)+(?:/\*)?$", "/", text)
    if text.startswith(("//", "~/")):
        return text
    if text.startswith("/"):
        return anchor + text[1:]
    # With or without `./`, one name matches at any depth, as it does in a gate.
    text = text.removeprefix("./")
    if text in ("", "**", "**/"):
        return "./"
    name = text.removeprefix("**/")
    return name if not opening and "/" not in name.rstrip("/") else text
