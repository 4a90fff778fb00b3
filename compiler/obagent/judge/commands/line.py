"""All that a line would do, as far as its text tells."""

from typing import Literal

from msgspec import Struct

from obagent.judge.commands.tree import Word

# A line for `bash -c`, keys for a terminal that runs bash, or a line of PowerShell.
Dialect = Literal["bash", "terminal", "pwsh"]


class Operand(Struct, frozen=True):
    path: str  # Absolute, from `~`, or from the folder where the line starts.
    glob: str = ""  # If the shell would expand it, the same as a pattern for `glob.glob`.
    known: bool = True  # Else it is a guess: `$DIR/.env`, or where a failed `cd` would leave it.
    whole: bool = False  # With all that is in it, as for `rm -r`.


class Call(Struct, frozen=True):
    """One program that the line starts, by itself or through another."""

    words: list[Word]
    assignments: list[Word] = []
    free: bool = False  # It needs no place on a list of what may run.

    def __str__(self) -> str:
        words = self.assignments + self.words
        # Braces make several words of one.
        typed = {(word.start, word.typed): None for word in words}
        return shortened(" ".join(text for _, text in typed))


class Line(Struct):
    calls: dict[str, list[Call]] = {}  # By the program's base name.
    typed: list[Call] = []  # Those that the shell starts itself.
    reads: tuple[Operand, ...] = ()
    writes: tuple[Operand, ...] = ()
    urls: tuple[str, ...] = ()
    doubt: str = ""  # Why it might run anything, and how to write it plainly.
    indirect: str = ""  # What it does that could change the meaning of a command.
    incomplete: bool = False  # A terminal would wait for more.
    excess: str = ""  # Which limit it is past. Nothing else is known of such a line.


def shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:79] + "…"
