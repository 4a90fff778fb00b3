"""Evaluates a template's expressions over `vars`."""

import operator
from collections.abc import Callable
from typing import Any

from jinja2 import StrictUndefined, Undefined, nodes
from jinja2 import TemplateError as JinjaError

from obagent.diagnostics.codes import Code
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.passes.template.budget import MAX_NUMBER, Budget, OverBudget, allow
from obagent.passes.template.filters import JINJA, TAKE_UNDEFINED, apply_filter
from obagent.passes.template.values import Map, compare, part_of, plain_text, size_of

Scope = dict[str, Any]

SUPPORTED = (
    *(nodes.Const, nodes.List, nodes.Tuple, nodes.Getattr, nodes.Getitem, nodes.Call),
    *(nodes.Filter, nodes.Test, nodes.Keyword, nodes.Compare, nodes.Operand, nodes.Concat),
    *(nodes.BinExpr, nodes.Not, nodes.Neg, nodes.CondExpr),
)
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "**": operator.pow,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
# What Python and Jinja raise for values that don't fit an operation.
_MISFITS = (
    *(ArithmeticError, AssertionError, AttributeError, JinjaError),
    *(LookupError, TypeError, ValueError),
)


class TemplateError(Exception):
    """`word` is what to point at, in the template's line."""

    def __init__(
        self, code: Code, message: str, node: nodes.Node, help: str, word: str = ""
    ) -> None:
        super().__init__(message)
        self.code, self.line, self.help, self.word = code, node.lineno, help, word


class Evaluator:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def text(self, node: nodes.Node, scope: Scope) -> str:
        if isinstance(node, nodes.TemplateData):
            return node.data
        try:
            return plain_text(self.value(node, scope))
        except TypeError as error:
            raise _failed(error, node) from None

    def truth(self, node: nodes.Node, scope: Scope) -> bool:
        value = self.value(node, scope)
        if value in ("no", "No", "off", "Off", "false"):
            message = f"`{value}` is text here, so it would count as true"
            help = "write `false`, without quotes"
            raise TemplateError("template-error", message, node, help, _word(node))
        return bool(value)

    def value(self, node: nodes.Node, scope: Scope, *, optional: bool = False) -> Any:
        try:
            value = self._evaluate(node, scope)
        except _MISFITS as error:
            raise _failed(error, node) from None
        if isinstance(value, StrictUndefined) and not optional:
            if isinstance(node, nodes.Name):
                message, help = (
                    f"`{node.name}` is not set",
                    "set it under `vars`, or add a `default`",
                )
                raise TemplateError("unknown-variable", message, node, help, node.name)
            word = str(value._undefined_name or "")
            keys = value._undefined_obj if isinstance(value._undefined_obj, dict) else ()
            help = did_you_mean(word, keys, f"it has {listed(keys) or 'no such part'}")
            message = f"this value has no `{word or 'item'}`"
            raise TemplateError("unknown-variable", message, node, help, word)
        size = len(value) if isinstance(value, str | list | dict) else 0
        allow(size)
        self.budget.spend(1 + size // (20 if isinstance(value, Map) and value.numbers else 200))
        return value

    def _evaluate(self, node: nodes.Node, scope: Scope) -> Any:
        def value(part: nodes.Node) -> Any:
            return self.value(part, scope)

        match node:
            case nodes.Name():
                return scope[node.name] if node.name in scope else StrictUndefined(name=node.name)
            case nodes.Const(value=str(text)):
                return text.encode().decode()  # Refuses half of a character, such as "\ud83d".
            case nodes.Const():
                return node.value
            case nodes.List() | nodes.Tuple():
                return [*map(value, node.items)]
            case nodes.Getattr():
                return part_of(value(node.node), node.attr)
            case nodes.Getitem():
                return part_of(value(node.node), value(node.arg))
            case nodes.Call(node=nodes.Getattr(attr="items" | "keys" | "values") as get, args=[]):
                if not isinstance(whole := value(get.node), Map):
                    raise TypeError(f"only a map has `{get.attr}()`")
                return whole.part(get.attr)
            case nodes.Filter() | nodes.Test():
                return self._apply(node, scope)
            case nodes.And():
                return value(node.right if self.truth(node.left, scope) else node.left)
            case nodes.Or():
                return value(node.left if self.truth(node.left, scope) else node.right)
            case nodes.Not():
                return not self.truth(node.node, scope)
            case nodes.Neg():
                return -value(node.node)
            case nodes.CondExpr():
                taken = node.expr1 if self.truth(node.test, scope) else node.expr2
                return value(taken) if taken else Undefined()  # It prints as nothing.
            case nodes.Concat():
                texts = [self.text(part, scope) for part in node.nodes]
                allow(sum(map(len, texts)))
                return "".join(texts)
            case nodes.Compare():
                sides = [value(node.expr), *(value(step.expr) for step in node.ops)]
                self.budget.walk(sides)
                return all(map(compare, (step.op for step in node.ops), sides, sides[1:]))
            case nodes.BinExpr():
                return _calculate(node.operator, value(node.left), value(node.right))
        raise TypeError("templates can't call this")

    def _apply(self, node: nodes.Filter | nodes.Test, scope: Scope) -> Any:
        if node.node is None or node.dyn_args or node.dyn_kwargs:
            raise TypeError("write out each argument")
        subject = self.value(node.node, scope, optional=node.name in TAKE_UNDEFINED)
        args = [self.value(argument, scope) for argument in node.args]
        named: Any = node.kwargs
        kwargs = {each.key: self.value(each.value, scope) for each in named}
        if isinstance(node, nodes.Test):
            if node.name in ("even", "odd") and not isinstance(subject, int | float):
                raise TypeError(f"`{node.name}` needs a number")
            return JINJA.call_test(node.name, subject, args, kwargs)
        return apply_filter(self.budget, node.name, subject, args, kwargs)


def _calculate(sign: str, left: Any, right: Any) -> Any:
    if not all(isinstance(side, int | float) for side in (left, right)):
        if sign not in ("+", "*") or list in (type(left), type(right)):
            raise TypeError(f"`{sign}` needs numbers")
        allow(size_of(left) * size_of(right) if sign == "*" else 0)
    elif max(abs(left), abs(right)) > MAX_NUMBER or (sign == "**" and right > 64):
        raise OverBudget("makes too large a number")
    return _ARITHMETIC[sign](left, right)


def _word(node: nodes.Node) -> str:
    """Jinja keeps no columns, so find the part of a node that can be searched for."""
    return getattr(node, "name", "") or getattr(node, "attr", "") or getattr(node, "operator", "")


def _failed(error: Exception, node: nodes.Node) -> TemplateError:
    message = f"this can't be worked out: {error}"
    help = "check the values under `vars`, and each filter's arguments"
    return TemplateError("template-error", message, node, help, _word(node))
