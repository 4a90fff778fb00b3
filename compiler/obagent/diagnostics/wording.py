"""Phrases that many messages share."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import msgspec


def visible(text: str, keep: str = "") -> str:
    """Spell out each character that hides, reorders or controls other text, but those in `keep`."""
    if text.isascii() and text.isprintable():
        return text
    return _hidden(keep).sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


@cache
def _hidden(keep: str) -> re.Pattern[str]:
    """The list is a file, so that the hosts' plugins can refuse the same characters."""
    kinds = msgspec.json.decode(Path(__file__).with_name("hidden.json").read_bytes())
    ranges = " ".join(each for kind in kinds.values() for each in kind)
    members = re.sub(r"(\w+) ?", lambda point: rf"\U{point[1]:0>8}", ranges)
    return re.compile(f"[{members}]" + (f"(?<![{re.escape(keep)}])" if keep else ""))


def without_log_commands(text: str) -> str:
    """GitHub's runner obeys `::` at the start of any line that is printed, and `##[` anywhere."""
    if "#" not in text and "::" not in text:
        return text
    colour = r"(?:\x1b\[[\d;]*m)*"  # It is stripped later, so it hides nothing.
    text = re.sub(rf"(#{colour})#(?={colour}(?:vso{colour})?\[)", r"\1<U+0023>", text)
    return re.sub(r"(?m)^([^\S\n]*:):", r"\1<U+003A>", text)


def listed(names: Iterable[str], joint: str = "and", most: int = 8) -> str:
    """Return "`a`, `b` and `c`", cut short after `most` names."""
    words = [f"`{name}`" for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return joined(words, joint)


def joined(words: Iterable[str], joint: str = "and") -> str:
    *others, last = [*words] or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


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
