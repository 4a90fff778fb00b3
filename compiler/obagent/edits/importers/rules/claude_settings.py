"""Claude Code's settings.json."""

import os
from pathlib import Path

from msgspec.structs import replace

from obagent.edits.importers.draft import CLAUDE_CODE, Draft, Rule
from obagent.edits.importers.rules import claude
from obagent.edits.importers.rules.shapes import section, texts
from obagent.edits.importers.rules.wildcards import Untranslatable, checked
from obagent.edits.importers.tool_lists import parse_rule
from obagent.edits.importers.tool_names import withheld
from obagent.plan.model import Verb
from obagent.source.node import Node

_STAYS = "it still holds in Claude Code, but on no other host"
_APPROVING = ("allow", "additionalDirectories")
_MODES = ("defaultMode", "disableAutoMode", "disableBypassPermissionsMode")
_RESTRICTIONS = {
    ("agent",): "",
    ("availableModels",): "list them under `allowlists.models` and `session.models`",
    ("hooks", "PreToolUse"): "",
    ("sandbox", "filesystem", "allowRead"): "list it under the gate's `except`",
    ("sandbox", "network", "allowedDomains"): 'write a gate with `fetch: ["*"]` and `except`',
}
_SANDBOX_LISTS: dict[tuple[str, str], Verb] = {
    ("filesystem", "denyRead"): "read",
    ("filesystem", "denyWrite"): "write",
    ("network", "deniedDomains"): "fetch",
}


def read_claude_settings(root: Node, path: Path, draft: Draft) -> None:
    permissions, sandbox = section(root, "permissions"), section(root, "sandbox")
    sandboxed = "enabled" in sandbox and sandbox["enabled"].data is True
    anchor, before = _anchor(path), len(draft.rules)
    for key, node in permissions.items():
        if key in ("deny", "ask"):
            for item in texts(node):
                if rule := _rule(item, anchor, draft):
                    action = "ask" if key == "ask" else "deny"
                    draft.add(replace(rule, action=action, sandbox=sandboxed), CLAUDE_CODE)
        elif key in _APPROVING:
            draft.approving[CLAUDE_CODE] += len(texts(node))
        elif key not in _MODES:
            message = f"Claude Code reads no `permissions.{key}`, so it is left out"
            draft.lose(node.key_at, message, "did you mean `deny`, `ask` or `allow`?")
        elif node.data in ("plan", "dontAsk"):
            draft.lose(node.key_at, f"the mode `{node.data}` has no counterpart", _STAYS)
    for key, node in root.fields.items():
        if key.lower() in ("permission", "permissions", "deny", "ask") and key != "permissions":
            message = f"Claude Code reads no `{key}` here, so it is left out"
            draft.lose(node.key_at, message, "rules go under `permissions.deny` and `.ask`")
    for keys, help in _RESTRICTIONS.items():
        if (found := root.find(*keys)) and found.data:
            draft.lose(found.key_at, f"`{'.'.join(keys)}` has no counterpart", help or _STAYS)
    if sandboxed:
        _read_sandbox(root, anchor, draft)
        if any(rule.kind not in ("run", "tools") for rule in draft.rules[before:]):
            draft.notes.append(
                "Gates on files and sites are sandboxed, as Claude Code's sandbox was on. The two "
                "can't nest, so there no agent has a shell until you switch Claude Code's off, or "
                "write `sandbox: false` on those gates."
            )


def _anchor(path: Path) -> str:
    """In the user's own settings, `/x` is beside the file. In a project's it is at the top."""
    mine = os.path.realpath(path.absolute().parent) == os.path.realpath(Path.home() / ".claude")
    return "~/.claude/" if mine else "./"


def _rule(node: Node, anchor: str, draft: Draft) -> Rule | None:
    try:
        if not (item := parse_rule(node.data)):
            raise Untranslatable("it is not `Tool` or `Tool(argument)`")
        if item.argument == "domain:*":
            item = replace(item, argument=None)
        if rule := claude.closing(item, node.at, anchor):
            return rule
        if item.name == "*":
            return Rule("tools", ("*",), node.at)
        if not (tools := withheld(item.name)):
            raise Untranslatable("a policy has no such tool")
        if item.name == "Read" or node.data == "Edit(*)":  # Then no file can be written either.
            tools |= {"edit", "write"}
        return Rule("tools", (*sorted(tools),), node.at)
    except Untranslatable as why:
        draft.lose_rule(node.at, node.data, why, _STAYS)
        return None


def _read_sandbox(root: Node, anchor: str, draft: Draft) -> None:
    for keys, verb in _SANDBOX_LISTS.items():
        for node in texts(found) if (found := root.find("sandbox", *keys)) else ():
            pattern = node.data
            if verb != "fetch":  # Here a leading `/` is the top of the disk.
                pattern = pattern.removesuffix("**").removeprefix("./")
                if pattern.startswith("/"):
                    pattern = "//" + pattern.lstrip("/")
                elif not pattern.startswith("~/"):
                    pattern = anchor + pattern * (pattern != ".")
            try:
                patterns = checked(verb, pattern, opening=False)
                draft.add(Rule(verb, patterns, node.at, sandbox=True), CLAUDE_CODE)
            except Untranslatable as why:
                draft.lose_rule(node.at, node.data, why, _STAYS)
