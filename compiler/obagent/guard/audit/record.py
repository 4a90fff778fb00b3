"""One line of the log. It says enough to judge the call again, and holds none of its data."""

from typing import Literal

from obagent.judge.decision import Verdict
from obagent.plan.host import Dialect
from obagent.plan.model import Verb
from obagent.plan.record import Names, Record

FORMAT = "obagent.audit/1"
PROXY = "proxy"  # The `tool` of a connection that a confined shell tried to make.

Outcome = Literal["approved", "rejected", "unanswered"]


class Act(Record, frozen=True):
    """One thing that a call would do."""

    verb: Verb
    target: str  # A path as a pattern spells it, a command line, or a URL with no path.
    folder: str = ""  # Where a command starts, if not at the project root.
    dialect: Dialect = "bash"


class Logged(Record, frozen=True, kw_only=True):
    format: str
    time: str  # ISO 8601 in UTC, to the second.
    host: str
    project: str  # The project root.
    plan: str  # The first 12 digits of its SHA-256.
    session: str
    agent: str  # `main`, an entry's id, `host-children` or `model-made`.
    tool: str  # The host's own name for it.
    acts: tuple[Act, ...] = ()  # A link gives two: its real target, then its name.
    dropped: bool = False  # Text that was judged is missing from `acts`.
    verdict: Verdict
    whole: bool = False  # The verdict was about the tool, whatever its arguments.
    rules: Names = ()  # The policy's keys, or `territory` for what holds under any plan.
    outcome: Outcome | None = None  # How a call that asked ended.
