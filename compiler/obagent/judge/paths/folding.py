"""Names that a file system may take for the same."""

from functools import cache
from unicodedata import normalize

_LAST_CASED = 0x1E943


def folded(text: str) -> str:
    """Without case, letter for letter. The analysis can follow this exactly."""
    return text.lower() if text.isascii() else "".join(map(_folded_letter, text))


def normal(text: str) -> str:
    """As macOS compares names: `ß` is `ss`, and an accent may be a character of its own."""
    return text.lower() if text.isascii() else normalize("NFC", normalize("NFD", text).casefold())


def cases(letter: str) -> str:
    """Every character that folds to this one."""
    if letter.isascii():
        return letter + letter.upper() + {"k": "\N{KELVIN SIGN}", "s": "ſ"}.get(letter, "")
    return letter + _other_cases().get(letter, "")


def _folded_letter(letter: str) -> str:
    return next(form for form in (letter.casefold(), letter.lower(), letter) if len(form) == 1)


@cache
def _other_cases() -> dict[str, str]:
    others: dict[str, str] = {}
    for letter in map(chr, range(0x80, _LAST_CASED + 1)):
        if letter.casefold() != letter:
            others[_folded_letter(letter)] = others.get(_folded_letter(letter), "") + letter
    return others
