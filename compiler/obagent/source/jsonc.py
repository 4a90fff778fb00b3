"""JSON, with or without comments and trailing commas, and edits that keep every other byte."""

import json
import re
from typing import Any

from obagent.diagnostics import Refusal, refusal
from obagent.diagnostics.codes import Code
from obagent.source.node import KeyPath, Node
from obagent.source.text import Source

MAX_DEPTH = 64
_SPACE = re.compile(r"[ \t\r\n]*+")
_SPACE_OR_COMMENTS = re.compile(r"(?:[ \t\r\n]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]*+(?://[^\r\n]*+|/\*[^\r\n]*?\*/))*+")
_BLOCK_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]++|\\.)*+"|-?\d[\d.eE+-]*+|true|false|null')


def parse(source: Source, *, strict: bool = False) -> Node:
    """Read one value, or raise `Refusal`. `strict` refuses comments and trailing commas."""
    parser = _Parser(source, strict)
    node = parser.value(0)
    if parser.peek():
        raise parser.unexpected("the end of the file")
    return node


class _Parser:
    def __init__(self, source: Source, strict: bool) -> None:
        self.source, self.text, self.strict, self.at = source, source.text, strict, 0

    def peek(self) -> str:
        self.at = _end(_SPACE if self.strict else _SPACE_OR_COMMENTS, self.text, self.at)
        return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def value(self, depth: int) -> Node:
        if (opener := self.peek()) not in ("{", "["):
            return self.scalar()
        if depth >= MAX_DEPTH:
            raise self.refusal(f"more than {MAX_DEPTH} levels of nesting", code="limit-exceeded")
        node, closer = Node(None, self.source, self.at, 0), "}" if opener == "{" else "]"
        self.at += 1
        fields: dict[str, Node] = {}
        items: list[Node] = []
        while not self.take(closer):
            key = self.key(fields) if opener == "{" else None
            items.append(item := self.value(depth + 1))
            if key:
                item.key, fields[key.data] = key, item
            self.separator(closer)
        node.end = self.at
        return node.with_fields(fields) if opener == "{" else node.with_items(items)

    def separator(self, closer: str) -> None:
        if self.peek() == closer:
            return
        comma = self.at
        if not self.take(","):
            raise self.unexpected(f"`,` or `{closer}`")
        if self.strict and self.peek() == closer:
            self.at = comma
            raise self.refusal("this file can't have a trailing comma", "remove the comma")

    def key(self, taken: dict[str, Node]) -> Node:
        if self.peek() != '"':
            raise self.unexpected("a key in double quotes")
        if (key := self.scalar()).data in taken:
            help = "merge the two: a program that reads this file sees only the last"
            raise refusal("duplicate-key", f"`{key.data}` is written twice", key.at, help)
        if not self.take(":"):
            raise self.unexpected("`:`")
        return key

    def scalar(self) -> Node:
        found = _SCALAR.match(self.text, self.at)
        try:
            data = json.loads(found[0] if found else "")
        except ValueError:
            raise self.unexpected("a value") from None
        start, self.at = self.at, _end(_SCALAR, self.text, self.at)
        return Node(data, self.source, start, self.at, str(data))

    def unexpected(self, wanted: str) -> Refusal:
        if self.strict and self.text.startswith(("//", "/*"), self.at):
            return self.refusal("this file can't have comments", "remove the comment")
        return self.refusal(f"this is not valid JSON: expected {wanted}")

    def refusal(self, message: str, help: str = "", code: Code = "json-syntax") -> Refusal:
        return refusal(code, message, self.source.position(self.at), help or "correct it here")


def with_member(text: str, path: KeyPath, key: str | None, value: Any) -> str:
    """Add to the end of the object at `path`, or with no key, of the list there."""
    root = _root(text)
    node, newline = root.nearest(*path), "\r\n" if "\r\n" in text else "\n"
    members, outer = _members(node), _indent(text, node.start)
    step = next((_indent(text, _start(first)) for first in _members(root)), "") or "  "
    inner = _indent(text, _start(members[-1])) if members else ""
    inner = inner if len(inner) > len(outer) else outer + step
    written = json.dumps(value, indent=step, ensure_ascii=False)
    written = written if key is None else f"{json.dumps(key, ensure_ascii=False)}: {written}"
    written = f"\n{written}".replace("\n", newline + inner)
    if not members:
        inside = text[node.start + 1 : node.end - 1]
        at = node.start + 1 + len(inside.rstrip())
        closing = "" if inside.strip() or "\n" in inside else newline + outer
        return text[:at] + written + closing + text[at:]
    end = members[-1].end
    if (comma := _comma_after(text, end)) is not None:
        at = _end(_REST_OF_LINE, text, comma + 1)
        return f"{text[:at]}{written},{text[at:]}"
    at = _end(_REST_OF_LINE, text, end)
    return f"{text[:end]},{text[end:at]}{written}{text[at:]}"


def without_member(text: str, path: KeyPath) -> str:
    """Take out what `with_member` put at `path`."""
    root = _root(text)
    node, parent = root.nearest(*path), root.nearest(*path[:-1])
    earlier = [member.end for member in _members(parent) if member.end < node.end]
    begin = max(earlier, default=parent.start + 1)
    gap, after = text[begin : _start(node)], text[node.end :]
    if (comma := _comma_after(text, node.end)) is not None:
        after = text[node.end : comma] + text[comma + 1 :]
    elif (comma := _comma_after(gap, 0)) is not None:
        gap = gap[:comma] + gap[comma + 1 :]
    shorter = gap.rstrip(" \t").removesuffix("\n").removesuffix("\r")
    # A comment before it must not swallow the rest of this line.
    swallows = "//" in _BLOCK_COMMENT.sub("", shorter).rpartition("\n")[2]
    return text[:begin] + (gap if swallows and after[0] not in "\r\n" else shorter) + after


def with_text(text: str, path: KeyPath, written: str) -> str:
    """Replace the value at `path` with JSON that is already written."""
    node = _root(text).nearest(*path)
    return text[: node.start] + written + text[node.end :]


def _root(text: str) -> Node:
    return parse(Source("", text))


def _members(node: Node) -> list[Node]:
    return [*node.fields.values(), *node.items]


def _start(member: Node) -> int:
    return (member.key or member).start


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _comma_after(text: str, at: int) -> int | None:
    at = _end(_SPACE_OR_COMMENTS, text, at)
    return at if text.startswith(",", at) else None


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
