"""The fields at the top of a Markdown file: as YAML, or failing that as people meant them."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from obagent.diagnostics import Position, Refusal
from obagent.source.node import Node
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

DESCRIPTION = "description"

_MARKER = re.compile(r"^---[^\S\n]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""["']?([^\W\d][\w -]{0,40}?)["']?[^\S\n]{0,8}[:：]""")
# A key as other formats write it: `tools = Read`, `tools Read`, `- tools: Read`, `**tools**: Read`.
_ALMOST_KEY = re.compile(r"[-*_` ]{0,4}([A-Za-z][\w-]{0,40})[*`]{0,2}(?: {0,8}[=:]| +\[?[A-Z])")
_NO_COMMENT = re.compile(r"[ \t]+#\S.*")
# Examples in a description often make valid YAML, with these for keys.
_PROSE_KEYS = frozenset({"user", "assistant", "context", "example", "examples", "commentary"})


class Field(Struct, frozen=True):
    key: str
    value: Any  # A scalar is its text as typed, or None.
    at: Position
    tidy: bool = True  # False if lines that can't belong to it follow it.


class Document(Struct, frozen=True):
    fields: list[Field]  # In order, repeats included.
    body: str


def read_document(source: Source, is_key: Callable[[str], bool]) -> Document | None:
    """Return None for a file with no front matter. `is_key` knows the words that start a field."""
    source = source.with_line_feeds()
    opening = _MARKER.match(source.text)
    closing = opening and _MARKER.search(source.text, opening.end())
    if not opening or not closing:
        return None
    header = Source(source.name, "\n" + source.text[opening.end() : closing.start()])
    root = _parsed(header)
    if root and root.fields and all(_is_plain_key(key) for key in root.fields):
        fields = [
            Field(key, _prose(node) if key == DESCRIPTION else value_of(node), node.key_at)
            for key, node in root.fields.items()
        ]
    else:
        fields = _fields_by_line(header, is_key)
    return Document(fields, source.text[closing.end() :])


def _is_plain_key(key: str) -> bool:
    return key.lower() not in _PROSE_KEYS and bool(re.fullmatch(r"[a-z_][\w.-]*", key))


def _parsed(source: Source) -> Node | None:
    try:
        return parse_yaml(source, keep_tags=True)
    except Refusal as refusal:
        if refusal.diagnostics[-1].code == "limit-exceeded":
            raise
        return None


def value_of(node: Node) -> Any:
    return node.text if isinstance(node.data, bool | int | float) else node.data


def _prose(node: Node) -> Any:
    """In `Fix issue #12 now`, YAML sees a comment where the writer meant none."""
    text, value = node.source.text, value_of(node)
    plain = isinstance(value, str) and text[node.start] not in "\"'|>"
    rest = _NO_COMMENT.match(text, node.end)
    return value + rest[0] if plain and rest else value


class _Lines(Struct):
    key: str
    start: int
    rest: list[str]  # What follows the colon, line by line.
    tidy: bool = True


def _fields_by_line(header: Source, is_key: Callable[[str], bool]) -> list[Field]:
    """A description runs on until a line starts with a key that `is_key` knows."""
    chunks: list[_Lines] = []
    for start, line in zip(header.line_starts, header.text.split("\n"), strict=True):
        last = chunks[-1] if chunks else None
        in_prose = last is None or last.key == DESCRIPTION
        indent = len(line) - len(line.lstrip())
        found = _KEY.match(line, indent)
        if found and _starts_field(found[1], indent, last, is_key):
            chunks.append(_Lines(found[1], start + indent, [line[found.end() :]]))
        elif not indent and (almost := _ALMOST_KEY.match(line)) and _is_about(almost[1], is_key):
            chunks.append(_Lines(almost[1], start + almost.start(1), ["[?"], tidy=False))
        elif last:
            last.rest.append(line)
            last.tidy &= in_prose or bool(indent) or line[:1] in ("", "-", "#", "]")
    return [field for chunk in chunks for field in _fields(header, chunk)]


def _is_about(word: str, is_key: Callable[[str], bool]) -> bool:
    """To pass over a line about tools would give the agent all of them."""
    return is_key(word) and bool(re.search("(?i)tools|permission", word))


def _starts_field(
    key: str, indent: int, last: _Lines | None, is_key: Callable[[str], bool]
) -> bool:
    if last is None:
        return True
    if indent:  # Under a key that has its value already, it is indented by mistake.
        return is_key(key) and not re.match(r"\s*([|>\[{\"'#]|$)", last.rest[0])
    return is_key(key) or last.key != DESCRIPTION


def _fields(header: Source, chunk: _Lines) -> list[Field]:
    at = header.position(chunk.start, chunk.start + len(chunk.key))
    text = "\n".join([chunk.rest[0].lstrip(), *chunk.rest[1:]])
    # YAML would cut plain prose short at a `#`, and join its lines.
    if chunk.key != DESCRIPTION or text[:1] in "\"'|>":
        root = _parsed(Source(header.name, f"k: {text.expandtabs(2)}\n"))
        if root and root.fields:
            keys = [chunk.key, *[*root.fields][1:]]
            nodes = zip(keys, root.fields.values(), strict=True)
            return [Field(key, value_of(node), at) for key, node in nodes]
    text = re.sub(r"\A[|>][-+]?\n", "", text).strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return [Field(chunk.key, text[1:-1] if quoted else text, at, chunk.tidy)]
