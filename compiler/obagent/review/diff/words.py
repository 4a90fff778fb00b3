"""Word diffs, in time that grows with the length of the texts and not with its square."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]
_Edit = tuple[str, str, str, str]  # What stays before it, what goes, what comes, what stays after.

_CONTEXT = 40  # Characters kept on each side of an edit.
_MOST_PAIRS = 25_000_000  # Of tokens, for the alignment that reads best.
_MOST_EDITS = 10_000  # Past this a long text counts as rewritten.
_FEW_RUNS = 5  # So few shared passages read well, however much else differs.
# Chinese and Japanese put no spaces between words, so there each character is a token.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+")
_TOKEN = re.compile(rf"{_WORD.pattern} ?|.", re.DOTALL)


def word_diff(old: str, new: str) -> tuple[Piece, ...]:
    """Return all that was removed and added, with a little of the text around it."""
    pieces: list[Piece] = []
    same = ""
    for before, removed, added, after in _edits(old, new) if old and new else [("", old, new, "")]:
        same += before
        if removed or added:
            pieces += ("same", _shortened(same, bool(pieces), True)), ("removed", removed)
            pieces.append(("added", added))
            same = ""
        same += after
    pieces.append(("same", _shortened(same, bool(pieces), False)))
    return tuple(piece for piece in pieces if piece[1])


def _edits(old: str, new: str) -> Iterator[_Edit]:
    from rapidfuzz.distance import Postfix, Prefix

    # Most edits are small, so most of the text need not be split. Cut at spaces, not in a word.
    start = old.rfind(" ", 0, Prefix.similarity(old, new)) + 1
    yield old[:start], "", "", ""
    old, new = old[start:], new[start:]
    end = old.find(" ", len(old) - Postfix.similarity(old, new))
    tail = old[end:] if end >= 0 else ""
    was, now = (_TOKEN.findall(text.removesuffix(tail)) for text in (old, new))
    done, new_done = 0, 0
    for at, new_at, length in _common_runs(was, now):
        if (at, new_at) != (done, new_done):
            yield _trimmed("".join(was[done:at]), "".join(now[new_done:new_at]))
        done, new_done = at + length, new_at + length
        yield "".join(was[at:done]), "", "", ""
    yield tail, "", "", ""


def _common_runs(old: list[str], new: list[str]) -> Iterable[tuple[int, int, int]]:
    """Return each run's start on both sides, and its length. The last is empty, at the end."""
    from rapidfuzz.distance import Indel, Levenshtein

    rewritten = [(len(old), len(new), 0)]
    if len(old) * len(new) <= _MOST_PAIRS:
        edits = Indel.editops(old, new)
    elif (count := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        edits = Levenshtein.editops(old, new, score_hint=count)
    else:
        return rewritten
    # Words that two different texts share by chance would only chop both up.
    runs = edits.as_matching_blocks()
    if len(runs) > _FEW_RUNS and len(edits) > max(len(old), len(new)) / 2:
        return rewritten
    return ((run.a, run.b, run.size) for run in runs)


def _trimmed(removed: str, added: str) -> _Edit:
    """Take out what only the splitting put in: a word before a changed space, or the space."""
    word = _WORD.match(removed)
    same = word[0] if word and (other := _WORD.match(added)) and other[0] == word[0] else ""
    removed, added = removed[len(same) :], added[len(same) :]
    if removed.endswith(" ") and added.endswith(" "):
        return same, removed[:-1], added[:-1], " "
    return same, removed, added, ""


def _shortened(text: str, follows_edit: bool, precedes_edit: bool) -> str:
    if len(text) <= _CONTEXT * (follows_edit + precedes_edit + 1):
        return text
    after = text[:_CONTEXT].rsplit(" ", 1)[0].split("\n")[0] + " …" if follows_edit else ""
    before = "… " + text[-_CONTEXT:].split(" ", 1)[-1].split("\n")[-1] if precedes_edit else ""
    return "\n".join(filter(None, (after, before)))
