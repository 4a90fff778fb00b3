"""What the plugin changes in OpenCode's settings, in memory. It opens nothing but the lock."""

import os
import shutil
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from obagent.guard.offer import Offer
from obagent.guard.opencode.instance import ASIDE, Json
from obagent.plan.names import HOST_CHILDREN, id_of

# Every tool fits this name, and nobody else writes it, so it comes after the user's own rules.
LOCK = "***"
NOT_LOADED = "obagent/plugin/not-loaded.md"
PRIMARY = ("build", "plan")
_HIDDEN = ("compaction", "summary", "title")
_SUBAGENTS = ("explore", "general")


class Settings(Struct, frozen=True):
    """Those of OpenCode's merged settings that bear on the plan."""

    permission: Json = {}
    agent: dict[str, Json] = {}
    command: dict[str, Json] = {}
    instructions: list[str] = []
    mcp: Json = {}
    default_agent: str = ""
    shell: str = ""

    def unlocked(self) -> Json:
        locked = {n: a for n, a in self.agent.items() if LOCK in a.get("permission", ())}
        return {
            "permission": _without_lock(self.permission),
            "instructions": [file for file in self.instructions if not file.endswith(NOT_LOADED)],
            "agent": {
                name: agent | {"permission": _without_lock(agent["permission"])}
                for name, agent in locked.items()
            },
        }

    def own_shell(self) -> str:
        """The one that OpenCode would choose."""
        named = self.shell or os.environ.get("SHELL", "")
        usable = os.path.basename(named) not in ("", "fish", "nu")
        return (usable and shutil.which(named)) or shutil.which("bash") or "/bin/sh"


class Agents:
    """The entries among OpenCode's agents. An agent that is named like one gives way to it."""

    def __init__(self, settings: Settings, offer: Offer) -> None:
        self.settings, self.offer = settings, offer
        ids = [id for id, entry in offer.written.entries.items() if entry.child]
        # OpenCode gives `explore` rules of its own, which would close an entry's tools.
        self.names = {id: ASIDE * (self._stays(id) or id == "explore") + id for id in ids}
        self.entries = {name: id for id, name in self.names.items()}
        for name in self._theirs():
            id = id_of(name)
            is_built_in = name in _SUBAGENTS and not settings.agent.get(name, {}).get("prompt")
            if is_built_in and id not in offer.subagents:
                self.entries.pop(name, None)
            elif id in self.names:
                self.entries[name] = id

    def definitions(self, variables: dict[str, str]) -> dict[str, Json]:
        """Return each agent that changes."""
        own_children = self.offer.start(HOST_CHILDREN).verdict != "deny"
        found: dict[str, Json] = {}
        for name in self._theirs():
            agent = self.settings.agent.get(name, {})
            mode = agent.get("mode", "subagent" if name in _SUBAGENTS else "all")
            if mode == "primary" or (own_children and name not in self.entries):
                continue
            goes = mode == "subagent" or (name in self.entries and not self._stays(name))
            found[name] = agent | ({"disable": True} if goes else {"mode": "primary"})
        for id in self.offer.subagents:
            found[self.names[id]] = {
                "obagent": True,  # For a trial to know it by.
                "mode": "subagent",
                "description": self.offer.when(id, variables),
                "prompt": self.offer.prompt(id, variables),
                "permission": self._permission(self.names[id]),
            }
        return found

    def commands(self) -> dict[str, Json]:
        """Return each slash command whose agent has given way."""
        return {
            name: command | {"agent": self.names[self.entries[agent]]}
            for name, command in self.settings.command.items()
            if (agent := command.get("agent", "")) in self.entries and not self._stays(agent)
        }

    def _theirs(self) -> list[str]:
        names = dict.fromkeys((*_SUBAGENTS, *self.settings.agent))
        return [name for name in names if name not in (*PRIMARY, *_HIDDEN)]

    def _stays(self, name: str) -> bool:
        """Say whether a person or OpenCode itself runs this agent."""
        is_primary = self.settings.agent.get(name, {}).get("mode") == "primary"
        return is_primary or name in (*PRIMARY, *_HIDDEN, self.settings.default_agent)

    def _permission(self, name: str) -> Json:
        """A subagent has `todowrite` only if its own rules name it, so they repeat the user's."""
        rules = _without_lock(self.settings.permission).items()
        said: list[Any] = ["allow", *(rule for key, rule in rules if fnmatchcase("todowrite", key))]
        theirs = self.settings.agent.get(name, {})
        # With no prompt it is no other agent, but the user's rules for this one.
        kept: Json = {} if theirs.get("prompt") else theirs.get("permission", {})
        return kept if "todowrite" in kept else {"todowrite": said[-1], **kept}


def _without_lock(permission: Json) -> Json:
    return {name: rule for name, rule in permission.items() if name != LOCK}
