"""Tells a known program's options from its operands."""

from collections.abc import Collection, Sequence

from obagent.judge.commands.tree import Word

_NO_VALUE = Word("", "")


def spelled(options: str) -> frozenset[str]:
    """`-ab --long` stands for `-a`, `-b` and `--long`."""
    words = options.split()
    short = (f"-{letter}" for word in words if word[1] != "-" for letter in word[1:])
    return frozenset([*short, *(word for word in words if word[1] == "-")])


class Arguments:
    """With `leading`, the first operand ends the options, as it does for `env` and `sudo`."""

    def __init__(self, words: Sequence[Word], valued: Collection[str], leading: bool = False):
        self.options: list[tuple[str, Word]] = []
        self.operands: list[Word] = []
        rest = iter(words)
        for word in rest:
            text = word.text
            if text == "--":
                self.operands += rest
            elif text.startswith("--"):
                name, equals, _ = text.partition("=")
                value = word.after(len(name) + 1) if equals else _NO_VALUE
                takes_next = name in valued and not equals
                self.options.append((name, next(rest, value) if takes_next else value))
            elif text.startswith("-") and text != "-":
                for at, letter in enumerate(text[1:64], 2):
                    if (name := f"-{letter}") in valued:
                        value = word.after(at) if text[at:] else next(rest, _NO_VALUE)
                        self.options.append((name, value))
                        break
                    self.options.append((name, _NO_VALUE))
            else:
                self.operands += [word, *rest] if leading else [word]

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.options if name in names and value.text]
