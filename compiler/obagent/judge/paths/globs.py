"""The wildcards of one name, as git reads them: `*`, `?`, `[a-z]`, and `\\` to escape."""

import re
from collections.abc import Callable
from itertools import groupby

from msgspec import Struct


class OneOf(Struct, frozen=True):
    """One character of a name."""

    letters: frozenset[str]
    negated: bool = False


ANY_LETTER = OneOf(frozenset(), negated=True)
STAR = None
Token = str | OneOf | None  # A plain character, a choice of one, or `STAR`.
Glob = tuple[Token, ...]

NAMED_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": " \t",
    "cntrl": "\x01-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": "!-/:-@[-`{-~",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
TOKEN = r"(?s)\\.|\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|."
CLASS_ITEM = r"(?s)\[:(\w+):\]|\\?(.)(?:-\\?(.))?"


def parse(name: str, fold: Callable[[str], str]) -> Glob:
    if not any(special in name for special in "*?[\\"):
        return tuple(fold(name))
    tokens: list[Token] = []
    for token in re.findall(TOKEN, fold(name) if "[" not in name else name):
        if token[0] == "*":
            tokens.append(STAR)
        elif token == "?":
            tokens.append(ANY_LETTER)
        elif token[0] == "[" and len(token) > 1:
            negated = token[1] in "!^"
            tokens.append(OneOf(frozenset(map(fold, _members(token[1 + negated : -1]))), negated))
        else:
            tokens.append(token[-1])
    runs = groupby(tokens, key=lambda token: isinstance(token, str))
    return tuple(t for plain, run in runs for t in (fold("".join(map(str, run))) if plain else run))


def _members(items: str) -> set[str]:
    members = set()
    for named, first, last in re.findall(CLASS_ITEM, items):
        if named:
            members |= _members(NAMED_CLASSES.get(named, ""))
        else:  # A range past ASCII is a mistake, so it need not cost us a million letters.
            members |= {first, *map(chr, range(ord(first), min(ord(last or first), 0x7F) + 1))}
    return members


def plain_runs(glob: Glob) -> list[str]:
    runs = groupby(glob, key=lambda token: isinstance(token, str))
    return ["".join(map(str, run)) for plain, run in runs if plain]


def is_plain(glob: Glob) -> bool:
    return all(isinstance(token, str) for token in glob)


def accepts(token: str | OneOf, letter: str) -> bool:
    if isinstance(token, str):
        return token == letter
    return letter != "/" and (letter in token.letters) != token.negated


def sample(glob: Glob, star: str) -> str:
    """A name that looks natural, and most likely matches."""
    return "".join(star if token is None else _sample_letter(token) for token in glob)


def _sample_letter(token: str | OneOf) -> str:
    if isinstance(token, str):
        return token
    return next((letter for letter in ("x", *sorted(token.letters)) if accepts(token, letter)), "_")


def regex(glob: Glob) -> str:
    """Match a name and its `/`. Each `*` but the last takes the first fit and never goes back."""
    pieces = [""]
    for token in glob:
        if token is STAR:
            pieces.append("")
        elif isinstance(token, str):
            pieces[-1] += re.escape(token)
        else:
            letters = re.escape("".join(sorted(each for each in token.letters if len(each) == 1)))
            pieces[-1] += (
                f"[^/{letters}]" if token.negated else f"(?!/)[{letters}]" if letters else "(?!)"
            )
    if len(pieces) == 1:
        return f"{pieces[0]}/"
    first, *middle, last = pieces
    return f"(?>(?!/){first}{''.join(f'(?>[^/]*?{piece})' for piece in middle)}[^/]*{last}/)"
