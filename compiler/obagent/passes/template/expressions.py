"""Evaluates a template's expressions over `vars`, within a budget of work and output."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import Environment, StrictUndefined, Undefined, nodes
from jinja2 import TemplateError as JinjaError

from obagent.diagnostics.wording import did_you_mean, listed
from obagent.source.node import Node

MAX_TEXT = 4_000_000  # Characters in one template's output, or in any value on the way.
MAX_STEPS = 300_000  # For a whole policy, which gains STEPS_EACH with every template.
STEPS_EACH = 1_000
_MAX_NUMBER = 10**18

# No text holds a lone surrogate, so nothing starts a comment and `${#items[@]}` stays.
JINJA = Environment(
    comment_start_string="\ud800", keep_trailing_newline=True, undefined=StrictUndefined
)

# Each filter that can make a value much larger has a bound on the size of its result.
_GROWTH: dict[str, Callable[..., int]] = {
    "center": lambda text, width=80: width,
    "indent": lambda text, width=4, *_, **__: len(text.splitlines()) * _size(width),
    "join": lambda items, d="": sum(len(d) + len(_plain_text(item)) for item in items),
    "replace": lambda text, old, new, count=0: text.count(old) * len(new),
    "wordwrap": lambda text, width=79, long=True, wrapstring="", **_: len(text) * len(wrapstring),
}
_ON_TEXT = {"capitalize", "lower", "title", "trim", "truncate", "upper", *_GROWTH} - {"join"}
_ON_LISTS = {"dictsort", "first", "items", "last", "length", "list", "reverse", "sort", "unique"}
FILTERS = frozenset({*_ON_TEXT, *_ON_LISTS, "join", "default"})
TESTS = frozenset({"defined", "undefined", "even", "odd", "mapping", "number", "string"})

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "**": operator.pow,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "gt": operator.gt,
    "lteq": operator.le,
    "gteq": operator.ge,
    "in": lambda item, items: item in items,
    "notin": lambda item, items: item not in items,
}
SUPPORTED = (
    *(nodes.Const, nodes.List, nodes.Tuple, nodes.Getattr, nodes.Getitem, nodes.Call),
    *(nodes.Filter, nodes.Test, nodes.Keyword, nodes.Compare, nodes.Operand, nodes.Concat),
    *(nodes.BinExpr, nodes.Not, nodes.Neg, nodes.CondExpr),
)


class TemplateError(Exception):
    def __init__(
        self, code: str, message: str, node: nodes.Node, help: str, word: str = ""
    ) -> None:
        super().__init__(message)
        self.code, self.line, self.help, self.word = code, node.lineno, help, word


class _Typed(str):
    """A number or a truth value, which prints as it was typed: 1.10 is not 1.1."""

    value: Any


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


def _untyped(value: Any) -> Any:
    return value.value if isinstance(value, _Typed) else value


def _size(value: Any) -> int:
    return len(value) if isinstance(value, str | list | dict) else abs(int(value))


def _plain_text(value: Any) -> str:
    if isinstance(value, list | dict) or value is None:
        raise TypeError("a list or a map is not text: use `for` or `join`")
    return str(value).lower() if isinstance(value, bool) else str(value)


class Evaluator:
    def __init__(self) -> None:
        self.steps_left = MAX_STEPS
        self.written = 0

    def start(self) -> None:
        self.steps_left += STEPS_EACH
        self.written = 0

    def spend(self, steps: int, node: nodes.Node) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            message = "the templates of this policy do too much work here"
            raise TemplateError("limit-exceeded", message, node, "use fewer or smaller loops")

    def write(self, text: str, node: nodes.Node) -> str:
        self.spend(1, node)
        self.written += len(text)
        self._allow(self.written, node)
        return text

    def _allow(self, size: int, node: nodes.Node) -> None:
        if size > MAX_TEXT:
            message = f"this makes more than {MAX_TEXT:,} characters, or too large a number"
            raise TemplateError("limit-exceeded", message, node, "make it smaller")

    def text(self, node: nodes.Node, scope: dict[str, Any]) -> str:
        if isinstance(node, nodes.TemplateData):
            return node.data
        try:
            return _plain_text(self.value(node, scope))
        except TypeError as error:
            raise _failed(error, node) from None

    def truth(self, node: nodes.Node, scope: dict[str, Any]) -> bool:
        value = _untyped(self.value(node, scope))
        if value in ("no", "No", "off", "Off", "false"):
            message = f"`{value}` is text here, so it would count as true"
            raise TemplateError("template-error", message, node, "write `false`, without quotes")
        return bool(value)

    def value(self, node: nodes.Node, scope: dict[str, Any], *, optional: bool = False) -> Any:
        try:
            value = self._evaluate(node, scope)
        except (ArithmeticError, AssertionError, AttributeError, JinjaError) as error:
            raise _failed(error, node) from None
        except (LookupError, TypeError, ValueError) as error:
            raise _failed(error, node) from None
        if isinstance(value, Undefined) and not optional:
            word = str(value._undefined_name or "")
            keys = value._undefined_obj if isinstance(value._undefined_obj, dict) else ()
            help = did_you_mean(word, keys, f"it has {listed(keys) or 'no such part'}")
            message = f"this value has no `{word or 'item'}`"
            raise TemplateError("unknown-variable", message, node, help, word)
        if isinstance(value, str | list):
            self._allow(len(value), node)
        self.spend(1 + (len(value) // 200 if isinstance(value, str | list | dict) else 0), node)
        return value

    def _evaluate(self, node: nodes.Node, scope: dict[str, Any]) -> Any:
        match node:
            case nodes.Name():
                return scope[node.name]
            case nodes.Const():
                return node.value
            case nodes.List() | nodes.Tuple():
                return [self.value(item, scope) for item in node.items]
            case nodes.Getattr():
                return _part(self.value(node.node, scope), node.attr)
            case nodes.Getitem():
                return _part(self.value(node.node, scope), self.value(node.arg, scope))
            case nodes.Call(
                node=nodes.Getattr(attr="items" | "keys" | "values") as method, args=[]
            ):
                return _listed(getattr(dict, method.attr)(self.value(method.node, scope)))
            case nodes.Filter() | nodes.Test():
                return self._apply(node, scope)
            case nodes.And():
                return self.value(node.right if self.truth(node.left, scope) else node.left, scope)
            case nodes.Or():
                return self.value(node.left if self.truth(node.left, scope) else node.right, scope)
            case nodes.Not():
                return not self.truth(node.node, scope)
            case nodes.Neg():
                return -_untyped(self.value(node.node, scope))
            case nodes.CondExpr():
                taken = node.expr1 if self.truth(node.test, scope) else node.expr2
                return self.value(taken, scope) if taken else ""
            case nodes.Concat():
                texts = [self.text(part, scope) for part in node.nodes]
                self._allow(sum(map(len, texts)), node)
                return "".join(texts)
            case nodes.Compare():
                values = [
                    self.value(side, scope) for side in (node.expr, *(o.expr for o in node.ops))
                ]
                return all(map(_compare, (each.op for each in node.ops), values, values[1:]))
            case nodes.BinExpr():
                return self._calculate(
                    node, self.value(node.left, scope), self.value(node.right, scope)
                )
        raise TypeError("templates can't call this")

    def _calculate(self, node: nodes.BinExpr, left: Any, right: Any) -> Any:
        left, right = _untyped(left), _untyped(right)
        if not all(isinstance(side, int | float) for side in (left, right)):
            if node.operator not in ("+", "*") or list in (type(left), type(right)):
                raise TypeError(f"`{node.operator}` needs numbers")
            self._allow(_size(left) * _size(right) if node.operator == "*" else 0, node)
        elif max(abs(left), abs(right)) > _MAX_NUMBER or (node.operator == "**" and right > 64):
            self._allow(_MAX_NUMBER, node)
        return _OPERATORS[node.operator](left, right)

    def _apply(self, node: nodes.Filter | nodes.Test, scope: dict[str, Any]) -> Any:
        if node.node is None or node.dyn_args or node.dyn_kwargs:
            raise TypeError("write out each argument")
        optional = node.name in ("default", "defined", "undefined")
        subject = self.value(node.node, scope, optional=optional)
        args = [self._argument(node, argument, scope) for argument in node.args]
        named: Any = node.kwargs
        kwargs = {each.key: self._argument(node, each.value, scope) for each in named}
        if isinstance(node, nodes.Test):
            return JINJA.call_test(node.name, _untyped(subject), args, kwargs)
        if node.name in _ON_TEXT:
            subject = _plain_text(subject)
        elif node.name in ("sort", "unique", "dictsort") and (
            kwargs.keys() & {"attribute"} or args[2:]
        ):
            raise TypeError("sorting by an attribute is not supported")
        if not optional:
            self.spend(_size(subject) // (20 if node.name in _ON_TEXT else 2), node)
        if node.name in _GROWTH:
            self._allow(_GROWTH[node.name](subject, *args, **kwargs), node)
        result = JINJA.call_filter(node.name, subject, args, kwargs)
        return _listed(result) if isinstance(result, Iterator | list) else result

    def _argument(
        self, call: nodes.Filter | nodes.Test, node: nodes.Node, scope: dict[str, Any]
    ) -> Any:
        value = self.value(node, scope)
        return value if call.name in ("replace", "join", "default") else _untyped(value)


def _listed(items: Any) -> list[Any]:
    return [[*item] if isinstance(item, tuple) else item for item in items]


def _part(whole: Any, key: Any) -> Any:
    """Look into a map or a list, and never at an attribute of a Python object."""
    if isinstance(whole, dict) and _plain_text(key) in whole:
        return whole[_plain_text(key)]
    index = _untyped(key)
    if isinstance(whole, list) and isinstance(index, int) and -len(whole) <= index < len(whole):
        return whole[index]
    return StrictUndefined(obj=whole, name=_plain_text(key))


def _compare(op: str, left: Any, right: Any) -> bool:
    """Compare with text as text, so that `version == "1.10"`; otherwise by value."""
    if op in ("in", "notin") and isinstance(right, list):
        return any(_compare("eq", left, item) for item in right) == (op == "in")
    if not any(type(side) in (str, dict) for side in (left, right)):
        left, right = _untyped(left), _untyped(right)
    return bool(_OPERATORS[op](left, right))


def _failed(error: Exception, node: nodes.Node) -> TemplateError:
    help = "check the values under `vars`, and each filter's arguments"
    return TemplateError("template-error", f"this can't be worked out: {error}", node, help)
