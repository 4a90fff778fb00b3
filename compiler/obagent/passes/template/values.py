"""The values of `vars`, as templates see them."""

import operator
from typing import Any

from jinja2 import StrictUndefined

from obagent.source.node import Node


class _Typed(str):
    """A number or a truth value, which prints as it was typed: 1.10 is not 1.1."""

    value: Any

    def __bool__(self) -> bool:
        return bool(self.value)


def as_typed(node: Node) -> Any:
    if isinstance(node.data, dict):
        return {key: as_typed(node.fields[key]) for key in sorted(node.fields)}
    if isinstance(node.data, list):
        return [as_typed(item) for item in node.items]
    if isinstance(node.data, str):
        return node.data
    typed = _Typed(node.text)
    typed.value = node.data
    return typed


def untyped(value: Any) -> Any:
    return value.value if isinstance(value, _Typed) else value


def size_of(value: Any) -> int:
    return len(value) if isinstance(value, str | list | dict) else abs(int(value))


def plain_text(value: Any) -> str:
    if isinstance(value, list | dict) or value is None:
        raise TypeError("a list or a map is not text: use `for` or `join`")
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_list(items: Any) -> list[Any]:
    return [[*item] if isinstance(item, tuple) else item for item in items]


def part_of(whole: Any, key: Any) -> Any:
    """Look into a map or a list, and never at an attribute of a Python object."""
    if isinstance(whole, dict) and plain_text(key) in whole:
        return whole[plain_text(key)]
    index = untyped(key)
    if isinstance(whole, list) and isinstance(index, int) and -len(whole) <= index < len(whole):
        return whole[index]
    return StrictUndefined(obj=whole, name=plain_text(key))


def compare(op: str, left: Any, right: Any) -> bool:
    """Compare with text as text, so that `version == "1.10"`; otherwise by value."""
    if op in ("ne", "notin"):
        return not compare("eq" if op == "ne" else "in", left, right)
    if op == "in":
        is_list = isinstance(right, list)
        return any(compare("eq", left, i) for i in right) if is_list else plain_text(left) in right
    if op == "eq" and isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(compare, ["eq"] * len(left), left, right))
    if str not in (type(left), type(right)):
        left, right = untyped(left), untyped(right)
    return bool(getattr(operator, {"lteq": "le", "gteq": "ge"}.get(op, op))(left, right))
