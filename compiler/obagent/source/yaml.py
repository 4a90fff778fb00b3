"""YAML 1.2 into nodes with positions, built from libyaml's events."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from yaml import MarkedYAMLError, events

from obagent.diagnostics import Diagnostic, Refusal, Related, in_reading_order
from obagent.diagnostics.codes import Code
from obagent.source.node import Node, Tagged
from obagent.source.text import Source
from obagent.source.yaml_errors import check_characters, syntax_error
from obagent.source.yaml_tabs import event_reader

MAX_DEPTH = 64
MAX_VALUES = 600_000  # These two count an alias as all that it stands for.
MAX_CHARACTERS = 64_000_000
_MOST_DUPLICATES = 1_000  # Then reading stops.

_kind: Callable[[object], object] = type  # Spares each event a narrowing to unannotated stubs.
_CORE_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = (
    r"(?P<int>[-+]?[0-9]{1,300})|(?P<based>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,300})"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)


def parse_yaml(
    source: Source,
    *,
    merge_keys: bool = True,
    keep_tags: bool = False,
    duplicates: list[Diagnostic] | None = None,
) -> Node:
    """Read the one document in `source`, or raise `Refusal`. An empty file is null.

    With `keep_tags`, a value under an unknown tag is `Tagged`, not refused. Repeated keys are
    added to `duplicates`, if given, so that the caller can go on to find other mistakes.
    """
    check_characters(source)
    builder = _Builder(source, merge_keys, keep_tags)
    try:
        root = builder.document()
    except MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks further ahead than the builder.
            builder.deepest = MAX_DEPTH + 1
            builder.check_limits(Node(None, source, getattr(error.problem_mark, "index", 0), 0))
        raise Refusal(*builder.duplicates, syntax_error(source, error)) from None
    if duplicates is not None:
        duplicates += builder.duplicates
    elif builder.duplicates:
        raise Refusal(*in_reading_order(builder.duplicates))
    return root


def _typed(text: str) -> Any:
    """Apply the core schema to a plain scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or not (number := re.fullmatch(_NUMBER, text)):
        return text
    if number["int"] or number["based"]:
        return int(text, 10 if number["int"] else 0)
    return float(text.replace(".", "") if number["special"] else text)


class _Builder:
    def __init__(self, source: Source, merge_keys: bool, keep_tags: bool) -> None:
        self.source = source
        self.merge_keys = merge_keys
        self.keep_tags = keep_tags
        self.next_event = event_reader(source.text)
        self.duplicates: list[Diagnostic] = []
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.values = self.characters = self.deepest = 0

    def document(self) -> Node:
        root = Node(None, self.source, 0, 0, "")
        while _kind(event := self.next_event()) is not events.StreamEndEvent:
            if type(event) is events.DocumentStartEvent:
                found = self.node(self.next_event(), 0)
                if root.data is None:
                    root = found
                elif found.data is not None:
                    help = "remove the `---` above it, or move it to a file of its own"
                    raise self.refusal(found, "a second YAML document starts here", help)
        return root

    def node(self, event: Any, depth: int) -> Node:
        if event.anchor or event.tag:
            return self.marked(event, depth)
        self.values += 1
        start, end = event.start_mark.index, event.end_mark.index
        if _kind(event) is events.ScalarEvent:
            text = event.value
            self.characters += len(text)
            node = Node(_typed(text) if event.implicit[0] else text, self.source, start, end, text)
            if self.values > MAX_VALUES:
                self.check_limits(node)
            return node
        node = Node(None, self.source, start, end)
        if depth >= self.deepest or self.values > MAX_VALUES:
            self.deepest = max(self.deepest, depth + 1)
            self.check_limits(node)
        (self.mapping if type(event) is events.MappingStartEvent else self.sequence)(
            node, depth + 1
        )
        return node

    def marked(self, event: Any, depth: int) -> Node:
        """Build an alias, or a value with an anchor or a tag."""
        if _kind(event) is events.AliasEvent:
            place = Node(None, self.source, event.start_mark.index, event.end_mark.index)
            return self.alias(place, event.anchor, depth)
        anchor, tag, event.anchor, event.tag = event.anchor, event.tag, None, None
        self.anchors.pop(anchor, None)
        values, characters, deepest, self.deepest = (
            self.values,
            self.characters,
            self.deepest,
            depth,
        )
        node = self.node(event, depth)
        if tag:
            self.apply_tag(node, tag)
        if anchor:
            size = self.values - values, self.characters - characters, self.deepest - depth
            self.anchors[anchor] = (node, *size)
        self.deepest = max(self.deepest, deepest)
        return node

    def sequence(self, node: Node, depth: int) -> None:
        items = []
        while _kind(event := self.next_event()) is not events.SequenceEndEvent:
            items.append(self.node(event, depth))
        node.children, node.data = items, [item.data for item in items]
        node.end = event.end_mark.index

    def mapping(self, node: Node, depth: int) -> None:
        fields: dict[str, Node] = {}
        merge = None
        while _kind(event := self.next_event()) is not events.MappingEndEvent:
            key = self.node(event, depth)
            if key.text is None:
                help = "put text that starts with `{{`, `{` or `[` in quotes"
                raise self.refusal(key, "a key must be text, not a map or a list", help)
            value = self.node(self.next_event(), depth)
            value.key = key
            if key.text in fields:
                self.duplicates.append(_duplicate(key, fields[key.text]))
                if len(self.duplicates) == _MOST_DUPLICATES:
                    raise Refusal(*self.duplicates)
                continue
            fields[key.text] = value
            if key.text == "<<" and self.merge_keys and key.end - key.start == 2:
                merge = value
        if merge:
            del fields["<<"]
            fields = self.merged(merge) | fields
        node.children, node.data = fields, {name: value.data for name, value in fields.items()}
        node.end = event.end_mark.index

    def merged(self, merge: Node) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        for part in reversed(merge.items if isinstance(merge.data, list) else [merge]):
            if not isinstance(part.data, dict):
                help = "give it the alias of a map, as in `<<: *name`"
                raise self.refusal(part, "`<<` can only merge maps", help)
            fields |= part.fields
        return fields

    def alias(self, place: Node, name: str, depth: int) -> Node:
        if name not in self.anchors:
            help = f"define `&{name}` above it; text that starts with `*` needs quotes"
            raise self.refusal(place, f"`*{name}` names no finished anchor", help)
        node, values, characters, height = self.anchors[name]
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth + height)
        self.check_limits(place)
        return replace(node, key=None)

    def apply_tag(self, node: Node, tag: str) -> None:
        node.data = node.data if node.text is None else node.text  # A tag rules out typing.
        shown = tag.replace(_CORE_TAG, "!!")
        if shown == {"str": "!!str", "dict": "!!map", "list": "!!seq"}[type(node.data).__name__]:
            return
        if not self.keep_tags:
            help = "remove the tag; text that starts with `!` needs quotes"
            raise self.refusal(node, f"the tag `{shown}` is not supported", help)
        node.data, node.children = Tagged(shown, node.text or ""), None

    def check_limits(self, node: Node) -> None:
        for used, most, what in (
            (self.deepest, MAX_DEPTH, "levels of nesting"),
            (self.values, MAX_VALUES, "values, with aliases expanded"),
            (self.characters, MAX_CHARACTERS, "characters, with aliases expanded"),
        ):
            if used > most:
                message = f"this file has more than {most:,} {what}"
                raise self.refusal(node, message, "simplify or split it", "limit-exceeded")

    def refusal(self, node: Node, message: str, help: str, code: Code = "yaml-syntax") -> Refusal:
        found = Diagnostic(code=code, message=message, at=node.at, help=help)
        return Refusal(*self.duplicates, found)


def _duplicate(key: Node, first: Node) -> Diagnostic:
    return Diagnostic(
        code="duplicate-key",
        message=f"`{key.text}` is set twice",
        at=key.at,
        related=(Related("it is first set here", first.key_at),),
        help="merge the two, or remove one",
    )
