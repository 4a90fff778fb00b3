"""A tool call as a host reports it, and what the host's table says that it would do."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from obagent.guard.installed import Setting
from obagent.guard.links import Unclear
from obagent.judge.decision import Decision
from obagent.plan.host import Arguments
from obagent.plan.names import GROUPS
from obagent.plan.record import Names, Record

Use = Literal["read", "search", "write", "run", "fetch", "start"]


class Caller(Record, frozen=True):
    setting: Setting
    agent: str  # `main`, an entry's id, `host-children` or `model-made`.
    session: str = ""
    is_root: bool = False  # It runs as an entry but has no parent, so it is the main agent too.

    @property
    def subject(self) -> str:
        """The agent, as the judge names it."""
        return next((group for group, word in GROUPS.items() if word == self.agent), self.agent)


class Call(Record, frozen=True, kw_only=True):
    caller: Caller
    tool: str  # The host's own name for it.
    arguments: Any = None  # As the model wrote them.
    cwd: str  # Where relative paths start.
    whole: Decision | None = None  # What the adapter made of the tool, whatever its arguments.
    saved: Names = ()  # Folders of the caller's long results. `*` ends the start of a name.
    earlier: Names = ()  # What was sent to the same terminal, and is no whole command yet.
    blind: bool = False  # The tool would follow a redirect to another site unseen.
    id: str = ""  # With one, a call that asks is logged once the adapter says how it ended.


class Operand(Struct, frozen=True):
    use: Use
    text: str


def operands(spec: Arguments, arguments: object) -> Iterator[Operand]:
    """Yield each path, command line and URL among a call's arguments."""
    given = arguments if isinstance(arguments, dict) else {}
    only_reads = any(given.get(key) == value for key, value in spec.reads_if.items())
    uses: list[tuple[Use, Names]] = [
        ("read", spec.read),
        ("search", spec.search),
        ("read" if only_reads else "write", spec.write),
        ("run", spec.run),
        ("fetch", spec.fetch),
        ("start", spec.start),
    ]
    for use, names in uses:
        for name in names:
            found = texts(given, name) or (["."] if use == "search" else [])
            yield from (Operand(use, text) for text in found)


def texts(arguments: object, name: str) -> list[str]:
    """Return the values of one argument. A tool that is given none does nothing with it."""
    values = [arguments]
    for key in name.split("."):
        items = [item for value in values for item in (value if type(value) is list else [value])]
        values = [item[key] for item in items if isinstance(item, dict) and key in item]
    if not all(value is None or isinstance(value, str) for value in values):
        raise Unclear(f"`{name}` must be a string")
    return [value for value in values if isinstance(value, str)]
