"""The rules on files, commands and sites that bind one agent, and the verdict on one action."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from obagent.judge import commands, refusals
from obagent.judge.algebra.formulas import Many
from obagent.judge.bounds import Bound, Strength, bounds_of
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.paths import Location, PathSet
from obagent.judge.sites import Site
from obagent.plan.model import Plan, Verb
from obagent.plan.record import Names

# A shell can always use these: its temporary folder is its own.
_SCRATCH = PathSet.opening(["//dev/", "//tmp/"])


class Read(Struct, frozen=True):
    location: Location


class Write(Struct, frozen=True):
    location: Location


class Fetch(Struct, frozen=True):
    url: str | Site


class Run(Struct, frozen=True):
    line: commands.Line
    locate: Callable[
        [commands.Operand], Iterable[Location]
    ]  # Each place that a file operand may stand for.


Action = Read | Write | Fetch | Run


class Rulebook:
    def __init__(self, agent: str, bounds: Iterable[Bound]) -> None:
        self.agent, self.bounds = agent, tuple(bounds)
        self._on: dict[Verb, tuple[Bound, ...]] = {}
        self._closed: dict[tuple[Verb, Strength], Many] = {}

    @cached_property
    def sandboxed(self) -> tuple[Bound, ...]:
        """Those that hold for whatever a shell starts. With any, the shell must be confined."""
        return tuple(bound for bound in self.bounds if bound.sandbox)

    def on(self, verb: Verb) -> tuple[Bound, ...]:
        if verb not in self._on:
            self._on[verb] = tuple(bound for bound in self.bounds if bound.is_on(verb))
        return self._on[verb]

    def closed(self, verb: Verb, least: Strength) -> Many:
        """Return the paths or sites of each rule that is at least so strong."""
        if (verb, least) not in self._closed:
            bounds = (bound for bound in self.on(verb) if bound.is_at_least(least))
            self._closed[verb, least] = Many(tuple(bound.members.formula for bound in bounds))
        return self._closed[verb, least]

    def unreadable(self) -> PathSet:
        """What file tools are refused, or must ask for."""
        return PathSet.union(bound.paths for bound in self.on("read"))

    def decide(self, action: Action) -> Decision:
        match action:
            case Read(location):
                return self._file("read", location)
            case Write(location):
                return self._file("write", location)
            case Fetch(url):
                return self._fetch(url)
        return strictest(self._run(action))

    def _holding(self, verb: Verb, member: Location | Site) -> list[Bound]:
        return [self.on(verb)[n] for n in self.closed(verb, "ask").holding(member)]

    def _file(self, verb: Verb, location: Location, *, only: bool = True) -> Decision:
        holding = (b for b in self._holding(verb, location) if only or b.patterns is not None)
        return strictest(refusals.of(bound, self.agent, verb, str(location)) for bound in holding)

    def _fetch(self, url: str | Site) -> Decision:
        if not (bounds := self.on("fetch")):
            return ALLOW
        if (site := Site.of(url) if isinstance(url, str) else url) is None:
            return strictest(map(refusals.of_unclear_url, bounds))
        holding = self._holding("fetch", site)
        return strictest(refusals.of(bound, self.agent, "fetch", str(site)) for bound in holding)

    def _run(self, action: Run) -> Iterator[Decision]:
        line = action.line
        if line.excess:
            yield Decision("deny", ("limits",), line.excess)
            return
        yield from self._commands(line)
        operands: dict[Verb, Iterable[commands.Operand]] = {
            "read": line.reads,
            "write": line.writes,
        }
        for verb, each in operands.items():
            for operand in each if self.on(verb) else ():
                for place in action.locate(operand):
                    # A gate holds for a guess too. `only` is left to the sandbox then.
                    sure = operand.known and not _SCRATCH.matches(place)
                    yield self._file(verb, place, only=sure)
        yield from map(self._fetch, line.urls)

    def _commands(self, line: commands.Line) -> Iterator[Decision]:
        suspect = bool(self._closed_commands and commands.closed(line, self._closed_commands))
        for bound in self.on("run"):
            if bound.patterns is None:
                if (stray := commands.unlisted(line, bound.except_)) is not None:
                    yield refusals.of_unlisted(bound, self.agent, stray)
            elif suspect and (found := commands.closed(line, bound.patterns, bound.except_)):
                yield refusals.of_command(bound, found)

    @cached_property
    def _closed_commands(self) -> Names:
        """Most lines meet no gate, and one look at all the patterns shows that."""
        return tuple(pattern for bound in self.on("run") for pattern in bound.patterns or ())


class Rules(Rulebook):
    """All that binds one agent of a plan."""

    def __init__(self, plan: Plan, agent: str, own_files: Names = ()) -> None:
        super().__init__(agent, bounds_of(plan, agent, own_files))
