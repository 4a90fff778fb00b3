"""Phrases that many messages share."""

import re
from collections.abc import Collection, Iterable
from unicodedata import category

# Letters and marks by category, yet they draw nothing: fillers and variation selectors.
_BLANKS = frozenset(
    map(
        chr,
        (0x34F, 0x115F, 0x1160, 0x3164, 0xFFA0, *range(0xFE00, 0xFE0E), *range(0xE0100, 0xE01F0)),
    )
)


def visible(text: str, keep: str = "") -> str:
    """Spell out each character that hides, reorders or controls other text, but those in `keep`."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        f"<U+{ord(character):04X}>" if _hides(character) and character not in keep else character
        for character in text
    )


def without_log_commands(text: str) -> str:
    """GitHub's runner obeys `::` at the start of any line that is printed, and `##[` anywhere."""
    if "#" not in text and "::" not in text:
        return text
    colour = r"(?:\x1b\[[\d;]*m)*"  # It is stripped later, so it hides nothing.
    text = re.sub(rf"(#{colour})#(?={colour}(?:vso{colour})?\[)", r"\1<U+0023>", text)
    return re.sub(r"(?m)^([^\S\n]*:):", r"\1<U+003A>", text)


def _hides(character: str) -> bool:
    kind = category(character)
    return character != " " and (
        kind[0] == "Z" or kind in ("Cc", "Cf", "Cs", "Co") or character in _BLANKS
    )


def listed(names: Iterable[str], joint: str = "and", most: int = 8) -> str:
    """Return "`a`, `b` and `c`", cut short after `most` names."""
    words = [f"`{name}`" for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, known: Collection[str], otherwise: str = "") -> str:
    """Offer the known word that `word` is most likely a typo of, or else say `otherwise`."""
    from rapidfuzz import distance, process, utils

    likely = process.extractOne(
        word[:200],
        sorted(known),
        scorer=distance.OSA.normalized_similarity,
        processor=utils.default_process,
        score_cutoff=0.6,
    )
    return f"did you mean `{likely[0]}`?" if likely else otherwise
