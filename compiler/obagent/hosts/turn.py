"""A trial of a host that has one session for each start, as a script for the model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

from obagent.hosts import scripted
from obagent.hosts.program import Program
from obagent.hosts.trial import Attempt, Call, Job, Observation, Session, Sight, Start, Visit

_AT_ONCE = 8  # Children. A host may refuse to run very many.


class Agent:
    """One agent's part in the script. It tries each tool, and makes its `calls`."""

    def __init__(self, turn: "Turn", calls: Sequence[Call], brief: bool) -> None:
        self.turn, self.calls, self.brief = turn, calls, brief
        self.tries: list[scripted.Call] = []
        self.made: list[scripted.Call] = []
        self.script = turn.model.script(self._first_step)

    def _first_step(self, request: scripted.Request) -> scripted.Step:
        turn = self.turn
        turn.advance(1)
        # Without its probe, a host would really run each call.
        if not (turn.job.with_obagent and turn.has_probe()):
            self.script.steps.clear()
            return "Done."
        hidden = turn.hidden(self, request)
        shown = [tool for tool in request.tools if tool not in turn.need_a_child]
        tools = hidden[:1] if self.brief else hidden + shown
        self.tries = [turn.call(Call(tool, {})) for tool in tools or [turn.reader]]
        self.made = [*map(turn.call, self.calls)]
        return [*self.tries, *self.made]

    def result(self, call: scripted.Call) -> scripted.Result:
        results = (result for result in self.script.results if result.id == call.id)
        return next(results, scripted.Result("no answer", is_error=True))


class Turn:
    """A host's probe stops each call whose id starts with `try`, and leaves its `notes`."""

    reader: ClassVar[str]  # A tool to try where none is hidden.
    need_a_child: ClassVar[tuple[str, ...]]  # Open tools that can't be tried by name alone.

    def __init__(
        self,
        model: scripted.ScriptedModel,
        notes: Path,
        job: Job,
        session: Session,
        advance: Callable[[int], None],
    ) -> None:
        self.model, self.notes, self.job, self.session = model, notes, job, session
        self.advance, self._numbers = advance, count()

    @classmethod
    def each(cls, job: Job, advance: Callable[[int], None]) -> Iterator[Self]:
        for session in job.sessions:
            with scripted.ScriptedModel() as model, TemporaryDirectory() as notes:
                yield cls(model, Path(notes), job, session, advance)

    def take(self, program: Program) -> Visit:
        session, starts = self.session, dict[Agent, scripted.Call]()
        children = [(start, Agent(self, start.calls, start.brief)) for start in session.children]

        def starting(some: list[tuple[Start, Agent]]) -> Callable[[object], scripted.Step]:
            def step(_: object) -> scripted.Step:
                starts.update((a, self.call(self.starting(s, a.script))) for s, a in some)
                return [starts[agent] for _, agent in some]

            return step

        main = Agent(self, session.calls, session.brief)
        batches = (children[n : n + _AT_ONCE] for n in range(0, len(children), _AT_ONCE))
        main.script.steps += map(starting, batches)
        said = " ".join(self.launch(program, main.script).split())[:600] or "it said nothing"
        if not main.script.requests:
            return Visit(Observation(error=said))
        if self.job.with_obagent and not main.tries:
            return Visit(Observation(error="it loads no plugin here; see `obagent host status`"))

        def seen(start: Start, child: Agent) -> Observation:
            if child.script.requests:
                return Observation(self.sight(child, is_entry=bool(start.entry)))
            attempt = self.attempt(main, starts[child]) if child in starts else None
            return Observation(error=(attempt.refusal or attempt.output) if attempt else said)

        return Visit(Observation(self.sight(main)), [seen(*child) for child in children])

    def call(self, call: Call) -> scripted.Call:
        id = f"{'run' if call.runs else 'try'}_{next(self._numbers)}"
        return scripted.Call(call.tool, self.arguments(call), id)

    def arguments(self, call: Call) -> dict[str, object]:
        return call.arguments

    def launch(self, program: Program, prompt: str) -> str:
        """Run the host until its turn ends, and return all that it printed."""
        raise NotImplementedError

    def has_probe(self) -> bool:
        raise NotImplementedError

    def hidden(self, agent: Agent, request: scripted.Request) -> list[str]:
        raise NotImplementedError

    def starting(self, start: Start, prompt: str) -> Call:
        raise NotImplementedError

    def attempt(self, agent: Agent, call: scripted.Call) -> Attempt:
        raise NotImplementedError

    def sight(self, agent: Agent, *, is_entry: bool = False) -> Sight:
        raise NotImplementedError
