"""One Claude Code under one plan: who its agents are, and what each may call."""

import os
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.guard.installed import Setting
from obagent.guard.offer import Offer
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.plan.names import HOST_CHILDREN, MAIN

OURS = "obagent:"  # Claude Code puts a plugin's name before those of its agents.
SHELLS = ("Bash", "Monitor")
# The plugin filters what these find, or holds what they start.
NEED_PLUGIN = ("Agent", "Glob", "Grep", "SendMessage", "Skill", "Workflow")
NO_PLUGIN = (
    "obagent's plugin is not loaded for this folder. Restart Claude Code here without `--bare` or "
    "`--safe-mode`; if that doesn't help, run `obagent host status`."
)
NESTED = "obagent's sandbox can't run inside Claude Code's own"
_IMAGES = (".gif", ".jpeg", ".jpg", ".png", ".webp")


class Running(Struct, frozen=True):
    agent: str | None = None  # Its type; none for the main agent.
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
        self.prefix = os.path.join(state, "prefix")
        with suppress(msgspec.DecodeError):
            found = msgspec.json.decode(environment.get("OBAGENT_PLUGIN", ""), type=Plugin)
            if (found.process, found.state) == (environment.get("CLAUDE_PID"), state):
                self.plugin = found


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
    resident: bool

    @property
    def has_plugin(self) -> bool:
        folder = self.asker.plugin.folder
        return bool(folder) and os.path.realpath(folder) == self.setting.workspace

    def agent_of(self, kind: str | None) -> str:
        """Return who an agent of this type is to the plan."""
        if kind is None:
            return MAIN
        entry = self.offer.written.entries.get(id := kind.removeprefix(OURS))
        return id if entry and entry.child else HOST_CHILDREN

    def user_of(self, use: Use) -> str:
        # A main agent that runs as an agent file has a type too.
        return self.agent_of(use.agent_type or "") if use.agent_id else MAIN

    def caller(self, agent: str, session: str = "") -> Caller:
        return Caller(self.setting, agent, session)

    def variables(self, model: str = "") -> dict[str, str]:
        return {"cwd": self.setting.workspace, "provider": "anthropic", "model": model}

    def allows_model(self, agent: str, model: str) -> Decision:
        return self.offer.allows_model(agent, f"anthropic/{model.removesuffix('[1m]')}")

    def is_confined(self, agent: str) -> bool:
        return bool(self.offer.confinement(agent))

    def judge(self, use: Use, *, watched: bool = False) -> Decision:
        agent, cwd = self.user_of(use), use.cwd or self.setting.workspace
        watched = watched or (self.has_plugin and use.tool_use_id in self.asker.plugin.calls)
        whole = self.offer.decide(agent, use.tool_name)
        if whole.verdict != "deny":
            whole = strictest(
                [whole, self._by_kind(agent, use), self._can_hold(agent, use, watched)]
            )
        call = Call(
            caller=self.caller(agent, use.session_id),
            tool=use.tool_name,
            arguments=use.tool_input,
            cwd=cwd,
            whole=whole,
            saved=self._saved(use),
        )
        decision = self.guard.decide(call)
        self.guard.log(replace(call, tool=self._logged_name(use)), decision)
        return decision

    def _logged_name(self, use: Use) -> str:
        """`Agent` starts every child, so the start of an entry's goes by the plan's tool for it."""
        kind = str(use.tool_input.get("subagent_type")) if use.tool_name == "Agent" else None
        entry = self.offer.written.entries.get(self.agent_of(kind)) if kind else None
        return entry.opens[0] if entry and entry.opens else use.tool_name

    def _by_kind(self, agent: str, use: Use) -> Decision:
        """Judge a tool that stands for one of several, as its arguments have it."""
        given, view = use.tool_input, self.offer.view
        if agent != MAIN and (start := self.offer.start(agent)).verdict == "deny":
            return start  # A skill starts children without `Agent`.
        if use.tool_name == "Read" and str(given.get("file_path")).lower().endswith(_IMAGES):
            return view.decide("read_image", agent)
        if use.tool_name != "Agent":
            return ALLOW
        child = self.agent_of(kind := str(given.get("subagent_type") or ""))
        if given.get("isolation"):
            return _refusal("this agent would work outside the workspace. Leave `isolation` out.")
        decision = self.offer.start(child)
        if kind == "fork":
            decision = strictest([decision, view.decide("subagent_fork")])
        if decision.verdict == "deny":
            others = ", ".join(f"`{OURS}{id}`" for id in self.offer.subagents) or "none"
            reason = f"{decision.reason} The agents that you can start: {others}."
            return Decision("deny", decision.rules, reason)
        return decision

    def _can_hold(self, agent: str, use: Use, watched: bool) -> Decision:
        """Refuse a call that would run with a part of the enforcement missing."""
        tool, environment = use.tool_name, self.asker.environment
        if tool in NEED_PLUGIN and not watched:
            return _refusal(NO_PLUGIN)
        if tool not in SHELLS or not self.is_confined(agent):
            return ALLOW
        prefixed = environment.get("CLAUDE_CODE_SHELL_PREFIX") == self.asker.prefix
        return ALLOW if prefixed and (watched or agent == MAIN) else _refusal(NO_PLUGIN)

    def _saved(self, use: Use) -> tuple[str, ...]:
        """The folders in which Claude Code keeps long results, and the output of jobs."""
        notes = self.asker.environment.get("CLAUDE_CODE_CHILD_NOTES_DIR")
        results = (
            use.transcript_path and f"{use.transcript_path.removesuffix('.jsonl')}/tool-results"
        )
        return (*filter(None, (results, notes and f"{os.path.dirname(notes)}/tasks")),)


def _refusal(reason: str) -> Decision:
    return Decision("deny", ("host",), reason)
