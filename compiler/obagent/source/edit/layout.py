"""How a YAML file is written: where each entry, alias, comma and colon stands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from yaml import events

from obagent.source.node import Node
from obagent.source.yaml_tabs import event_reader

# Between two nodes there are only blanks, comments and indicators.
_BLANK = r"(?:\s|#[^\r\n]*+)*+"
_GAP = re.compile(_BLANK)
_COLON = re.compile(_BLANK + ":")
_COMMA = re.compile(_BLANK + ",")


class Span(Struct, eq=False, gc=False):
    """A value as written. It starts at its anchor or tag and ends at its last character."""

    kind: Literal["leaf", "alias", "map", "list"]
    data: Any  # With `<<` as a key like any other.
    start: int
    end: int
    anchor: str | None
    flow: bool = False
    block_text: bool = False
    quote: str = ""
    entries: list[Entry] = []

    def walk(self) -> Iterator[Span]:
        yield self
        for entry in self.entries:
            if entry.key:
                yield from entry.key.walk()
            yield from entry.value.walk()


class Entry(Struct, eq=False, gc=False):
    """A key with its value, or an item of a list."""

    name: str  # The key, or the item's index.
    key: Span | None
    value: Span
    start: int
    head: int | None  # Just past its `:` or `-`.
    end: int
    comma: int | None  # Where the comma after it stands.

    @property
    def merges(self) -> bool:
        return self.key is not None and self.name == "<<" and self.key.end - self.key.start == 2


def layout(root: Node) -> Span:
    """Lay out a document that was parsed without merge keys."""
    text = root.source.text
    stream = iter(event_reader(text), None)
    for event in stream:
        if isinstance(event, events.NodeEvent) and event.start_mark.index == root.start:  # type: ignore[union-attr]
            return _span(text, event, stream, root)
    return Span("leaf", None, len(text), len(text), None)


def _span(text: str, event: Any, stream: Iterator[Any], node: Node | None) -> Span:
    """`node` is missing under a tag, where the values are not read."""
    start, end = event.start_mark.index, event.end_mark.index
    span = Span("leaf", node.data if node else None, start, end, event.anchor)
    if isinstance(event, events.AliasEvent):
        span.kind = "alias"
    elif isinstance(event, events.ScalarEvent):
        span.block_text = event.style in ("|", ">")
        span.quote = event.style if event.style in ("'", '"') else ""
        if span.block_text:
            span.end = start + len(text[start:end].rstrip(" \t\r\n"))
    else:
        _fill(span, text, event, stream, node)
    return span


def _fill(span: Span, text: str, opening: Any, stream: Iterator[Any], node: Node | None) -> None:
    is_map = isinstance(opening, events.MappingStartEvent)
    span.flow = bool(opening.flow_style)
    if node and node.children is not None:
        span.kind = "map" if is_map else "list"
    children = iter((node.fields.values() if is_map else node.items) if node else ())
    # The opening event of a list that is level with its key takes in the first dash.
    level = not is_map and not span.flow and text[span.end : span.end + 1] != "-"
    cursor = span.end - level
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        child = next(children, None)
        start = _past(_GAP, text, cursor) or cursor
        if is_map:
            key = _span(text, event, stream, child.key if child else None)
            value = _span(text, next(stream), stream, child)
            name = str(child.key.text) if child and child.key else ""
            head = (
                _past(_COLON, text, key.end)
                if value.start > key.end or value.end > value.start
                else None
            )
            end = value.end if value.end > value.start else head or key.end
        else:
            key, value, name = None, _span(text, event, stream, child), str(len(span.entries))
            head = None if span.flow else start + 1
            end = value.end if value.end > value.start else start + 1
        if value.end <= value.start:
            value.start = value.end = end
        past_comma = _past(_COMMA, text, end) if span.flow else None
        span.entries.append(
            Entry(name, key, value, start, head, end, past_comma and past_comma - 1)
        )
        cursor = past_comma or end
    closing: Any = event
    bracketed = span.flow and closing.end_mark.index > closing.start_mark.index
    span.end = closing.end_mark.index if bracketed else span.entries[-1].end


def _past(pattern: re.Pattern[str], text: str, start: int) -> int | None:
    found = pattern.match(text, start)
    return found.end() if found else None
