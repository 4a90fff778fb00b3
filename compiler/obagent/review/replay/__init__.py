"""What a change of plan would do to the calls that were logged."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO, get_args

from obagent.guard.audit.record import Logged
from obagent.plan.record import Names
from obagent.review.audit.exchange import row_of
from obagent.review.audit.tally import Tally, has_run
from obagent.review.replay.judging import Effect, Judges

EFFECTS: tuple[Effect, ...] = get_args(Effect)


class Replay:
    def __init__(self) -> None:
        self.total = 0
        self.groups: Tally[tuple[Effect, str, Names, bool]] = (
            Tally()
        )  # Agent, rules, and if it ran.
        self.confined: set[str] = set()  # The agents that ran commands, and whose sandbox changes.
        self.rows: dict[
            Effect, IO[str]
        ] = {}  # The calls as JSON lines, on disk: there may be many.


@contextmanager
def replaying(judges: Judges, calls: Iterable[Logged], *, keep_rows: bool) -> Iterator[Replay]:
    replay = Replay()
    with ExitStack() as stack:
        for effect in EFFECTS if keep_rows else ():
            replay.rows[effect] = stack.enter_context(TemporaryFile("w+", encoding="ascii"))
        for call in calls:
            replay.total += 1
            if judges.changes_sandbox(call):
                replay.confined.add(call.agent)
            if not (shift := judges.shift(call)):
                continue
            replay.groups.add((shift.effect, call.agent, shift.rules, has_run(call)), call)
            if keep_rows:
                would = {"verdict": shift.verdict, "rules": shift.rules}
                replay.rows[shift.effect].write(row_of(call, would=would) + "\n")
        for file in replay.rows.values():
            file.seek(0)
        yield replay
