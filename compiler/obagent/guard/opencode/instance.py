"""One OpenCode in one folder: who its agents are to the plan, and what each may call."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from obagent.diagnostics.wording import listed
from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.guard.installed import Setting
from obagent.guard.offer import Offer, selection
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.plan.names import HOST_CHILDREN, MAIN
from obagent.plan.record import Names, Record

Json = dict[str, Any]
ASIDE = "obagent:"  # Before the id of an entry whose plain name OpenCode needs for itself.
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Delete File|Update File|Move to):(.*)$", re.MULTILINE)
# What JavaScript trims from a name there. Python's own list differs.
_BLANKS = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_OTHER_SHELLS = ("cmd", "powershell", "pwsh")


class Place(Record, frozen=True):
    """What the plugin learns at its start and gives with each question, so a new judge knows it."""

    setting: Setting
    folder: str  # As OpenCode spells it.
    shell: str  # The user's own.
    servers: Names = ()  # MCP servers.
    subagents: Names = ()  # The names of the entries that can start.
    entries: tuple[tuple[str, str], ...] = ()  # The names of agents that stand for an entry's id.


class Session(Record, frozen=True):
    id: str
    parent: str | None = None
    agent: str = ""  # OpenCode's name for it.


def data_folder() -> str:
    start = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(start, "opencode")


@cache
def offer_of(guard: Guard, setting: Setting) -> Offer:
    plan = guard.plans.of(setting)
    return Offer(plan, guard.host, selection(plan, os.environ))


def plan_names(tool: str, servers: Names) -> Names:
    """OpenCode joins a server's name and its tool's with one `_`, so a name can be ambiguous."""
    starts = (re.sub(r"[^\w-]", "_", server, flags=re.ASCII) for server in servers)
    return (*(f"mcp__{s}__{tool[len(s) + 1 :]}" for s in starts if tool.startswith(f"{s}_")),)


class Instance:
    def __init__(self, guard: Guard, place: Place) -> None:
        self.guard, self.place = guard, place
        self.offer = offer_of(guard, place.setting)
        self.entries = dict(place.entries) | {ASIDE + id: id for _, id in place.entries}
        self.whole = lru_cache(1024)(self._whole)
        self.shown = cache(self._shown)

    def agent_of(self, session: Session) -> str:
        """A session with no parent is the main agent's, whichever of OpenCode's agents it runs."""
        return self.entries.get(session.agent, HOST_CHILDREN) if session.parent else MAIN

    def caller(self, session: Session) -> Caller:
        return Caller(self.place.setting, self.agent_of(session), session.id)

    def variables(self, route: str = "") -> dict[str, str]:
        provider, _, model = route.partition("/")
        known = {"provider": provider, "model": model} if route else {}
        return {"cwd": self.place.setting.workspace, **known}

    def names(self, tool: str) -> Names:
        is_own = tool in self.guard.host.aliases
        return (not is_own and plan_names(tool, self.place.servers)) or (tool,)

    def _whole(self, agent: str, tool: str) -> Decision:
        return strictest(self.offer.decide(agent, name) for name in self.names(tool))

    def _shown(self, agent: str) -> list[tuple[str, bool]]:
        """Say which tools to show. The first name that fits counts, and `*` ends a prefix.

        No plugin can list the servers' tools, so each name that the plan has for some gets a row.
        """
        plan = self.offer.plan
        known = {
            *self.offer.written.powers,
            *(t for gate in plan.deny.values() for t in gate.tools),
        }
        known |= {f"mcp__{server}__*" for server in self.place.servers}
        own = {re.sub(r"^mcp__(.+?)__", r"\1_", name) for name in known}
        own = {re.sub(r"[^\w*-]", "_", name) for name in own} | {*self.guard.host.aliases}
        ordered = sorted(own, key=lambda name: (name.endswith("*"), -len(name), name))
        return [(name, self.whole(agent, name).verdict != "deny") for name in ordered]

    def call(self, session: Session, tool: str, given: Json, resumed: Session | None) -> Call:
        caller = self.caller(session)
        whole = self.whole(caller.agent, tool)
        if tool == "task" and caller.agent == MAIN:
            child = self.entries.get(str(given.get("subagent_type")), HOST_CHILDREN)
            whole = self._starting(session, child, given, resumed)
            tool = self.offer.tool_for(child) or tool
        elif whole.verdict != "deny":
            whole = strictest([whole, *self._further(caller.agent, tool, given)])
        if tool == "apply_patch":
            paths = _PATCHED.findall(str(given.get("patchText")))
            given = {"files": [{"path": path.strip(_BLANKS)} for path in paths]}
        return Call(
            caller=caller,
            tool=self.names(tool)[0],
            arguments=given,
            cwd=self.place.folder,
            whole=whole,
            saved=(os.path.join(data_folder(), "tool-output"),),
        )

    def _starting(self, parent: Session, child: str, given: Json, old: Session | None) -> Decision:
        decision = self.offer.delegating(child, self.place.subagents)
        name = given.get("subagent_type")
        if (
            decision.verdict != "deny"
            and child != HOST_CHILDREN
            and name not in self.place.subagents
        ):
            return refusal(
                f"`{name}` has given way to an entry. Start {listed(self.place.subagents)}."
            )
        if decision.verdict == "deny" or old is None:
            return decision
        # OpenCode would resume any session as any agent.
        is_own = (old.parent, old.agent) == (parent.id, name)
        if is_own and self.offer.resumes(child):
            return ALLOW
        return refusal("`task_id` must name a child of yours, of this type, that takes follow-ups.")

    def _further(self, agent: str, tool: str, given: Json) -> Iterator[Decision]:
        """Judge what the table can't say of a tool."""
        if tool == "read":
            yield self.offer.reading(agent, str(given.get("filePath")))
        shell = os.path.basename(self.place.shell).lower().removesuffix(".exe")
        if tool == "bash" and shell in _OTHER_SHELLS:
            yield refusal(f"lines for `{shell}` can't be judged. Set OpenCode's `shell` to bash.")


instance_of = lru_cache(16)(Instance)


def refusal(reason: str) -> Decision:
    return Decision("deny", ("host",), reason)
