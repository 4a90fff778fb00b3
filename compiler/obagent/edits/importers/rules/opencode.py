"""OpenCode's `permission`, where the last rule that matches wins."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Position, refusal
from obagent.edits.importers.draft import OPENCODE, Closing, Draft, Kind, Request, Rule, every
from obagent.edits.importers.rules.opencode_patterns import OUTSIDE, translated
from obagent.edits.importers.rules.wildcards import Untranslatable
from obagent.edits.importers.tool_names import DELEGATING, SHELL, mcp, shortened, withheld_by
from obagent.judge.commands.patterns import fits
from obagent.judge.patterns import opens_nothing
from obagent.plan.names import covered
from obagent.plan.record import Names
from obagent.source.node import KeyPath

_ACTIONS = ("allow", "ask", "deny")  # The strictest last.
_GIVES: dict[str, Names] = {
    "read": ("read", "read_image"),
    "edit": ("edit", "write"),
    "glob": ("glob",),
    "grep": ("grep",),
    "bash": SHELL,
    "task": DELEGATING[:1],
    "skill": ("skill",),
    "todowrite": ("todo_write",),
    "question": ("ask_user_question",),
    "webfetch": ("web_fetch",),
    "websearch": ("web_search",),
}
_KINDS: dict[str, Kind] = {"read": "read", "edit": "write", "bash": "run", "task": "tools"}
_NO_TOOLS = ("codesearch", "doom_loop", "list", "lsp", "plan_enter", "plan_exit", "todoread")
_MOST_RULES = 500  # Each is compared with all that follow it.
_STAYS = "it still holds in OpenCode, but on no other host"


class Wrong(Exception):
    def __init__(self, path: KeyPath, wanted: str) -> None:
        self.path, self.wanted = path, wanted


class Entry(Struct, frozen=True):
    permission: str
    pattern: str
    action: str
    at: Position


def entries(settings: Mapping[str, Any], locate: Callable[..., Position]) -> list[Entry]:
    """Read `tools`, which is the older way to say it, and then `permission`."""
    stated: dict[str, tuple[KeyPath, Any]] = {}
    switches, permission = settings.get("tools", {}), settings.get("permission", {})
    if not isinstance(switches, dict):
        raise Wrong(("tools",), "an object of `true` and `false`")
    for name, on in switches.items():
        if not isinstance(on, bool):
            raise Wrong(("tools", name), "`true` or `false`")
        key = "edit" if name in ("write", "patch") else name
        stated[key] = ("tools", name), "allow" if on else "deny"
    if isinstance(permission, dict):
        stated |= {name: (("permission", name), value) for name, value in permission.items()}
    else:
        stated["*"] = ("permission",), permission
    found: list[Entry] = []
    for name, (path, value) in stated.items():
        for pattern, action in value.items() if isinstance(value, dict) else [("*", value)]:
            place = (*path, pattern) if isinstance(value, dict) else path
            if action not in _ACTIONS:
                raise Wrong(place, "`allow`, `ask` or `deny`")
            if len(found) == _MOST_RULES:
                message = f"OpenCode's permissions pass {_MOST_RULES:,} rules here"
                raise refusal("limit-exceeded", message, locate(*place), "use wildcards")
            found.append(Entry(name, re.sub(r"\*+", "*", pattern), action, locate(*place)))
    return found


class Permissions:
    """What is left of each permission: an action on all of it, and later ones on parts."""

    def __init__(self, stated: Sequence[Entry], servers: Sequence[str]) -> None:
        self.stated, self.servers = stated, servers
        self.lost: list[tuple[Entry, Untranslatable]] = []
        self.exceptions: set[Entry] = set()
        self.whole: dict[str, Entry] = {}
        self.parts: dict[str, list[Entry]] = {}
        own = (entry.permission for entry in stated if entry.permission not in _NO_TOOLS)
        for name in dict.fromkeys([*_GIVES, OUTSIDE, "*", *own]):
            for entry in stated:
                if not fits(entry.permission, name):
                    continue
                if entry.pattern == "*":
                    self.whole[name], self.parts[name] = entry, []
                else:
                    self.parts.setdefault(name, []).append(entry)

    def tools(self, name: str, *, closing: bool) -> Names:
        if name in _GIVES:
            also = {"read": "Read", "edit": "Edit", "bash": "Bash"}.get(name) if closing else None
            return (*sorted(shortened({*_GIVES[name], *withheld_by().get(also or "", ())}, set())),)
        if name == OUTSIDE or name in _NO_TOOLS or any(fits(name, known) for known in _GIVES):
            return ()
        # An MCP tool is `SERVER_TOOL` there. Where the server is not known, its name has no `_`.
        servers = [server for server in self.servers if name.startswith(f"{server}_")]
        server = max(servers, key=len, default=name.partition("_")[0])
        tool = name[len(server) + 1 :]
        text = f"mcp__{server}__{tool}" if tool else f"mcp__{server}"
        if "*" in text.rstrip("*"):
            return mcp(re.sub(r"\*.*", "*", text)) if closing else ()
        return mcp(text) if tool or closing else ()

    def rules(self, name: str) -> Iterator[Rule]:
        """A gate for each rule that closes, with the later ones that are milder as exceptions."""
        kind = "read" if name == OUTSIDE else _KINDS.get(name)
        whole, parts = self.whole.get(name), self.parts.get(name, [])
        ordered = [whole, *parts] if whole else parts
        opening = {id(e): self._patterns(name, e, True) for e in parts if e.action != "deny"}
        for at, entry in enumerate(ordered):
            if entry.action == "allow":
                continue
            closed = self._patterns(name, entry, False) if kind or entry is not whole else ()
            if isinstance(closed, Untranslatable):
                self.lost.append((entry, closed))
                continue
            except_: list[str] = ["./"] if name == OUTSIDE and _opens("read", "./", closed) else []
            for later in ordered[at + 1 :]:
                if _ACTIONS.index(later.action) >= _ACTIONS.index(entry.action):
                    continue
                if isinstance(opened := opening[id(later)], Untranslatable):
                    self.lost += [(later, opened)] * (entry is whole or _meet(entry, later))
                elif kind and (useful := [p for p in opened if _opens(kind, p, closed)]):
                    except_ += useful
                    self.exceptions.add(later)
            action: Closing = "ask" if entry.action == "ask" else "deny"
            if kind and (entry is not whole or except_):
                yield Rule(kind, closed, entry.at, action, (*dict.fromkeys(except_),))
            elif tools := self.tools(name, closing=True):
                yield Rule("tools", tools, entry.at, action)

    def _patterns(self, name: str, entry: Entry, opening: bool) -> Names | Untranslatable:
        try:
            return translated(name, entry.pattern, opening=opening)
        except Untranslatable as why:
            return why

    def all_rules(self) -> list[Rule]:
        rules = [rule for name in self.parts if name != "*" for rule in self.rules(name)]
        if (rest := self.whole.get("*")) and rest.action != "allow":
            # `*` also closes tools that no rule names. What has its own rules is excepted.
            same = [r for r in rules if r.at == rest.at and r.kind == "tools" and not r.except_]
            closed = {tool for rule in same for tool in rule.patterns}
            named = {tool for name in self.parts for tool in self.tools(name, closing=False)}
            action: Closing = "ask" if rest.action == "ask" else "deny"
            everything = Rule(
                "tools", ("*",), rest.at, action, (*sorted(named - covered(closed, named)),)
            )
            spared = [r for r in same if covered(everything.except_, {*r.patterns})]
            rules = [everything, *(rule for rule in rules if rule not in same or rule in spared)]
        return rules


def _meet(one: Entry, other: Entry) -> bool:
    return fits(one.pattern, other.pattern) or "*" in other.pattern


def _opens(kind: Kind, exception: str, closed: Names) -> bool:
    if kind == "tools":
        return bool(covered(closed, {exception}) or covered([exception], {*closed}))
    return not opens_nothing(kind, exception, closed)


def read_permissions(stated: Sequence[Entry], whom: Names, draft: Draft) -> None:
    """Add the rules that hold for `whom`, or else for every agent."""
    permissions = Permissions(stated, draft.servers)
    rules = permissions.all_rules()
    for rule in rules:
        draft.add(replace(rule, applies_to=whom), OPENCODE)
    for entry, why in dict(permissions.lost).items():
        if entry.action == "allow":
            _lose_exception(entry, why, draft)
        else:
            draft.lose_rule(entry.at, entry.pattern, why, _STAYS)
    for entry in stated:
        if entry.permission in _NO_TOOLS and entry.action != "allow":
            draft.lose_rule(entry.at, entry.permission, "a policy has no such tool", _STAYS)
    used = permissions.exceptions | {entry for entry, _ in permissions.lost}
    if not any(rule.patterns == ("*",) and rule.kind == "tools" for rule in rules):
        draft.approving[OPENCODE] += sum(e.action == "allow" and e not in used for e in stated)


def _lose_exception(entry: Entry, why: Untranslatable, draft: Draft) -> None:
    help = "if that is safe, list it under the gate's `except` or the entry's `only`"
    draft.lose(entry.at, f"`{entry.pattern}` is not made an exception: {why}", help)


def request(stated: Sequence[Entry], at: Position, draft: Draft) -> Request:
    """Nobody is asked on a child's behalf, so what it had to ask for is denied."""
    if asking := [e.permission for e in stated if e.action == "ask" and e.pattern == "*"]:
        message = f"a child can't ask, so it is refused what {every(asking)} would ask for"
        draft.lose(at, message, "give the entry more `capabilities`, or a longer `only`")
    denying = [replace(e, action="deny") if e.action == "ask" else e for e in stated]
    permissions = Permissions(denying, draft.servers)
    allowed: frozenset[str] | None = None
    denied: set[str] = set()
    rules: list[Rule] = []
    for rule in permissions.all_rules():
        if rule.kind != "tools":
            rules.append(rule)
        elif rule.patterns == ("*",):
            allowed = frozenset(rule.except_)
        else:
            denied.update(rule.patterns)
    for entry, why in dict(permissions.lost).items():
        if entry.action == "allow":
            _lose_exception(entry, why, draft)
        elif entry.permission != "task":
            draft.lose(entry.at, f"`{entry.pattern}` takes all of `{entry.permission}` away: {why}")
            names = [name for name in permissions.parts if fits(entry.permission, name)]
            denied.update(t for name in names for t in permissions.tools(name, closing=True))
            rules += [Rule("read", ("//",), at, except_=("./",))] * (OUTSIDE in names)
    opens = (_KINDS.get(entry.permission) for entry in stated if entry.action == "allow")
    reopens = frozenset(kind for kind in opens if kind and kind != "tools")
    return Request(at, allowed, frozenset(denied), rules=(*rules,), reopens=reopens)
