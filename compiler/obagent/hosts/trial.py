"""One run of a host with a stand-in for the model: what to try, and what was seen.

Tools go by the plan's names. A tool that the plan has no name for keeps the host's, and a child
that the host would start counts as its delegation tool. No trial sends a request off the machine.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import msgspec

from obagent.diagnostics import Diagnostic
from obagent.plan.model import Mode


class _Message(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Call(_Message, frozen=True):
    """A call that tries a rule. The trial adds any other argument that the tool needs."""

    tool: str  # The host's own name, as under `arguments` in its table.
    arguments: dict[str, object]
    runs: bool = False  # Otherwise it must be stopped after the last guard, before the tool.


class Start(_Message, frozen=True):
    """A child to start. With no entry, one of the host's own."""

    entry: str | None = None
    mode: Mode = "one-shot"
    tool: str | None = None  # None where only a person can start it.
    closed: bool = False  # The plan closes the tool, so it must not run.
    brief: bool = False  # A child with the same tools tries them all, so one closed tool will do.
    calls: Sequence[Call] = ()


class Session(_Message, frozen=True):
    cwd: str
    select: Sequence[str] | None = None  # Entries to select, with the switch on.
    switch_off: bool = False  # Only on a host with a dock.
    brief: bool = False  # The main agent need try no tool.
    calls: Sequence[Call] = ()  # By the main agent.
    children: Sequence[Start] = ()
    delegation: Sequence[str] = ()  # The tools that start the plan's children.

    @property
    def agents(self) -> int:
        return 1 + len(self.children)


class Job(_Message, frozen=True):
    sessions: Sequence[Session]
    with_obagent: bool = True  # Without it, no tool is tried.
    efforts: Sequence[str] = ()  # The reasoning efforts that the stand-in model accepts.
    environment: dict[str, str] = {}  # To add to the host's.


class Attempt(_Message, frozen=True):
    tool: str
    asked: bool  # A person was asked, and said yes.
    refusal: str | None  # None if the tool ran, or would have.
    output: str = ""  # Of a call that ran.


class Sight(_Message, frozen=True, kw_only=True):
    """An agent at its first request to the model."""

    known: list[str]  # The tools that the host has for it, hidden or not.
    offered: list[str]
    attempts: list[Attempt]  # Calls that try a tool by name: to each closed one at least.
    outcomes: list[Attempt] = []  # One for each of its `calls`.
    text: str  # All that the model would read.
    parts: list[tuple[str, str]] = []  # The prompt's sections, where the host names them.
    variables: dict[str, str | None] = {}
    providers: list[str] | None = None  # Where the host can list them.
    route: str  # `provider/model`.
    cwd: str
    parent: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None

    @property
    def live_variables(self) -> dict[str, str]:
        """The host's variables, and the two that obagent adds."""
        values = {"cwd": self.cwd, **self.variables, "parent": self.parent}
        return {name: value for name, value in values.items() if value is not None}


class Observation(_Message, frozen=True):
    sight: Sight | None = None
    error: str = ""  # Why it didn't start.
    skipped: str = ""  # Why the host can't have such an agent at all.


class Visit(_Message, frozen=True):
    """What one session showed."""

    main: Observation = Observation()
    children: list[Observation] = []
    has_children: bool = True  # Whether this set-up can start any.
    preset: str | None = None


class Trial(Protocol):
    name: str  # Tells it from the host's other set-ups, if it has any: "profile web".

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        """Return a visit for each session, and tell `advance` how many more agents were seen.

        Without obagent, return as many visits as it takes to see every tool.
        """

    def servers(self) -> Iterable[str]:
        """Name the MCP servers that it is set up to start."""

    def failure(self, message: str) -> Diagnostic:
        """Say what to do about a set-up that doesn't work."""
