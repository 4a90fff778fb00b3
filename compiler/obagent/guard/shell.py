"""Judges a command line as it was typed: its commands, and the files and sites that it names."""

import os
from collections.abc import Iterator
from glob import escape, iglob
from itertools import islice

from obagent.guard.files import Files, FileVerb
from obagent.guard.links import Unclear, names_of
from obagent.guard.places import is_saved
from obagent.judge import commands
from obagent.judge.commands.walk import parse
from obagent.judge.decision import Decision, strictest
from obagent.judge.paths import Location
from obagent.judge.rules import Run
from obagent.judge.territory import HOSTS_OWN, TERRITORY, contains, refusal
from obagent.plan.record import Names

MOST_MATCHES = 2000  # Of one wildcard. A sandbox holds the rest.
MOST_PIECES = 8
INSTALLING = ("obagent host install", "obagent host uninstall")


class Shell:
    def __init__(self, files: Files, cwd: str, saved: Names = ()) -> None:
        self.files, self.cwd, self.saved = files, cwd, saved

    def judge(self, text: str, dialect: commands.Dialect) -> Decision:
        line = parse(text, dialect)
        named = {operand: [*self._named(operand)] for operand in {*line.reads, *line.writes}}
        changed = {*line.writes}

        def locate(operand: commands.Operand) -> Iterator[Location]:
            verb: FileVerb = "write" if operand in changed else "read"
            for names in named[operand]:
                yield from self.files.places(verb, names)
                if verb == "write" and self._changes_all_in(operand, names[0]):
                    yield from self._ruled_inside(names[0])

        ruled = self.files.rules.decide(Run(line, locate))
        return strictest([*self._own(line, named), ruled])

    def _own(
        self, line: commands.Line, named: dict[commands.Operand, list[Names]]
    ) -> Iterator[Decision]:
        """What holds under any plan."""
        if (found := commands.closed(line, INSTALLING)) and not found.doubt:
            reason = f"no agent may run `{found.pattern}`. Ask a person to run it."
            yield Decision("deny", (TERRITORY,), reason)
        territory = self.files.territory
        for operand in line.reads:
            if any(territory.is_private(names[0]) for names in named[operand]):
                yield refusal("read", operand.path, HOSTS_OWN)
        for operand in line.writes:
            for names in named[operand]:
                whole = self._changes_all_in(operand, names[0])
                inside = (c for c in territory.controls if whole and contains(names[0], c))
                if self.files.why_kept(names) or any(map(os.path.lexists, inside)):
                    yield refusal("write", operand.path, HOSTS_OWN)

    def _named(self, operand: commands.Operand) -> Iterator[Names]:
        """Yield the names of each file that an operand stands for now."""
        paths = [os.path.expanduser(operand.path)]
        if operand.glob:
            pattern = operand.glob
            if pattern.startswith("~"):
                user, slash, rest = pattern.partition("/")
                pattern = escape(os.path.expanduser(user)) + slash + rest
            paths = [*islice(iglob(pattern, root_dir=self.cwd), MOST_MATCHES)] or paths
        for path in paths:
            try:
                names = names_of(path, self.cwd, strict=False)
            except Unclear:
                names = (os.path.normpath(os.path.join(self.cwd, path)),)
            if not is_saved(names[0], self.saved):
                yield names

    def _changes_all_in(self, operand: commands.Operand, folder: str) -> bool:
        """`chmod -R u+w .` is ordinary work, though the project has closed files."""
        roots = self.files.roots
        return operand.whole and folder != roots.home and not contains(folder, roots.project)

    def _ruled_inside(self, folder: str) -> Iterator[Location]:
        """`rm -r .github` changes the workflows too, though it doesn't name them."""
        roots = self.files.roots
        gates = (bound for bound in self.files.rules.on("write") if bound.patterns is not None)
        for pattern in (pattern for gate in gates for pattern in gate.paths.patterns):
            if pattern.anchor and pattern.is_named and not pattern.opening:
                path = os.path.join(roots.folders[pattern.anchor], *pattern.start)
                if contains(folder, path) and os.path.lexists(path):
                    yield roots.locate(path, os.path.isdir(path))


def readings(earlier: Names, text: str) -> list[str]:
    """A terminal may have dropped some of what it got before, as it does on an interrupt."""
    return ["".join((*earlier[start:], text)) for start in range(len(earlier) + 1)]


def unfinished(pieces: Names) -> Names:
    """Return those pieces of a terminal's input that the next one may complete."""
    text = "".join(pieces)
    line = parse(text, "terminal")
    if line.excess or (text.endswith(("\n", "\r")) and not line.incomplete):
        return ()
    return ("".join(pieces[:-MOST_PIECES]), *pieces[-MOST_PIECES:])[len(pieces) <= MOST_PIECES :]
