"""The rules on files, commands and sites that bind one agent, and the verdict on one action."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from obagent.judge import commands, refusals
from obagent.judge.bounds import Bound, bounds_of
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.paths import Location, PathSet
from obagent.judge.sites import Site, SiteSet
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

    @cached_property
    def sandboxed(self) -> tuple[Bound, ...]:
        """Those that hold for whatever a shell starts. With any, the shell must be confined."""
        return tuple(bound for bound in self.bounds if bound.sandbox)

    def on(self, verb: Verb) -> tuple[Bound, ...]:
        return self._by_verb[verb]

    @cached_property
    def _by_verb(self) -> dict[Verb, tuple[Bound, ...]]:
        # What can't be read can't be written either.
        verbs: dict[Verb, tuple[Verb, ...]]
        verbs = {
            "read": ("read",),
            "write": ("read", "write"),
            "run": ("run",),
            "fetch": ("fetch",),
        }
        return {verb: tuple(b for b in self.bounds if b.verb in kin) for verb, kin in verbs.items()}

    def closed_paths(self, verb: Verb, *, asked: bool = False) -> PathSet:
        """What file tools are refused. With `asked`, also what they must ask for."""
        return PathSet.union(b.paths for b in self.on(verb) if asked or b.action == "deny")

    def closed_sites(self, *, asked: bool = False) -> SiteSet:
        return SiteSet.union(b.sites for b in self.on("fetch") if asked or b.action == "deny")

    def decide(self, action: Action) -> Decision:
        match action:
            case Read(location):
                return self._file("read", location)
            case Write(location):
                return self._file("write", location)
            case Fetch(url):
                return self._fetch(url)
        return strictest(self._run(action))

    def _file(self, verb: Verb, location: Location, *, only: bool = True) -> Decision:
        bounds = (b for b in self._suspects(verb, location) if only or b.patterns is not None)
        holding = (bound for bound in bounds if bound.paths.matches(location))
        return strictest(refusals.of(bound, self.agent, verb, str(location)) for bound in holding)

    def _suspects(self, verb: Verb, location: Location) -> Iterable[Bound]:
        """Most patterns have a word that most paths lack, which is quick to see."""
        text, bounds = "".join([each.folded for each in location.spellings]), self.on(verb)
        if not all(each.text.isascii() for each in location.spellings):
            return bounds
        return [bounds[n] for n in sorted({n for word, n in self._words[verb] if word in text})]

    @cached_property
    def _words(self) -> dict[Verb, list[tuple[str, int]]]:
        def of(bound: Bound) -> Iterable[str]:
            closing = (pattern for pattern in bound.paths.patterns if not pattern.opening)
            words = (pattern.form.needle if pattern.text.isascii() else "" for pattern in closing)
            return [""] if bound.patterns is None else words

        verbs: tuple[Verb, ...] = ("read", "write")
        return {v: [(word, n) for n, b in enumerate(self.on(v)) for word in of(b)] for v in verbs}

    def _fetch(self, url: str | Site) -> Decision:
        if not (bounds := self.on("fetch")):
            return ALLOW
        if (site := Site.of(url) if isinstance(url, str) else url) is None:
            return strictest(map(refusals.of_unclear_url, bounds))
        holding = (bound for bound in bounds if bound.sites.matches(site))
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
        """`own_files` are patterns that the gate `agent_files` closes besides its own."""
        super().__init__(agent, bounds_of(plan, agent, own_files))
