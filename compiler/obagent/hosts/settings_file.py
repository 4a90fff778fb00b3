"""obagent's part of a host's JSON settings: put in beside the user's, and taken out again."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from obagent.diagnostics import Diagnostic, refusal
from obagent.diagnostics.wording import listed
from obagent.source import jsonc
from obagent.source.node import Node
from obagent.source.reader import display_name, read_bytes
from obagent.source.text import Source, decode
from obagent.source.write import holds

Keys = tuple[str, ...]
Files = dict[Path, bytes | None]
_NEW = "{}\n"
_FILE = "file"  # In the memo: "none" if there was none, or its text if that was blank.


class Put(Struct, frozen=True):
    """A key that has obagent's value while it is installed."""

    path: Keys
    value: Any
    separator: str = ""  # With one, the key holds a list in one string, and the value joins it.


class Add(Struct, frozen=True):
    """An item at the end of a list. `mark` is text by which any release knows its own item."""

    path: Keys
    value: Any
    mark: str


Part = Put | Add


class SettingsFile:
    def __init__(self, path: Path, memo: Path, *, strict: bool = False) -> None:
        """`memo` keeps what our parts displaced. A `strict` host takes no comments."""
        self.path, self.memo, self.name = path, memo, display_name(path)
        data = read_bytes(path) if path.exists() else b""
        self._mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
        self._text = decode(self.name, data).text
        text = self._text if self._text.strip() else _NEW
        self.root = jsonc.parse(Source(self.name, text), strict=strict)
        _expect(self.root, dict, "the whole file")

    def lacking(self, parts: Sequence[Part]) -> list[Part]:
        return [part for part in parts if _values(self.root, part) != [part.value]]

    def displaced(self, path: Keys) -> Any:
        """Return the user's own value, which a `Put` has replaced, if it has."""
        written = self._read_memo().get(_name(path))
        return jsonc.parse(Source("", written)).data if written else None

    def faults(
        self, parts: Sequence[Part], scripts: Mapping[Path, bytes], help: str
    ) -> Iterator[Diagnostic]:
        """Say what is no longer as an install left it. `scripts` are those that a host runs."""
        if lacking := self.lacking(parts):
            keys = listed(".".join(part.path) for part in lacking)
            message = f"obagent's part of {keys} is missing or altered in `{self.name}`"
            yield Diagnostic(code="not-enforced", message=message, help=help)
        for file, data in scripts.items():
            if not (holds(file, data) and os.access(file, os.X_OK)):
                message = f"`{display_name(file)}` is missing or altered, so calls are refused"
                yield Diagnostic(code="damaged-install", message=message, help=help)

    def with_parts(self, parts: Sequence[Part]) -> Files:
        """Return the files to write, in order. Raise `Refusal` if the parts have no room."""
        if not self.lacking(parts):
            return {}
        for part in parts:
            for depth in range(1, len(part.path) + isinstance(part, Add)):
                if node := self.root.find(*part.path[:depth]):
                    kind = list if depth == len(part.path) else dict
                    _expect(node, kind, f"`{'.'.join(part.path[:depth])}`")
        old = self._read_memo()
        text = self._without(parts, old)
        memo = {_FILE: old[_FILE]} if _FILE in old else {}
        if not self._text.strip():
            memo[_FILE] = self._text if self.path.exists() else "none"
        for part in parts:
            text = _with(text, part, memo)
        return {self.memo: json.dumps(memo).encode(), self.path: self._mark + text.encode()}

    def without_parts(self, parts: Sequence[Part]) -> Files:
        """Return the files to write, in order. None removes one."""
        memo, files = self._read_memo(), Files()
        if (text := self._without(parts, memo)) != self.root.source.text:
            text = memo.get(_FILE, text) if text == _NEW else text
            files[self.path] = None if text == "none" else self._mark + text.encode()
        return files | {self.memo: None} if self.memo.exists() else files

    def _without(self, parts: Sequence[Part], memo: dict[str, str]) -> str:
        text = self.root.source.text
        marked = any(_values(self.root, part) for part in parts if isinstance(part, Add))
        # With no other trace of an install, a value that is like ours is the user's own.
        for part in reversed(parts if marked or self.memo.exists() else ()):
            text = _without(text, part, memo)
        return text

    def _read_memo(self) -> dict[str, str]:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self.memo.read_bytes(), type=dict[str, str])
        return {}


def _values(root: Node, part: Part) -> list[Any]:
    """What stands in the part's place."""
    if (node := root.find(*part.path)) is None:
        return []
    if isinstance(part, Put):
        return [part.value] if part.value in _pieces(node, part) else []
    return [item.data for item in node.items if _is_marked(item, part)]


def _pieces(node: Node, part: Put) -> list[Any]:
    return [*filter(None, str(node.data).split(part.separator))] if part.separator else [node.data]


def _is_marked(item: Node, part: Add) -> bool:
    return json.dumps(part.mark)[1:-1] in json.dumps(item.data)


def _with(text: str, part: Part, memo: dict[str, str]) -> str:
    root, path = jsonc.parse(Source("", text)), part.path
    depth = max(n for n in range(len(path) + 1) if root.find(*path[:n]))
    node = root.nearest(*path)
    if not node.data or (isinstance(part, Put) and depth == len(path)):
        memo[_name(path[:depth])] = text[node.start : node.end]
    if isinstance(part, Put) and depth == len(path):
        data = (
            part.separator.join([*_pieces(node, part), part.value])
            if part.separator
            else part.value
        )
        return jsonc.with_text(text, path, json.dumps(data, ensure_ascii=False))
    if depth == len(path):
        return jsonc.with_member(text, path, None, part.value)
    value = [part.value] if isinstance(part, Add) else part.value
    for key in reversed(path[depth + 1 :]):
        value = {key: value}
    return jsonc.with_member(text, path[:depth], path[depth], value)


def _without(text: str, part: Part, memo: dict[str, str]) -> str:
    path = part.path
    if (node := jsonc.parse(Source("", text)).find(*path)) is None:
        return text
    if isinstance(part, Add):
        ours = [index for index, item in enumerate(node.items) if _is_marked(item, part)]
        for index in reversed(ours):
            text = jsonc.without_member(text, (*path, index))
        return _pruned(text, path, memo) if ours else text
    if part.value not in (pieces := _pieces(node, part)):
        return text
    rest = part.separator.join(piece for piece in pieces if piece != part.value)
    if rest and rest != json.loads(memo.get(_name(path), "null")):
        return jsonc.with_text(text, path, json.dumps(rest, ensure_ascii=False))
    if _name(path) in memo:
        return jsonc.with_text(text, path, memo[_name(path)])
    return _pruned(jsonc.without_member(text, path), path[:-1], memo)


def _pruned(text: str, path: Keys, memo: dict[str, str]) -> str:
    """Remove the lists and objects that were there only to hold a part."""
    node = jsonc.parse(Source("", text)).nearest(*path)
    if text[node.start + 1 : node.end - 1].strip():
        return text
    if _name(path) in memo or not path:
        return jsonc.with_text(text, path, memo.get(_name(path), "{}"))
    return _pruned(jsonc.without_member(text, path), path[:-1], memo)


def _name(path: Keys) -> str:
    return json.dumps(path)


def _expect(node: Node, kind: type, what: str) -> None:
    if not isinstance(node.data, kind):
        shape = "a list, in `[ ]`" if kind is list else "an object, in `{ }`"
        raise refusal("invalid-value", f"{what} must be {shape}", node.at, "correct it here")
