"""Word diffs, in time that grows with the length of the texts and not with its square."""

import re
from collections.abc import Iterator
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]

_CONTEXT = 40  # Characters kept on each side of an edit.
_MOST_PAIRS = 25_000_000  # Of tokens, for the alignment that reads best.
_MOST_EDITS = 10_000  # Past this a long text counts as rewritten.
# Chinese and Japanese put no spaces between words, so there each character is a token.
_TOKEN = re.compile(r"[^\W\u3040-\u9fff]+|.", re.DOTALL)


def word_diff(old: str, new: str) -> tuple[Piece, ...]:
    """Return all that was removed and added, with a little of the text around it."""
    pieces = [piece for piece in _pieces(old, new) if piece[1]]
    last = len(pieces) - 1
    return tuple(
        (kind, _shortened(text, index > 0, index < last) if kind == "same" else text)
        for index, (kind, text) in enumerate(pieces)
    )


def _pieces(old: str, new: str) -> Iterator[Piece]:
    if not old or not new:
        yield from (("removed", old), ("added", new))
        return
    from rapidfuzz.distance import Postfix, Prefix

    # Most edits are small, so most of the text need not be split. Cut at spaces, not in a word.
    start = old.rfind(" ", 0, Prefix.similarity(old, new)) + 1
    head, old, new = old[:start], old[start:], new[start:]
    end = old.find(" ", len(old) - Postfix.similarity(old, new))
    tail = old[end:] if end >= 0 else ""
    before, after = (_TOKEN.findall(text.removesuffix(tail)) for text in (old, new))
    same, removed, added = head, "", ""
    for is_same, was, now in _runs(before, after):
        if not is_same or (was == " " and (removed or added)):  # A phrase reads as one edit.
            removed, added = removed + was, added + now
        elif removed or added:
            yield from (("same", same), ("removed", removed), ("added", added))
            same, removed, added = was, "", ""
        else:
            same += was
    if removed or added:
        yield from (("same", same), ("removed", removed), ("added", added), ("same", tail))
    else:
        yield "same", same + tail


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
    from rapidfuzz.distance import Indel, Levenshtein

    if len(old) * len(new) <= _MOST_PAIRS:
        steps = Indel.opcodes(old, new)
    elif (edits := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        steps = Levenshtein.opcodes(old, new, score_hint=edits)
    else:
        yield False, "".join(old), "".join(new)
        return
    for tag, start, end, new_start, new_end in steps.as_list():
        yield tag == "equal", "".join(old[start:end]), "".join(new[new_start:new_end])


def _shortened(text: str, follows_edit: bool, precedes_edit: bool) -> str:
    if len(text) <= _CONTEXT * (follows_edit + precedes_edit + 1):
        return text
    after = text[:_CONTEXT].rsplit(" ", 1)[0].split("\n")[0] + " …" if follows_edit else ""
    before = "… " + text[-_CONTEXT:].split(" ", 1)[-1].split("\n")[-1] if precedes_edit else ""
    return "\n".join(filter(None, (after, before)))
