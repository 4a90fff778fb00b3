"""OpenCode matches a whole text. Its `*` is any characters, `/` too, and `?` is one."""

import re
from itertools import product

from obagent.edits.importers.rules.wildcards import (
    Untranslatable,
    checked,
    closing_command,
    opening_command,
)
from obagent.plan.names import delegation_tool, id_of
from obagent.plan.record import Names

OUTSIDE = "external_directory"
_OWN_AGENTS = ("explore", "general")
_MOST_FORKS = 3


def translated(permission: str, pattern: str, *, opening: bool) -> Names:
    if permission == "bash":
        return opening_command(pattern) if opening else closing_command(pattern.replace("?", "*"))
    if permission == "task":
        return _agents(pattern, opening)
    if permission not in ("read", "edit", OUTSIDE):
        raise Untranslatable("a policy has rules on files, commands and sites, not on this")
    return checked("read", *_paths(pattern, permission == OUTSIDE, opening), opening=opening)


def _agents(pattern: str, opening: bool) -> Names:
    name, star, rest = pattern.replace("?", "*").partition("*")
    if opening and (rest or "?" in pattern):
        raise Untranslatable("a tool's name can have a `*` only at its end")
    if pattern in _OWN_AGENTS:  # Their tool starts every one of them.
        own = ("subagent_general_session",) * (pattern == "general")
        return own if opening else ("subagent", "subagent_fork", *own)
    if not (id := id_of(name)):
        return ("subagent*",) if not (opening and name) else ()
    return (delegation_tool(id, "one-shot") + "_" * (bool(star) and name[-1] in "-_") + star,)


def _paths(pattern: str, outside: bool, opening: bool) -> Names:
    text = re.sub(r"^(?:\$HOME|~)(?:/|$)", "~/", pattern.replace("\\", "/"))
    anchor = "//" if text.startswith("/") else "~/" if text.startswith("~/") else ""
    if opening and bool(anchor) != outside:
        raise Untranslatable("OpenCode never finds this path to match")
    if text == "*":
        return ("//",) if outside else ("*",)
    names = text.removeprefix("~/").lstrip("/").removeprefix("./").replace("[", "\\[").split("/")
    if opening and not re.search(r"[.*]", names[-1]):
        raise Untranslatable("a pattern would also open all that is in a folder of this name")
    if outside and not anchor:
        anchor = "//"
    folder = names[-1] in ("*", "")
    names = names[:-1] if folder else names
    forks = 0 if opening else _MOST_FORKS
    choices = []
    for at, name in enumerate(names):
        choices.append(_spellings(name, at == len(names) - 1 and not folder, opening))
        forks -= len(choices[-1]) - 1
    if forks < 0:
        raise Untranslatable("it has too many wildcards")
    paths = ("/".join(each) + "/" * bool(folder and each) for each in product(*choices))
    return tuple(dict.fromkeys(_anchored(anchor, path) for path in paths))


def _spellings(name: str, last: bool, opening: bool) -> list[str]:
    """Spell one name so that each `*` in it may also reach over folders."""
    if name == "*":
        return ["*/**" if opening else "**"]
    before = "**/" * name.startswith("*")
    after = "/**" * (name.endswith("*") and not last)
    inner = [] if opening else name.strip("*").split("*")
    if len(inner) > _MOST_FORKS:
        raise Untranslatable("it has too many wildcards")
    joints = product(("*", "*/**/*"), repeat=len(inner) - 1) if inner[1:] else ()
    middles = ["".join(map(str.__add__, inner, (*each, ""))) for each in joints]
    return [before + name.replace(name.strip("*"), m) + after for m in middles or [name.strip("*")]]


def _anchored(anchor: str, path: str) -> str:
    path = re.sub(r"(?:\*\*/)+", "**/", path)
    bare = path.removeprefix("**/")
    if not anchor and bare != path and bare.startswith("*") and "/" not in bare.rstrip("/"):
        return bare
    return (anchor or "./" * ("/" not in path.rstrip("/"))) + path
