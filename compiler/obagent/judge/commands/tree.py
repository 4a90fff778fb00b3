"""A command line as it was typed: commands, their words and their redirections."""

import re
from typing import Literal

from msgspec import Struct

HOLE = "\0"  # Text that only the running shell knows. No real word has this character.
QUOTED = '"'

MOST_CHARACTERS = 1_000_000
MOST_WORDS = 20_000
MOST_NESTING = 32

_WILD = re.compile(r"[@+!?*]\(\*\)|[*?]|\[.{1,100}\]", re.S)


class Excess(Exception):
    """The line is past a limit."""


class Budget:
    """What one line has left, with all that it expands to and all the lines inside it."""

    def __init__(self) -> None:
        self.words = 5 * MOST_WORDS  # A word is spent again at each step.
        self.characters = 4 * MOST_CHARACTERS
        self.depth = 0

    def spend(self, words: int, characters: int = 0) -> None:
        self.words -= words
        self.characters -= characters
        if self.words < 0 or self.characters < 0:
            raise Excess(f"it has or expands to more than {MOST_WORDS:,} words")

    def __enter__(self) -> None:
        self.depth += 1
        if self.depth > MOST_NESTING:
            raise Excess(f"it nests more than {MOST_NESTING} levels deep")

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class Word(Struct, frozen=True):
    text: str  # Without its quotes, and with a HOLE for each expansion.
    shape: str  # The same, with QUOTED in place of each character that was quoted.
    typed: str = ""
    start: int = 0
    variables: tuple[str, ...] = ()  # For each HOLE, the variable that fills it, or "".
    scripts: tuple["Script", ...] = ()  # What its substitutions run.
    computes: bool = False  # Expanding it may set a variable, or run the text of one.

    @classmethod
    def literal(cls, text: str) -> "Word":
        return cls(text, QUOTED * len(text), text.replace(HOLE, "…"))

    @property
    def known(self) -> bool:
        return HOLE not in self.text

    @property
    def wild(self) -> bool:
        return _WILD.search(self.shape) is not None

    @property
    def splits(self) -> bool:
        """It may become any words, or none."""
        return HOLE in self.shape

    @property
    def outline(self) -> str:
        """What is certain of its text: a HOLE stands for each wildcard too."""
        pieces, at = [], 0
        for found in _WILD.finditer(self.shape):
            pieces.append(self.text[at : found.start()])
            at = found.end()
        return HOLE.join([*pieces, self.text[at:]])

    def after(self, count: int) -> "Word":
        return Word(self.text[count:], self.shape[count:], self.typed)


ANY_WORDS = Word(HOLE, HOLE, "…")


class Redirect(Struct):
    descriptor: str
    operator: str
    target: Word  # For a here-document, its text.


class Command(Struct):
    kind: Literal["simple", "subshell", "group", "loop", "test", "function"]
    words: list[Word] = []  # Of a loop, its variable and list; of a `case`, its word and patterns.
    assignments: list[Word] = []
    redirects: list[Redirect] = []
    body: "Script" = []
    alias: list[Word] = []  # In PowerShell, the same command as bash would have it.
    then: str = ";"  # What joins it to the next: `;`, `&`, `&&`, `||` or `|`.


Script = list[Command]
