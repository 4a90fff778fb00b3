"""What an agent file says about tools, in DSH's names. Where it is unclear, it grants less."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from rapidfuzz.distance import OSA

from obagent.diagnostics import Position
from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Draft, Request
from obagent.edits.importers.front_matter import Field
from obagent.policy.inventory import vocabulary

_JOBS = ("job_kill", "job_list", "job_output")  # DSH's way to follow a command that runs on.
_GIVES = {
    "read": ("read", "read_image"),
    "glob": ("glob",),
    "grep": ("grep",),
    "write": ("write",),
    "edit": ("edit",),
    "multiedit": ("edit",),
    "bash": ("bash", *_JOBS),
    "powershell": ("pwsh", *_JOBS),
    "bashoutput": ("job_output",),
    "killshell": ("job_kill",),
    "webfetch": ("web_fetch",),
    "websearch": ("web_search",),
    "todowrite": ("todo_write",),
    "skill": ("skill",),
}
_LOOKING = frozenset({"read", "read_image", "glob", "grep", "web_fetch", "web_search"})
_EVERYTHING = "*"
_LONGEST_TOOL = 64

# A name, with its arguments if it has any. Commas and blanks part the names.
_NAME = re.compile(r"""[^\s,，、;()\[\]`"'“”‘’]+(?:[^\S\n]*+\([^)]*\)?)?""")
_DENYING = re.compile("dis|den[yi]|block|exclu|forbid|ban|^no")
# Keys that can hold an agent back in a way that no list of tools can, with the values that don't.
_RESTRAINTS: dict[str, tuple[str, ...]] = {
    "permissionmode": ("default", "manual", "acceptEdits", "auto", "bypassPermissions"),
    "isolation": (),
    "readonly": ("false",),
    "permission": (),
    "permissions": (),
}


def is_about_tools(key: str) -> bool:
    return _lists_tools(key) or _squeezed(key) in (*_RESTRAINTS, "hooks")


def _squeezed(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


def _lists_tools(key: str) -> bool:
    word = _squeezed(key)
    if " " in key.strip() and not word.startswith(("allow", "disallow")):
        return False  # It is prose.
    typo = any(OSA.distance(word, right) <= 1 for right in ("tools", "disallowedtools"))
    return typo or word.startswith("tools") or word.endswith(("tool", "tools"))


def read_request(fields: Sequence[Field], at: Position, draft: Draft) -> Request:
    """Each list of allowed tools narrows the others, and whatever is denied comes off."""
    allowed: frozenset[str] | None = None
    denied: set[str] = set()
    for field in fields:
        word, limit = _squeezed(field.key), None
        if _lists_tools(field.key):
            at, names = field.at, _names(field)
            denies = bool(_DENYING.search(word))
            right = "disallowedTools" if denies else "tools"
            if field.key != right:
                message = f"`{field.key}` is no key of an agent file; it is read as `{right}`"
                draft.lose(at, message, f"rename it to `{right}`")
            if names is None or (field.value is None and not denies):
                message = f"`{field.key}` is not a list of names, so the agent gets no tools"
                draft.lose(at, message, "write it like `Read, Grep`")
                limit = frozenset[str]()
            elif denies:
                denied.update(*(_withheld(_as_meant(name, at, draft)) for name in names))
            elif _EVERYTHING not in names:
                limit = _granted(names, at, draft)
        elif word == "hooks" and field.value:
            denied |= _hooked(field, draft)
        elif word in _RESTRAINTS and field.value not in (None, *_RESTRAINTS[word]):
            message = f"DSH can't hold an agent to this `{field.key}`, so it may only read"
            draft.lose(field.at, message, "give the entry more `capabilities` if that is safe")
            limit = _LOOKING
        if limit is not None:
            allowed = limit if allowed is None else allowed & limit
    if _EVERYTHING in denied:
        return Request(at, frozenset())
    return Request(at, allowed, frozenset(denied))


def _names(field: Field) -> list[str] | None:
    items = field.value if isinstance(field.value, list) else [field.value or ""]
    if not field.tidy or not all(isinstance(item, str) for item in items):
        return None
    text = re.sub(r"(?m)(?:^|[^\S\n])#.*", "", "\n".join(items))
    return [name.removesuffix("(*)") for name in _NAME.findall(text) if name != "-"]


def _granted(names: Sequence[str], at: Position, draft: Draft) -> frozenset[str]:
    servers = re.compile(r"mcp__[^*]+(__\*)?")  # Only a denial may span servers.
    tools = {
        name: (servers.fullmatch(name) and _mcp(name)) or _GIVES.get(name.lower(), ())
        for name in names
    }
    if partial := [name for name in names if "(" in name]:
        message = f"{listed(partial)} can't be granted: a policy gives a tool whole or not at all"
        draft.lose(at, message, "add the tool's capability to the entry if all of it is safe")
    if unknown := [name for name, given in tools.items() if not given and "(" not in name]:
        draft.lose(at, f"a child in DSH has nothing like {listed(unknown, 'or')}")
    return frozenset().union(*tools.values())


def _as_meant(name: str, at: Position, draft: Draft) -> str:
    """A typo in a denial would grant the tool."""
    if name.lower() not in _GIVES and not name.endswith("*"):
        for known in _GIVES:
            if OSA.distance(name.lower(), known) == 1:
                draft.lose(at, f"`{name}` is no tool; it is read as a denial of `{known}`")
                return known
    return name


def _withheld(name: str) -> Iterator[str]:
    """Arguments don't narrow a denial: Claude Code too removes the whole tool."""
    name = name.partition("(")[0].strip()
    yield from _mcp(name)
    for known, tools in _GIVES.items():
        if known == name.lower() or (name.endswith("*") and known.startswith(name[:-1].lower())):
            yield from tools
            if known in ("bash", "read"):
                yield "git_read"
            if known == "bash":  # DSH has other ways to run a command.
                yield from vocabulary().bindings["shell.execute"]
    if name == _EVERYTHING:
        yield name


def _mcp(name: str) -> tuple[str, ...]:
    """DSH names MCP tools as Claude Code does. A server's name stands for all its tools."""
    if not re.fullmatch(r"mcp__(?:[A-Za-z0-9_-]+\*?|\*)", name):
        return ()
    server, _, tool = name.removeprefix("mcp__").partition("__")
    if name.endswith("*"):
        return (name,)
    if not tool:
        return (f"mcp__{server}__*",)
    if len(name) > _LONGEST_TOOL:  # DSH then ends it with a hash.
        digest = sha256(f"{server}\0{tool}".encode()).hexdigest()[:12]
        return (f"{name[: _LONGEST_TOOL - 13]}_{digest}",)
    return (name,)


def _hooked(field: Field, draft: Draft) -> set[str]:
    """A hook that runs before a tool may refuse the call, and nothing would here."""
    before: Any = field.value.get("PreToolUse", []) if isinstance(field.value, dict) else None
    names: list[str] = []
    for hook in before if isinstance(before, list) else [None]:
        matcher = str(hook.get("matcher", "")) if isinstance(hook, dict) else ""
        parts = matcher.replace(".*", "*").split("|")
        plain = all(re.fullmatch(r"[\w-]+\*?", part) for part in parts)
        names += parts if plain else [_EVERYTHING]
    message = "hooks don't run in DSH"
    if names:
        guarded = "every tool" if _EVERYTHING in names else listed(dict.fromkeys(names))
        message += f", so the agent loses what they guard: {guarded}"
    draft.lose(field.at, message)
    return {tool for name in names for tool in _withheld(name)}
