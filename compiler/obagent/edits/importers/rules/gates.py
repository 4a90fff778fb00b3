"""Groups rules into gates, each named for its purpose."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from obagent.diagnostics import Position
from obagent.edits.importers.draft import Closing, Kind, Rule, Setting
from obagent.judge.commands import covers
from obagent.plan.names import covered
from obagent.policy.model import Gate

_COMMANDS = {
    "other_commands": r"\*$",
    "pushing": r"git push",
    "git_remotes": r"git (remote|fetch|pull|clone)",
    "discarding_work": r"git (reset|clean|checkout|restore|switch|stash)",
    "rewriting_history": r"git (rebase|filter-|reflog|update-ref|gc|tag|branch|commit.*amend)",
    "git_commands": r"git\b|env .*GIT_",
    "publishing": r"\S+ (publish|upload|push|login|release)",
    "installing": r"\S+ (install|add|remove|uninstall|update|upgrade)",
    "deleting": r"(rm|rmdir|shred|trash|unlink|truncate|find)\b",
    "system_changes": r"(sudo|su|doas|ch(mod|own|grp)|u?mount|dd|mkfs|p?kill(all)?|shutdown|reboot"
    r"|systemctl|crontab)\b",
    "network_commands": r"(curl|wget|ssh|scp|rsync|nc|ncat|telnet|ftp)\b",
    "infrastructure": r"(kubectl|helm|terraform|pulumi|docker|aws|gcloud|az)\b",
    "databases": r"(psql|mysql|mongo|mongosh|redis-cli|sqlite3|dropdb)\b",
}
_FILES = {
    "other_files": r"\*$|\./$",
    "outside": r"//$",
    "secrets": r"(?i).*(\.env|secret|credential|token|passw|\.(key|pem|p12|pfx|ssh|aws)\b|id_)",
    "lock_files": r"(?i).*[.-]lock\b",
}
_TOOLS = {
    "other_tools": r"\*$",
    "shell": "bash|pwsh|run_code|job_|terminal_|git_read",
    "reading": "read|glob|grep",
    "editing": "edit|write|str_replace",
    "web": "web_",
    "delegating": "subagent|workflow",
    "mcp_tools": "mcp__",
}
_NAMES: dict[Kind, tuple[str, dict[str, str], str]] = {
    "run": ("", _COMMANDS, "commands"),
    "read": ("reading_", _FILES, "files"),
    "write": ("writing_", _FILES, "files"),
    "fetch": ("fetching_", {"other_sites": r"\*$"}, "sites"),
    "tools": ("", _TOOLS, "tools"),
}
_MOST_COMPARED = 200


def gates(rules: Iterable[Rule], existing: Iterable[Gate]) -> Iterator[Setting]:
    """Leave out each pattern that another rule, or a gate of the policy, closes as tightly."""
    single = (replace(rule, patterns=(pattern,)) for rule in rules for pattern in rule.patterns)
    held = _Held(rule for gate in existing if not gate.disabled for rule in _rules_of(gate))
    # The widest first, so that it is the one that is kept.
    order = {rule: at for at, rule in enumerate(single)}
    kept = [rule for rule in sorted(order, key=_width) if held.add(rule)]
    groups: dict[tuple[Any, ...], list[Rule]] = {}
    for rule in sorted(kept, key=order.__getitem__):
        key = _name(rule), rule.except_, rule.applies_to, _is_sandboxed(rule)
        groups.setdefault(key, []).append(rule)
    for (name, *_), group in groups.items():
        yield Setting(("gates", name), _gate(group), group[0].at)


def _name(rule: Rule) -> str:
    verb, purposes, otherwise = _NAMES[rule.kind]
    found = (name for name, regex in purposes.items() if re.match(regex, rule.patterns[0]))
    whom = "".join(rule.applies_to[:1]).replace("-", "_")
    action = "no" if rule.action == "deny" else "ask"
    return f"{whom}{'_' * bool(whom)}{action}_{verb}{next(found, otherwise)}"


def _gate(group: Sequence[Rule]) -> dict[str, Any]:
    rule, patterns = group[0], [each.patterns[0] for each in group]
    gate: dict[str, Any] = {"action": "ask"} if rule.action == "ask" else {}
    gate[rule.kind] = patterns
    if rule.except_:
        gate["except"] = [*rule.except_]
    if rule.applies_to:
        gate["appliesTo"] = [*rule.applies_to]
    if rule.kind == "tools":
        if any(re.match("mcp_|subagent_", name) for name in (*patterns, *rule.except_)):
            gate["ifPresent"] = True
    elif rule.kind != "run" and not rule.sandbox:
        gate["sandbox"] = False
    return gate


def _is_sandboxed(rule: Rule) -> bool:
    return rule.sandbox and rule.kind not in ("run", "tools")


def _width(rule: Rule) -> tuple[Any, ...]:
    pattern = rule.patterns[0]
    tight = rule.action == "ask", not rule.sandbox, len(rule.except_), bool(rule.applies_to)
    return *tight, rule.kind == "write", len(pattern.split()), len(pattern.rstrip("*")), pattern


def _rules_of(gate: Gate) -> Iterator[Rule]:
    whom = gate.applies_to
    whom = () if whom == "all" else (whom,) if isinstance(whom, str) else whom
    kinds: list[Kind] = ["tools", *gate.verbs]
    for kind in kinds if gate.action != "select" else ():
        for pattern in getattr(gate, kind):
            action: Closing = "ask" if gate.action == "ask" else "deny"
            yield Rule(kind, (pattern,), Position(""), action, gate.except_, gate.sandbox, whom)


class _Held:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._alike: dict[tuple[Any, ...], list[Rule]] = {}
        self._same: dict[tuple[Any, ...], list[Rule]] = {}
        for rule in rules:
            self._keep(rule)

    def add(self, rule: Rule) -> bool:
        """Say whether it closes something new."""
        for whom in {(), rule.applies_to}:
            near = self._alike.get((whom, _family(rule)), [])[:_MOST_COMPARED]
            if any(_holds(one, rule) for one in self._same.get((whom, rule.patterns), []) + near):
                return False
        self._keep(rule)
        return True

    def _keep(self, rule: Rule) -> None:
        self._alike.setdefault((rule.applies_to, _family(rule)), []).append(rule)
        self._same.setdefault((rule.applies_to, rule.patterns), []).append(rule)


def _family(rule: Rule) -> str:
    return re.split(r"[ *]", rule.patterns[0])[0] if rule.kind == "run" else rule.kind


def _holds(wide: Rule, narrow: Rule) -> bool:
    (one,), (other,) = wide.patterns, narrow.patterns
    if wide.kind != narrow.kind and (wide.kind, narrow.kind) != ("read", "write"):
        return False
    if (wide.action, narrow.action) == ("ask", "deny") or not {*wide.except_} <= {*narrow.except_}:
        return False
    if wide.kind == "run":
        return covers(one, other, opening=False)
    if wide.kind == "tools":
        return bool(covered([one], {other}))
    return one == other and wide.sandbox >= narrow.sandbox
