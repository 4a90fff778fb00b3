"""New pieces of YAML, written to be read: nothing in them is invisible or retyped."""

import io
import json
import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct
from ruamel.yaml import YAML, events
from ruamel.yaml.emitter import Emitter
from ruamel.yaml.tag import Tag

from obagent.diagnostics.wording import visible
from obagent.source.node import Tagged

_SHORT_LIST = 72  # Characters.
_TEXT_TAG = Tag(suffix="str")
# What some version of YAML reads as other than text. DSH and editors read these files too.
_RETYPED = re.compile(r"(?i)|~|null|true|false|yes|no|on|off|y|n|<<|=|[-+.\d]\S*|\d{4}-\d.*")


class Style(Struct, frozen=True):
    indent: int = 2  # Of a map under its key.
    dash: int = 2  # Of a list under its key.
    text_blocks: bool = True  # Whether text of several lines may be a `|` block.

    def lines(self, value: Any) -> list[str]:
        """Write a map's or a list's entries in block style, from the first column."""
        # Under a key, a list is indented as it is everywhere else.
        opened = self._emit(self._events(value, flow=False))[1:]
        margin = len(opened[0]) - len(opened[0].lstrip(" "))
        return [line[margin:] for line in opened]

    def inline(self, value: Any) -> str:
        """Write a value on one line, fit to stand inside brackets."""
        (line,) = self._emit(self._events([value], flow=True))
        return line[len("k: [") : -1].strip(" ")

    def _emit(self, value: Iterator[Any]) -> list[str]:
        yaml = YAML(typ="safe", pure=True)
        yaml.Emitter = _Emitter
        yaml.width = 1 << 30
        yaml.indent(mapping=self.indent, sequence=self.dash + 2, offset=self.dash)
        opening = events.StreamStartEvent(), events.DocumentStartEvent(), _map(False)
        closing = events.MappingEndEvent(), events.DocumentEndEvent(), events.StreamEndEvent()
        written = io.StringIO()
        yaml.emit([*opening, _scalar("k", None), *value, *closing], written)
        return written.getvalue().split("\n")[:-1]

    def _events(self, value: Any, *, flow: bool) -> Iterator[Any]:
        if isinstance(value, dict):
            yield _map(flow)
            for key, item in value.items():
                yield from self._events(key, flow=True)
                yield from self._events(item, flow=flow or _is_short_list(item))
            yield events.MappingEndEvent()
        elif isinstance(value, list):
            yield events.SequenceStartEvent(None, None, True, flow_style=flow)
            for item in value:
                yield from self._events(item, flow=flow or _is_short_list(item))
            yield events.SequenceEndEvent()
        elif isinstance(value, Tagged) and not value.text:
            # What a tagged map or list held is not known. Null fails the check of the result.
            yield _scalar("null", None)
        elif isinstance(value, Tagged):
            tag = Tag(suffix=value.tag.replace("!!", "tag:yaml.org,2002:", 1))
            yield events.ScalarEvent(None, tag, (False, False, False), value.text, style='"')
        elif isinstance(value, str):
            yield _scalar(value, self._quoting(value, flow))
        else:
            yield _scalar(_word(value), None)

    def _quoting(self, text: str, flow: bool) -> str | None:
        if "\n" in text:
            # A block that needs a hint about its edges would depend on the lines around it.
            plain_edges = not text[0].isspace() and not text.removesuffix("\n")[-1].isspace()
            fits = plain_edges and visible(text, keep="\n\t") == text
            return "|" if fits and self.text_blocks and not flow else '"'
        unsafe = _RETYPED.fullmatch(text) or (flow and re.search("[:?]", text))
        return '"' if unsafe or visible(text) != text else None


class _Emitter(Emitter):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Both are slow, and most of what they are asked comes again and again.
        self.analyze_scalar = cache(self.analyze_scalar)  # type: ignore[method-assign]
        self.prepare_tag = cache(self.prepare_tag)  # type: ignore[method-assign]

    def write_double_quoted(self, text: Any, split: Any = True) -> None:
        self.write_indicator(quoted(text), True)

    write_single_quoted = write_double_quoted


def quoted(text: str, quote: str = '"') -> str:
    """Escape what is invisible, and leave the letters of every script as they are."""
    if quote == "'" and text.isprintable() and visible(text) == text:
        return "'" + text.replace("'", "''") + "'"
    return re.sub(r"[^ -~]", _escaped, json.dumps(text, ensure_ascii=False))


def _escaped(found: re.Match[str]) -> str:
    number = ord(found[0])
    if visible(found[0]) == found[0] and number not in (0xFFFE, 0xFFFF):
        return found[0]
    return f"\\u{number:04X}" if number <= 0xFFFF else f"\\U{number:08X}"


def _is_short_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and not any(isinstance(item, dict | list) or "\n" in str(item) for item in value)
        and sum(len(str(item)) + 2 for item in value) <= _SHORT_LIST
    )


def _word(value: bool | float | None) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return json.dumps(value)


def _map(flow: bool) -> Any:
    return events.MappingStartEvent(None, None, True, flow_style=flow)


def _scalar(text: str, style: str | None) -> Any:
    return events.ScalarEvent(None, _TEXT_TAG, (True, True, True), text, style=style)
