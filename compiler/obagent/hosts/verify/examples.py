"""For one rule, examples of what it closes, and things near those which may be open."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from obagent.judge.bounds import Bound
from obagent.judge.paths import PathSet, Undecided
from obagent.judge.rules import Rules
from obagent.judge.sites import SiteSet
from obagent.plan.model import Verb

_PLAIN: dict[Verb, str] = {
    "read": "notes.txt",
    "write": "notes.txt",
    "run": "echo hello",
    "fetch": "open.example",
}


def maybe_closed(bound: Bound) -> Iterator[str]:
    if bound.patterns is None:
        yield _PLAIN[bound.verb]
    for pattern in bound.patterns or [None]:
        yield from _members(bound.verb, pattern, bound.except_)


def maybe_open(rules: Rules, bound: Bound) -> Iterator[str]:
    """The rule's own exceptions come first, as they are the nearest to what it closes."""
    yield from _opened(bound.verb, bound.except_)
    yield _PLAIN[bound.verb]
    for other in rules.on(bound.verb):
        yield from _opened(bound.verb, other.except_)


def is_in_project(spelled: str) -> bool:
    return not spelled.startswith(("~/", "//"))


def is_searched(spelled: str) -> bool:
    """A search skips hidden files by itself."""
    return is_in_project(spelled) and "/." not in f"/{spelled}"


def _members(verb: Verb, pattern: str | None, except_: tuple[str, ...]) -> Iterator[str]:
    """With no pattern, of everything."""
    if verb == "run":
        yield _line(pattern or "*")
    elif verb == "fetch":
        yield from _example(SiteSet.closing([pattern or "*"], except_))
    elif pattern is None:
        yield from _example(PathSet.PROJECT - PathSet.opening(except_))
    else:
        paths = PathSet.closing([pattern], except_)
        yield from [*_example(paths & PathSet.PROJECT)] or _example(paths)


def _opened(verb: Verb, patterns: Iterable[str]) -> Iterator[str]:
    # By default OpenCode asks about every `.env.*` but this one, and a trial has nobody to ask.
    for pattern in sorted(patterns, key=lambda p: (p.count("*"), not p.endswith(".example"))):
        if verb == "run":
            yield _line(pattern)
        elif verb == "fetch":
            yield from _example(SiteSet.opening([pattern]))
        else:
            yield from _example(PathSet.opening([pattern]) & PathSet.PROJECT)


def _example(members: PathSet | SiteSet) -> Iterator[str]:
    with suppress(Undecided):
        if found := members.example():
            yield found + "x" * found.endswith("/")


def _line(pattern: str) -> str:
    return shlex.join(word.replace("*", "x") for word in shlex.split(pattern))
