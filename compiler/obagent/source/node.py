"""A YAML value that remembers where it was written."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Position
from obagent.source.text import Source

KeyPath = tuple[str | int, ...]


class Tagged(Struct, frozen=True):
    """A value under a tag such as `!!js`. It is kept as text and never evaluated."""

    tag: str
    text: str


class Node(Struct, eq=False, gc=False):
    data: Any  # The plain value: dicts, lists and scalars.
    source: Source
    start: int  # Offsets into `source.text`.
    end: int
    text: str | None = None  # A scalar's characters before typing: "1.10" for 1.1.
    children: dict[str, Node] | list[Node] | None = None
    key: Node | None = None  # Set on the values of a map.

    @property
    def at(self) -> Position:
        return self.source.position(self.start, self.end)

    @property
    def key_at(self) -> Position:
        return (self.key or self).at

    @property
    def fields(self) -> dict[str, Node]:
        """A map's values by key; empty for anything else."""
        return self.children if isinstance(self.children, dict) else {}

    @property
    def items(self) -> list[Node]:
        """A list's items; empty for anything else."""
        return self.children if isinstance(self.children, list) else []

    def find(self, *path: str | int) -> Node | None:
        node: Any = self
        try:
            for step in path:
                node = node.children[step]
        except (LookupError, TypeError):
            return None
        found: Node = node
        return found

    def nearest(self, *path: str | int) -> Node:
        """Follow `path` as far as it leads."""
        return self.find(*path) or self.nearest(*path[:-1])

    def with_fields(self, fields: dict[str, Node]) -> Node:
        """Return a map of `fields` that stands where this node does."""
        data = {key: child.data for key, child in fields.items()}
        return replace(self, data=data, text=None, children=fields)

    def with_items(self, items: list[Node]) -> Node:
        """Return a list of `items` that stands where this node does."""
        return replace(self, data=[item.data for item in items], text=None, children=items)

    def with_scalar(self, data: object) -> Node:
        """Return another scalar that stands where this node does."""
        return replace(self, data=data, text=str(data), children=None)
