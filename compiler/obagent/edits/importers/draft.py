"""What the importers find, before it is fitted into a policy."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.roles.vendored.shelf import Copy


class Request(Struct, frozen=True):
    """The tools that an agent had, by DSH's names or their prefixes."""

    at: Position
    allowed: frozenset[str] | None  # None is all of them.
    denied: frozenset[str] = frozenset()
    shared_list: bool = False  # They were those of every read-only agent.


class InstalledRole(Struct, frozen=True):
    hub: str
    catalog_url: str
    copy: Copy


class Agent(Struct, eq=False):
    """One entry to be."""

    name: str  # Its id is made from this.
    at: Position
    keys: dict[str, Any]
    request: Request | None = None
    prompt: str | None = None  # A persona that goes into a file of its own.
    role: InstalledRole | None = None
    overrides: bool = False  # `name` is a built-in's id, and `keys` are what differs.


class Setting(Struct, frozen=True):
    path: tuple[str, ...]
    value: Any
    at: Position


class Preset(Struct, frozen=True):
    name: str
    agents: list[Agent]
    at: Position


class Draft(Struct):
    agents: list[Agent] = []
    settings: list[Setting] = []
    presets: list[Preset] = []
    host_tools: dict[str, Position] = {}  # Tools that the sources take the host to have.
    foreign_models: dict[str, list[Position]] = {}  # Most files have one: each is reported once.
    losses: list[Diagnostic] = []

    def set(self, path: str, value: Any, at: Position) -> None:
        self.settings.append(Setting((*path.split("."),), value, at))

    def lose(self, at: Position | None, message: str, help: str = "", *related: Related) -> None:
        """Note something that the policy won't say."""
        self.losses.append(
            Diagnostic(
                code="not-imported",
                severity="warning",
                message=message,
                at=at,
                help=help,
                related=related,
            )
        )

    def lose_to(self, error: Diagnostic, at: Position | None, what: str) -> None:
        self.lose(at, f"{what} is left out: {error.message}", error.help)


def tool_names(names: Iterable[str]) -> list[str]:
    """Keep what can be a tool's exact name. Anything else matched no tool."""
    return [name for name in names if re.fullmatch("[A-Za-z0-9_.-]+", name)]


def literal(text: str) -> str | dict[str, Any]:
    """Write a prompt so that nothing in it is read as a template."""
    return {"text": text, "literal": True} if "{{" in text or "{%" in text else text
