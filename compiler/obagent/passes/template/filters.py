"""The filters and tests that templates may use. Jinja runs them, once their cost is paid."""

from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import Environment, StrictUndefined

from obagent.passes.template.budget import Budget, allow
from obagent.passes.template.values import Map, plain_text, size_of

# No text holds a lone surrogate, so nothing starts a comment and `${#items[@]}` stays.
JINJA = Environment(
    comment_start_string="\ud800", keep_trailing_newline=True, undefined=StrictUndefined
)

_ON_TEXT = frozenset(
    "capitalize center indent lower replace title trim truncate upper wordwrap".split()
)
_ON_LISTS = frozenset("dictsort first items join last length list reverse sort unique".split())
FILTERS = _ON_TEXT | _ON_LISTS | {"default"}
TESTS = frozenset("defined undefined even odd mapping number string".split())
TAKE_UNDEFINED = frozenset({"default", "defined", "undefined"})

# For each filter that can make a value much larger, a bound on the size of its result.
_GROWTH: dict[str, Callable[..., int]] = {
    "center": lambda text, width=80: width,
    "indent": lambda text, width=4, *_, **__: len(text.splitlines()) * size_of(width),
    "join": lambda items, d="": sum(len(d) + len(plain_text(item)) for item in items),
    "replace": lambda text, old, new, count=0: text.count(old) * len(new),
    "wordwrap": lambda text, width=79, long=True, wrapstring="", **_: len(text) * len(wrapstring),
}
# For each that can take more than linear time, a bound on the characters that it touches.
_EFFORT: dict[str, Callable[..., int]] = {
    "trim": lambda text, chars="": len(text) * len(chars),
    "wordwrap": lambda text, width=79, *_, **__: len(text) ** 2 // width,
}


def apply_filter(
    budget: Budget, name: str, subject: Any, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    if name == "default":
        return JINJA.call_filter(name, subject, args, kwargs)
    if name in _ON_TEXT:
        subject = plain_text(subject)
        budget.spend(len(subject) // 20)
    elif isinstance(subject, int | float):
        raise TypeError(f"`{name}` takes no number: make it text with `~ ''`")
    else:
        budget.walk(subject)
        budget.spend(len(subject) // 2)
    texts = {"replace": 2, "join": 1}.get(name, 0)  # So many arguments are text, numbers too.
    args = [*map(plain_text, args[:texts]), *args[texts:]]
    kwargs = {k: plain_text(v) if k in ("old", "new", "d") else v for k, v in kwargs.items()}
    if isinstance(subject, Map):
        subject = _Pairs(subject) if name in ("dictsort", "items") else subject.part("keys")
    if name in ("sort", "unique", "dictsort") and (kwargs.keys() & {"attribute", "by"} or args[1:]):
        raise TypeError(f"`{name}` takes neither `attribute` nor `by`, nor a second argument")
    if name in _GROWTH:
        allow(_GROWTH[name](subject, *args, **kwargs))
    if name in _EFFORT:
        budget.spend(_EFFORT[name](subject, *args, **kwargs) // 20_000)
    result = JINJA.call_filter(name, subject, args, kwargs)
    if isinstance(result, Iterator | list):
        return [[*item] if isinstance(item, tuple) else item for item in result]
    return result


class _Pairs(dict[Any, Any]):
    """Gives Jinja a map's keys as the values that they are."""

    def __init__(self, source: Map) -> None:
        self.source = source

    def items(self) -> Any:
        return self.source.pairs()
