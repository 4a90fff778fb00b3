"""Gets libyaml past tabs that YAML allows: on a line with no value, and first in a `|` block.

Each is swapped for one other character, so that no offset moves.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from yaml import MarkedYAMLError, events
from yaml._yaml import CParser

_MOST_NESTING = 1_000  # Far past what any reader takes. libyaml slows down with depth.
_LINE_START = r"(?<![^\r\n])"
_HEADER = r"[|>][-+]?(?:[ \t]++#[^\r\n]{0,500}+|[ \t]*+)[\r\n]"  # With no digit for the indent.
_PROPERTIES = r"(?:[&!]\S*+\s++)*+"
_TABS = {
    "first": _HEADER + r"(?:[ \t]*+[\r\n])*+ ++(\t)",
    "comment": _LINE_START + r" *+(\t)[ \t]*+#",
    "blank": _LINE_START + r"( *+\t[ \t]*+)(?![^\r\n])",
}
# The first keeps a block's extent, and the second the meaning of all else.
_IN_A_BLOCK = {"first": "#", "comment": "#", "blank": "\n"}
_ELSEWHERE = {"first": "\t", "comment": "#", "blank": " "}

Swap = tuple[int, int, str]


def event_reader(text: str) -> Callable[[], Any]:
    """Return libyaml's `get_event` for the text."""
    tabs = _tabs(text) if "\t" in text else []
    if not tabs or not _stops_at_a_tab(text):
        return CParser(text).get_event
    trial = _swapped(text, ((start, end, _IN_A_BLOCK[kind]) for start, end, kind in tabs))
    scalars: list[Any] = []
    with suppress(MarkedYAMLError):
        _find_scalars(trial, scalars)
    starts = [scalar.start_mark.index for scalar in scalars]
    swaps = []
    for start, end, kind in tabs:
        index = bisect_right(starts, start) - 1
        if index < 0 or start >= scalars[index].end_mark.index:
            swaps.append((start, end, _ELSEWHERE[kind]))
        elif re.compile(_PROPERTIES + _HEADER).match(text, starts[index]):
            swaps.append((start, end, _IN_A_BLOCK[kind]))
    swapped = _swapped(text, swaps)
    next_event: Any = CParser(swapped).get_event

    def get_event() -> Any:
        event = next_event()
        if getattr(event, "style", None) in ("|", ">"):
            place = slice(event.start_mark.index, event.end_mark.index)
            if swapped[place] != text[place]:
                event.value = _block_value(text[place])
        return event

    return get_event


def _tabs(text: str) -> list[Swap]:
    found = {match.span(1): kind for kind, tab in _TABS.items() for match in re.finditer(tab, text)}
    return sorted((*span, kind) for span, kind in found.items())


def _stops_at_a_tab(text: str) -> bool:
    try:
        _find_scalars(text, [])
    except MarkedYAMLError as error:
        return text.startswith("\t", getattr(error.problem_mark, "index", 0))
    return False


def _find_scalars(text: str, found: list[Any]) -> None:
    """Add each scalar that is quoted or a block."""
    depth = 0
    event: Any
    for event in iter(CParser(text).get_event, None):
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)
        if depth > _MOST_NESTING:
            return
        if getattr(event, "style", None):
            found.append(event)


def _swapped(text: str, swaps: Iterable[Swap]) -> str:
    pieces: list[str] = []
    cursor = 0
    for start, end, character in swaps:
        pieces += text[cursor:start], character * (end - start)
        cursor = end
    return "".join([*pieces, text[cursor:]])


def _block_value(written: str) -> str:
    """Read a block by itself. Told its indent, libyaml takes any tab in it."""
    header, *lines = re.split(r"\r\n?|\n", re.sub(f"^{_PROPERTIES}", "", written))
    first = next((line for line in lines if line.strip(" \t")), None) or next(
        (line for line in lines if re.match(" +\t", line)), ""
    )
    indent = " " * (len(first) - len(first.lstrip(" ")))
    body = (
        f" {line[len(indent) :]}" if first and line.startswith(indent) else "" for line in lines
    )
    stream: Any = iter(CParser("\n".join([f"k: {header[0]}1{header[1:]}", *body])).get_event, None)
    return str([event.value for event in stream if isinstance(event, events.ScalarEvent)][1])
