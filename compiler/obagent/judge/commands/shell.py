"""What a command inherits from those before it: a folder, an input and variables."""

import glob
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from obagent.judge.commands.expansion import expanded
from obagent.judge.commands.grammar import ASSIGNMENT
from obagent.judge.commands.line import Operand
from obagent.judge.commands.tree import HOLE, QUOTED, Budget, Word

HOME = Word("~", "~")
_START = Operand(".")
_MOST_GUESSES = 8


class Shell(Struct):
    folders: tuple[Operand, ...] = (_START,)  # Where it may be, the likeliest first.
    left: tuple[Operand, ...] = ()  # Where it was before each `cd`.
    input: Word | bool = False  # A here-document, or whether a pipe or a file feeds it.
    typed: bool = True  # Else another program started it.

    def child(self, fed: bool = False, typed: bool = True) -> "Shell":
        return Shell(self.folders, self.left, fed or self.input, self.typed and typed)

    def enter(self, target: Word, guesses: Iterable[Word] = ()) -> None:
        others = [path for guess in guesses for path in self.paths(guess)]
        others += [] if target.known else self.folders
        self.left, self.folders = (*self.left[-8:], self.folders[0]), (*self.paths(target),)
        self.may_be_in(others)

    def go_back(self) -> None:
        self.folders, self.left = self.left[-1:] or (Operand(".", known=False),), self.left[:-1]

    def may_be_in(self, folders: Iterable[Operand]) -> None:
        every = {folder.path: folder for folder in self.folders}
        for folder in folders:
            every.setdefault(folder.path, replace(folder, known=False))
        kept = [*every.values()]
        self.folders = (*kept[: _MOST_GUESSES - 1], *kept[_MOST_GUESSES - 1 :][-1:])

    def paths(self, word: Word, known: bool = True, whole: bool = False) -> list[Operand]:
        path, known = word.text.replace(HOLE, "$_"), known and word.known
        pattern = _glob(word) if word.wild else ""
        if path.startswith("/") or word.shape.startswith("~"):
            return [Operand(path, pattern, known, whole)]
        if path.startswith("~"):
            path, pattern = f"./{path}", pattern and f"./{pattern}"
        operands = []
        for folder in self.folders:
            wild = ""
            if pattern or folder.glob:
                wild = _under(folder.glob or glob.escape(folder.path), pattern or glob.escape(path))
            operands.append(Operand(_under(folder.path, path), wild, known and folder.known, whole))
        return operands


def _under(folder: str, path: str) -> str:
    return path if folder == "." else f"{folder.rstrip('/')}/{path}"


def _glob(word: Word) -> str:
    characters = zip(word.text.replace(HOLE, "_"), word.shape, strict=True)
    pattern = "".join(glob.escape(c) if shape == QUOTED else c for c, shape in characters)
    return re.sub(r"[@+!?*]\(\*\)", "*", pattern).replace("[^", "[!")


class Variables:
    """A value that the line gives a variable is only a guess, since much else can change it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.usual = {"HOME": HOME, "PWD": Word(".", ".")}
        self.guesses: dict[str, list[Word]] = {}

    def set(self, name: str, words: list[Word]) -> None:
        values = [value for reading in self.readings(words)[::-1] for value in reading]
        self.usual.pop(name, None)
        self.guesses[name] = [*values, *self.guesses.get(name, ())][:_MOST_GUESSES]

    def assign(self, word: Word) -> None:
        if found := ASSIGNMENT.match(word.shape):
            text, shape = word.text[found.end() :], word.shape[found.end() :]
            variables = word.variables[found[0].count(HOLE) :]
            variables = variables if len(variables) == text.count(HOLE) else ()
            shape = re.sub(r"[^~]", QUOTED, shape)  # A value is not split.
            self.set(found[1], [Word(text, shape, variables=variables)])

    def readings(self, words: list[Word]) -> list[list[Word]]:
        """The words as far as they are known, and then with each guess."""
        readings = [expanded(words, self.usual, self.budget)]
        if self.guesses:
            names = {name for word in words for name in word.variables if self.guesses.get(name)}
            choices = {name: self.guesses[name] for name in names}
            for turn in range(max(map(len, choices.values()), default=0)):
                values = {name: some[turn % len(some)] for name, some in choices.items()}
                readings.append(expanded(words, self.usual | values, self.budget))
        return readings
