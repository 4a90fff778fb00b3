"""What words become, as far as the line itself tells."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from obagent.judge.commands.tree import HOLE, QUOTED, Budget, Word

_RANGE = re.compile(r"(-?\d{1,9}|[A-Za-z])\.\.(-?\d{1,9}|[A-Za-z])(?:\.\.-?(\d{1,9}))?", re.A)
_LONGEST_RANGE = 64


def expanded(words: list[Word], values: Mapping[str, Word], budget: Budget) -> list[Word]:
    """Fill in the variables that have `values`, and spell out braces."""
    result: list[Word] = []
    for word in words:
        if word.variables or "{" in word.shape:
            for field in _filled(word, values, budget):
                result += _braces(field, budget)
        else:
            result.append(word)
    return result


def _filled(word: Word, values: Mapping[str, Word], budget: Budget) -> Iterator[Word]:
    if not any(name in values for name in word.variables):
        yield word
        return
    first, *pieces = word.text.split(HOLE)
    at = len(first)
    texts, shapes = [first], [word.shape[:at]]
    for name, piece in zip(word.variables, pieces, strict=True):
        value = values.get(name) or Word(HOLE, word.shape[at])
        budget.spend(0, len(value.text))
        splits = name in values and word.shape[at] == HOLE
        texts += value.text, piece
        shapes += value.text if splits else value.shape, word.shape[at + 1 : at + 1 + len(piece)]
        at += 1 + len(piece)
    text, shape = "".join(texts), "".join(shapes)
    for field in re.finditer(r"[^ \t\n]+", shape):
        budget.spend(1)
        yield Word(text[field.start() : field.end()], field[0], word.typed, word.start)


def _braces(word: Word, budget: Budget) -> Iterator[Word]:
    waiting = [word]
    while waiting:
        word = waiting.pop()
        budget.spend(1, len(word.text))
        if group := _group(word, budget):
            start, end, choices = group
            budget.spend(0, len(word.text) * len(choices))
            for choice in reversed(choices):
                text = word.text[:start] + choice.text + word.text[end:]
                shape = word.shape[:start] + choice.shape + word.shape[end:]
                waiting += [Word(text, shape, word.typed, word.start)] if text else []
        else:
            yield word


def _group(word: Word, budget: Budget) -> tuple[int, int, list[Word]] | None:
    """Find the first braces that expand: where they start and end, and what they stand for."""
    opened: list[list[int]] = []
    first = None
    for found in re.finditer("[{,}]", word.shape):
        budget.spend(0, 8)
        if found[0] == "{":
            opened.append([found.start()])
        elif opened:
            opened[-1].append(found.start())
            if found[0] == "}":
                marks = opened.pop()
                expands = len(marks) > 2 or _RANGE.fullmatch(word.shape, marks[0] + 1, marks[1])
                if expands and (first is None or marks[0] < first[0]):
                    first = marks
    if first is None:
        return None
    spans = [slice(start + 1, end) for start, end in pairwise(first)]
    choices = [Word(word.text[span], word.shape[span]) for span in spans]
    return first[0], first[-1] + 1, choices if len(choices) > 1 else _range(choices[0].text)


def _range(text: str) -> list[Word]:
    first, last, *step = text.split("..")
    letters = first.isalpha() and last.isalpha()
    if letters or not re.search(r"[A-Za-z]|\b0\d", text):
        start, stop = (ord(first), ord(last)) if letters else (int(first), int(last))
        sign = 1 if start <= stop else -1
        numbers = range(start, stop + sign, sign * (abs(int(step[0])) or 1 if step else 1))
        if len(numbers) <= _LONGEST_RANGE:
            return [Word.literal(chr(number) if letters else str(number)) for number in numbers]
    return [Word(HOLE, QUOTED)]
