"""The values of `vars`, as templates see them."""

import operator
from typing import Any

from jinja2 import StrictUndefined

from obagent.source.node import Node


class _Typed:
    """A number or a truth value, which prints as it was typed: 1.10 is not 1.1."""

    text: str

    def __repr__(self) -> str:
        return self.text


class _Int(_Typed, int):
    pass


class _Float(_Typed, float):
    pass


class Map(dict[str, Any]):
    """Held by the text of its keys, since `1.1` and `1.10` are two."""

    numbers: dict[str, Any] = {}  # The keys that are no text.

    def pairs(self) -> list[list[Any]]:
        return [[self.numbers.get(key, key), value] for key, value in self.items()]

    def part(self, which: str) -> list[Any]:
        """Return its `items`, `keys` or `values`."""
        return self.pairs() if which == "items" else [p[which == "values"] for p in self.pairs()]

    def find(self, wanted: Any) -> str | None:
        if isinstance(wanted, str):
            return wanted if wanted in self else None
        if (text := plain_text(wanted)) in self.numbers:
            return text
        return next((key for key, value in self.numbers.items() if value == wanted), None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and self.pairs() == other.pairs()

    def __repr__(self) -> str:
        return f"Map({self.pairs()})"


def as_typed(node: Node) -> Any:
    """Two values have one `repr` only if no template can tell them apart."""
    if isinstance(node.data, dict):
        keys = ((name, value.key) for name, value in node.fields.items())
        numbers = {name: as_typed(key) for name, key in keys if key and _is_number(key.data)}
        names = sorted(numbers, key=lambda name: (numbers[name], name))
        names += sorted(node.fields.keys() - numbers.keys())
        result = Map((name, as_typed(node.fields[name])) for name in names)
        result.numbers = {name: numbers[name] for name in names[: len(numbers)]}
        return result
    if isinstance(node.data, list):
        return [as_typed(item) for item in node.items]
    if not _is_number(node.data):
        return str(node.text)
    typed = _Float(node.data) if isinstance(node.data, float) else _Int(node.data)
    typed.text = str(node.text)
    return typed


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and value == value  # NaN has no place in an order.


def size_of(value: Any) -> int:
    return len(value) if isinstance(value, str | list | dict) else abs(int(value))


def plain_text(value: Any) -> str:
    if isinstance(value, list | dict) or value is None:
        raise TypeError("a list or a map is not text: use `for` or `join`")
    return str(value).lower() if isinstance(value, bool) else str(value)


def part_of(whole: Any, key: Any) -> Any:
    """Look into a map, a list or a text, and never at an attribute of a Python object."""
    if isinstance(whole, Map) and (found := whole.find(key)) is not None:
        return whole[found]
    if isinstance(whole, list | str) and isinstance(key, int) and -len(whole) <= key < len(whole):
        return whole[key]
    return StrictUndefined(obj=whole, name=plain_text(key))


def compare(op: str, left: Any, right: Any) -> bool:
    """Compare as Python does, but a number of `vars` also equals its text: `version == "1.10"`."""
    if op in ("ne", "notin"):
        return not compare("eq" if op == "ne" else "in", left, right)
    if op == "in" and isinstance(right, Map):
        return right.find(left) is not None
    if op == "in" and isinstance(right, list):
        return any(compare("eq", left, item) for item in right)
    if op == "eq" and isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(compare, ["eq"] * len(left), left, right))
    if isinstance(left, str) != isinstance(right, str):
        if op == "eq":
            return any(isinstance(each, _Typed) for each in (left, right)) and str(left) == str(
                right
            )
        if any(isinstance(each, int | float) for each in (left, right)):
            raise TypeError("it compares a number with text: put quotes round both, or neither")
    if op == "in":
        return left in right
    return bool(getattr(operator, {"lteq": "le", "gteq": "ge"}.get(op, op))(left, right))
