"""What the importers find, before it is fitted into a policy."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct, field

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.plan.model import Verb
from obagent.plan.names import covered
from obagent.plan.record import Names
from obagent.roles.vendored.shelf import Copy

Kind = Verb | Literal["tools"]
Closing = Literal["ask", "deny"]


class Origin(Struct, frozen=True):
    name: str  # As under `host.targets`.
    title: str


CLAUDE_CODE = Origin("claude-code", "Claude Code")
OPENCODE = Origin("opencode", "OpenCode")


class Rule(Struct, frozen=True):
    """One part of a gate to be."""

    kind: Kind
    patterns: Names
    at: Position
    action: Closing = "deny"
    except_: Names = ()
    sandbox: bool = False
    applies_to: Names = ()  # None listed is every agent.


class Request(Struct, frozen=True):
    """The tools that an agent had, by a plan's names or their prefixes, and its own rules."""

    at: Position
    allowed: frozenset[str] | None  # None is all of them.
    denied: frozenset[str] = frozenset()
    shared_list: bool = False  # They were those of every read-only agent.
    rules: tuple[Rule, ...] = ()
    guarded: Names = ()  # It may not have an MCP tool whose name one of these expressions finds.
    reopens: frozenset[Verb] = frozenset()  # Its own rules came before those for every agent.
    asked: bool = False  # A person approved its calls.
    softened: bool = False  # A rule stands where its host took the whole tool away.

    def __and__(self, other: "Request") -> "Request":
        lists = [each.allowed for each in (self, other) if each.allowed is not None]
        return Request(
            other.at if self.allowed is None else self.at,
            frozenset.intersection(*lists) if lists else None,
            self.denied | other.denied,
            rules=self.rules + other.rules,
            guarded=self.guarded + other.guarded,
            reopens=self.reopens | other.reopens,
            asked=self.asked or other.asked,
            softened=self.softened or other.softened,
        )

    def denies(self, tools: Iterable[str]) -> set[str]:
        """Return those of the tools that it may not have, whatever its list says."""
        names = {*tools}
        served = (name for name in names if name.startswith("mcp__")) if self.guarded else ()
        guarded = {name for name in served if any(re.search(each, name) for each in self.guarded)}
        return covered(self.denied, names) | guarded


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
    host: Origin | None = None
    disabled: bool = False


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
    rules: list[Rule] = []
    hosts: dict[Origin, Position] = {}  # Those that have rules here.
    servers: list[str] = []  # OpenCode's MCP servers.
    closed_kinds: set[Kind] = set()  # What OpenCode's rules for all are about.
    approving: Counter[Origin] = field(default_factory=Counter)
    rules_lost: set[Position] = set()
    losses: list[Diagnostic] = []
    notes: list[str] = []

    def add(self, rule: Rule, host: Origin) -> None:
        self.rules.append(rule)
        self.hosts.setdefault(host, rule.at)
        if host == OPENCODE and not rule.applies_to:
            self.closed_kinds.add(rule.kind)

    def switch_on(self) -> None:
        """The agents that a host was using stay in use."""
        if in_use := next((a for a in self.agents if a.host and "selected" in a.keys), None):
            self.set("session.enabled", True, in_use.at)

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

    def lose_rule(self, at: Position, rule: str, why: object, help: str) -> None:
        self.rules_lost.add(at)
        self.lose(at, f"`{rule}` is left out: {why}", help)

    def lose_to(self, error: Diagnostic, at: Position | None, what: str) -> None:
        self.lose(at, f"{what} is left out: {error.message}", error.help)


def every(names: Iterable[str], joint: str = "and") -> str:
    """List them all: nothing else would tell a person what else was lost."""
    whole = [*names]
    return listed(whole, joint, len(whole))


def tool_names(names: Iterable[str]) -> list[str]:
    """Keep what can be a tool's exact name. Anything else matched no tool."""
    return [name for name in names if re.fullmatch("[A-Za-z0-9_.-]+", name)]


def literal(text: str) -> str | dict[str, Any]:
    """Write a prompt so that nothing in it is read as a template."""
    return {"text": text, "literal": True} if "{{" in text or "{%" in text else text
