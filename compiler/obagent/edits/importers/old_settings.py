"""Reads a plugin's settings as leniently as it did, but says what is passed over."""

from collections.abc import Collection
from typing import Any, TypeVar

from obagent.diagnostics import Position
from obagent.edits.importers.draft import Draft
from obagent.source.node import Node, Tagged

T = TypeVar("T")

_KINDS = {bool: "true or false", int: "a number", str: "text", list: "a list", dict: "a map"}


class Section:
    """A map of settings. `at` is its own place, or that of the map that lacks it."""

    def __init__(self, node: Node | None, at: Position, draft: Draft) -> None:
        self.fields = node.fields if node else {}
        self.at = node.key_at if node else at
        self.draft = draft
        self.computed = node is not None and self._is_computed(node)

    def place(self, key: str) -> Position:
        return self.fields[key].key_at if key in self.fields else self.at

    def get(self, key: str, default: T, *, if_computed: T | None = None) -> T:
        """A value of another type than `default` gives that. One under a tag can't be known."""
        node = self.fields.get(key)
        if self.computed or (node and self._is_computed(node)):
            return default if if_computed is None else if_computed
        if node is None or node.data is None:
            return default
        value: Any = node.data
        if type(value) is float and abs(value) < 1e18:
            value = int(value)
        if type(value) is not type(default):
            message = f"`{key}` is not {_KINDS[type(default)]}, so it is ignored"
            self.draft.lose(node.key_at, message)
            return default
        return value

    def items(self, key: str) -> list[Node] | None:
        """Return None where the default holds."""
        absent: list[Any] = []
        if self.get(key, absent, if_computed=[]) is absent:
            return None
        return self.fields[key].items if key in self.fields else []

    def names(self, key: str, default: Collection[str] = ()) -> list[str]:
        items = self.items(key)
        for item in items or ():
            if not self._is_computed(item) and not isinstance(item.data, str):
                self.draft.lose(item.at, f"this item of `{key}` is not text, so it is ignored")
        found = default if items is None else (i.data for i in items if isinstance(i.data, str))
        return [*dict.fromkeys(found)]

    def section(self, key: str) -> "Section":
        self.get(key, {})
        inner = Section(self.fields.get(key), self.at, self.draft)
        inner.computed |= self.computed
        return inner

    def only(self, *known: str) -> None:
        for key, node in self.fields.items():
            if key not in known:
                self.draft.lose(node.key_at, f"`{key}` has no counterpart in a policy")

    def _is_computed(self, node: Node) -> bool:
        if isinstance(node.data, Tagged):
            message = f"this `{node.data.tag}` value is never evaluated, so it grants nothing"
            self.draft.lose(node.at, message, "write its value into the policy")
        return isinstance(node.data, Tagged)
