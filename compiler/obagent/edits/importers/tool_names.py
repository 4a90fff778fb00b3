"""What other programs call a plan's tools."""

import re
from collections.abc import Set
from fnmatch import fnmatchcase
from functools import cache
from hashlib import sha256

from obagent.plan.names import covered
from obagent.plan.record import Names
from obagent.policy.inventory import host_table, vocabulary

_LONGEST_TOOL = 64
_READ = ("read", "read_image")
_SEARCH = ("glob", "grep")
# A host has one of the two shells. The rest follow a command that runs on.
SHELL = ("bash", "pwsh", "job_kill", "job_list", "job_output")

_CLAUDE_CODE: dict[str, Names] = {
    "Read": _READ,
    "Glob": ("glob",),
    "LS": ("glob",),
    "Grep": ("grep",),
    "Write": ("write",),
    "Edit": ("edit",),
    "MultiEdit": ("edit",),
    "Bash": SHELL,
    "PowerShell": SHELL,
    "BashOutput": ("job_output",),
    "TaskOutput": ("job_output",),
    "KillShell": ("job_kill",),
    "TaskStop": ("job_kill",),
    "WebFetch": ("web_fetch",),
    "WebSearch": ("web_search",),
    "TodoWrite": ("todo_write",),
    "Skill": ("skill",),
}
_COPILOT: dict[str, Names] = {
    "readFile": _READ,
    "codebase": (*_READ, *_SEARCH),
    "search": _SEARCH,
    "fileSearch": ("glob",),
    "listDirectory": ("glob",),
    "textSearch": ("grep",),
    "usages": ("grep",),
    "changes": ("git_read",),
    "editFiles": ("edit", "write"),
    "createFile": ("write",),
    **dict.fromkeys(("execute", "shell", "runCommands", "runInTerminal"), SHELL),
    "getTerminalOutput": ("job_output",),
    "fetch": ("web_fetch",),
    "web": ("web_fetch", "web_search"),
}
_COPILOT_SET = re.compile(r"(?:read|search|edit|execute|web|runCommands)/")
_GIVES = {name.lower(): tools for name, tools in (_CLAUDE_CODE | _COPILOT).items()}
DELEGATING = ("subagent*", "workflow")


def given(name: str) -> Names:
    """The tools that an agent has if its list names this."""
    if re.fullmatch(r"mcp__[^*]+(__\*)?", name):  # Only a denial may span servers.
        return mcp(name)
    return _GIVES.get(_COPILOT_SET.sub("", name, count=1).lower(), ())


def is_copilots(name: str) -> bool:
    return name in _COPILOT or bool(_COPILOT_SET.match(name))


@cache
def withheld_by() -> dict[str, Names]:
    """Each name that can be denied, with the tools that go."""
    names = host_table("claude-code").aliases | _CLAUDE_CODE | _COPILOT
    return names | {
        # There are other ways to read a file, change one and run a command.
        "Read": (*_READ, "git_read", "str_replace_editor"),
        "Edit": ("edit", "str_replace_editor"),
        "Write": ("write", "str_replace_editor"),
        "Bash": (*shortened({*vocabulary().bindings["shell.execute"]}, set()), "git_read"),
        "PowerShell": ("pwsh",),
        "Agent": DELEGATING,
        "Task": DELEGATING,
        "Artifact": ("present",),
        "Monitor": ("job_output",),
        "LSP": (),
        "NotebookRead": (),
    }


def withheld(name: str) -> set[str] | None:
    """The tools that a denial of this name takes away, or None if it names none."""
    name = _COPILOT_SET.sub("", name, count=1)
    if name.startswith("mcp__"):  # With a wildcard inside, it is all that start alike.
        return {*mcp(re.sub(r"\*.*", "*", name))} or None
    found = [t for known, t in withheld_by().items() if fnmatchcase(known.lower(), name.lower())]
    return set[str]().union(*found) if found else None


def shortened(tools: Set[str], kept: Set[str]) -> set[str]:
    """Write a family of DSH's tools as one prefix."""
    short = {*tools}
    for prefix in ("job_*", "terminal_*"):
        if not covered([prefix], kept) and (family := covered([prefix], tools)):
            short = short - family | {prefix}
    return short


def mcp(name: str) -> Names:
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
