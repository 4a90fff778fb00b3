"""One Claude Code under one plan: who its agents are, and what each may call."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

from obagent.guard.calls import Call, Caller
from obagent.guard.claude_code.client import MANAGED
from obagent.guard.guard import Guard
from obagent.guard.installed import Setting
from obagent.guard.offer import Offer
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.rules import Fetch
from obagent.plan.names import HOST_CHILDREN, MAIN

OURS = "obagent:"  # Claude Code puts a plugin's name before those of its agents.
SHELLS = ("Bash", "Monitor")
# The plugin filters what these find, or holds what they start.
NEED_PLUGIN = ("Agent", "Glob", "Grep", "Skill", "Workflow")
NO_PLUGIN = (
    "obagent's plugin is not loaded for this folder. Restart Claude Code here without `--bare` or "
    "`--safe-mode`; if that doesn't help, run `obagent host status`."
)
NESTED = "obagent's sandbox can't run inside Claude Code's own"
UNKNOWN_MODEL = "the session's model"  # A hook that adds to a prompt is not told which.


class Running(Struct, frozen=True):
    agent: str | None = None  # Its type; none for the main agent.
    child: str = ""  # Its id.
    command: str = ""  # The SHA-256 of a command line.


class Plugin(Struct, frozen=True):
    """What the plugin keeps in `OBAGENT_PLUGIN`, where a judge that starts anew finds it too."""

    process: str = ""
    state: str = ""
    folder: str = ""
    calls: dict[str, Running] = {}  # Those that it is watching, by id.


class Asker:
    """The process that Claude Code started to ask."""

    def __init__(self, environment: dict[str, str], state: str) -> None:
        self.environment, self.plugin = environment, Plugin()
        self.is_managed = os.path.dirname(state) == MANAGED
        self.prefix = os.path.join(state, "prefix")
        with suppress(msgspec.DecodeError):
            found = msgspec.json.decode(environment.get("OBAGENT_PLUGIN", ""), type=Plugin)
            if (found.process, found.state) == (environment.get("CLAUDE_PID"), state):
                self.plugin = found


class Memory(Struct):
    """What the judge has learnt of its Claude Code. To lose it only closes more."""

    folder: str = ""  # Where it started, which the shell prefix is not told.
    plugin_folder: str = ""  # The one that the plugin has set up.
    commands: dict[str, list[Caller]] = {}  # Who may be about to run each, by its digest.
    rewritten: set[str] = set()  # Calls for which the hook may run a second time.
    children: dict[str, str] = {}  # The type of each that has started, by its id.


class Use(Struct, frozen=True, kw_only=True):
    """A tool call, as Claude Code describes it to a hook."""

    session_id: str = ""
    transcript_path: str = ""
    cwd: str = ""
    agent_id: str | None = None
    agent_type: str | None = None
    tool_name: str = ""
    tool_input: dict[str, Any] = {}
    tool_use_id: str = ""


class Session(Struct, frozen=True):
    guard: Guard
    setting: Setting
    offer: Offer
    asker: Asker
    memory: Memory
    resident: bool

    @property
    def has_plugin(self) -> bool:
        # An administrator's hook gets no variable that a plugin has set.
        folder = self.memory.plugin_folder if self.asker.is_managed else self.asker.plugin.folder
        return bool(folder) and os.path.realpath(folder) == self.setting.workspace

    @property
    def is_prefixed(self) -> bool:
        return self.asker.environment.get("CLAUDE_CODE_SHELL_PREFIX") == self.asker.prefix

    def agent_of(self, kind: str | None) -> str:
        """Return who an agent of this type is to the plan."""
        if kind is None:
            return MAIN
        entries = self.offer.written.entries
        if (exact := entries.get(kind.removeprefix(OURS))) and exact.child:
            return kind.removeprefix(OURS)
        ids = (id for id, entry in entries.items() if entry.child)
        return next((id for id in ids if _plain(id) == _plain(kind)), HOST_CHILDREN)

    def user_of(self, use: Use) -> str:
        # A main agent that runs as an agent file has a type too.
        return self.agent_of(use.agent_type or "") if use.agent_id else MAIN

    def caller(self, agent: str, session: str = "") -> Caller:
        return Caller(self.setting, agent, session)

    def variables(self, model: str = UNKNOWN_MODEL) -> dict[str, str]:
        return {"cwd": self.setting.workspace, "provider": "anthropic", "model": model}

    def allows_model(self, agent: str, model: str) -> Decision:
        return self.offer.allows_model(agent, f"anthropic/{model.removesuffix('[1m]')}")

    def is_confined(self, agent: str) -> bool:
        return bool(self.offer.confinement(agent))

    def call_of(self, use: Use, *, from_plugin: bool = False) -> Call:
        agent, tool = self.user_of(use), use.tool_name
        # An administrator's hook runs before a plugin sees the call.
        seen = use.tool_use_id in self.asker.plugin.calls or self.asker.is_managed
        watched = seen and self.has_plugin
        whole = self.offer.decide(agent, tool)
        if tool == "Agent" and agent == MAIN:
            child, whole = self._starting(use)
            tool = self.offer.tool_for(child) or tool
        if whole.verdict != "deny":
            held = self._can_hold(agent, use, from_plugin or watched)
            whole = strictest([whole, held, *self._further(agent, use)])
        return Call(
            caller=self.caller(agent, use.agent_id or use.session_id),
            tool=tool,
            arguments=use.tool_input,
            cwd=use.cwd or self.setting.workspace,
            whole=whole,
            saved=self._saved(use),
            id=use.tool_use_id if self.has_plugin and not from_plugin else "",
        )

    def _starting(self, use: Use) -> tuple[str, Decision]:
        child = self.agent_of(kind := str(use.tool_input.get("subagent_type") or ""))
        if use.tool_input.get("isolation"):
            return child, _refusal("a child works in this workspace. Leave `isolation` out.")
        forking = self.offer.view.decide("subagent_fork") if kind == "fork" else ALLOW
        others = (f"{OURS}{id}" for id in self.offer.subagents)
        return child, strictest([self.offer.delegating(child, others), forking])

    def _further(self, agent: str, use: Use) -> Iterator[Decision]:
        """Judge what the table can't say of a tool."""
        tool, given = use.tool_name, use.tool_input
        if agent != MAIN and (start := self.offer.start(agent)).verdict == "deny":
            yield start  # A skill starts children without `Agent`.
        if tool == "Read":
            yield self.offer.reading(agent, str(given.get("file_path")))
        # It asks for HTTPS in place of HTTP, and so for another port.
        if tool == "WebFetch" and (url := str(given.get("url")).strip())[:5].lower() == "http:":
            yield self.guard.files(self.caller(agent)).rules.decide(Fetch(f"https:{url[5:]}"))
        # It also reaches other sessions, which another plan or none may govern.
        kind = self.memory.children.get(str(given.get("to")))
        if tool == "SendMessage" and not (kind and self.offer.resumes(self.agent_of(kind))):
            yield _refusal("a message can go only to a child that takes follow-ups, by its id.")

    def _can_hold(self, agent: str, use: Use, watched: bool) -> Decision:
        """Refuse a call that would run with a part of the enforcement missing."""
        tool = use.tool_name
        if tool in NEED_PLUGIN and not watched:
            return _refusal(NO_PLUGIN)
        if tool not in SHELLS or not self.is_confined(agent):
            return ALLOW
        return ALLOW if self.is_prefixed and (watched or agent == MAIN) else _refusal(NO_PLUGIN)

    def _saved(self, use: Use) -> tuple[str, ...]:
        """The folders in which Claude Code keeps long results, and the output of jobs."""
        notes = self.asker.environment.get("CLAUDE_CODE_CHILD_NOTES_DIR")
        results = (
            use.transcript_path and f"{use.transcript_path.removesuffix('.jsonl')}/tool-results"
        )
        return (*filter(None, (results, notes and f"{os.path.dirname(notes)}/tasks")),)


def digest(line: str) -> str:
    """As the plugin computes it."""
    return sha256(line.encode(errors="replace")).hexdigest()


def _plain(name: str) -> str:
    """Claude Code finds an agent whatever the case and the separators. So does the plugin."""
    return re.sub(rf"^{OURS}|[^a-z0-9]", "", name.lower())


def _refusal(reason: str) -> Decision:
    return Decision("deny", ("host",), reason)
