"""Holds what the log kept of a call to some rules, and says where the dropped text could matter.

`…` is taken for one unknown word, or part of one.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from obagent.guard.audit.auditor import MOST_CHARACTERS
from obagent.guard.audit.record import Act, Logged
from obagent.judge import commands
from obagent.judge.bounds import Bound
from obagent.judge.commands.patterns import words_of
from obagent.judge.commands.redaction import DROPPED
from obagent.judge.commands.walk import parse
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.paths import Location, Roots
from obagent.judge.rules import Fetch, Read, Rulebook, Run, Write
from obagent.plan.record import Names

_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")
_WILD_NAME = re.compile(r"(?s)[^/]*[*?\[].*")


class Deed:
    def __init__(self, call: Logged) -> None:
        self.call = call

    def at_least(self, rules: Rulebook) -> Decision:
        """Return the verdict that holds whatever was dropped."""
        acts = self.call.acts if rules.bounds else ()
        return strictest(self._decide(rules, act) for act in acts)

    def as_logged(self, rules: Rulebook) -> Decision:
        """For rules that were in force. Where the text can't tell, the log says if they held."""
        held = (b for b in rules.bounds if b.key in self.call.rules and self._might_hold(b))
        return strictest([self.at_least(rules), *(Decision(b.action, (b.key,)) for b in held)])

    def in_doubt(self, new: Rulebook, gone: Rulebook) -> Names:
        """Name the new rules that might hold, unless the call got past a wider one."""
        passed = [bound for bound in gone.bounds if bound.key not in self.call.rules]
        fresh = (b for b in new.bounds if not any(_within(b, old) for old in passed))
        return (*(bound.key for bound in fresh if self._might_hold(bound)),)

    def _decide(self, rules: Rulebook, act: Act) -> Decision:
        if act.verb == "run":
            line = self._lines[act][0]
            sure = Rulebook(rules.agent, [b for b in rules.bounds if not _may_list(b, line)])
            return sure.decide(Run(line, lambda operand: self._locate(act, operand)))
        if DROPPED in act.target:
            return ALLOW
        if act.verb == "fetch":
            return rules.decide(Fetch(act.target))
        place = Location.of(act.target)
        if act.verb == "write":
            return rules.decide(Write(place))
        # A search may start in a folder of which only some is open.
        closed = rules.unreadable() if act.target.endswith("/") else None
        return rules.decide(Read(place)) if closed is None or closed.throughout(place) else ALLOW

    def _might_hold(self, bound: Bound) -> bool:
        rules = Rulebook("", [bound])
        for act in self.call.acts:
            if act.verb != "run":
                if DROPPED in act.target and rules.on(act.verb):
                    return True
            elif self._might_meet(rules, act):
                return True
        return False

    def _might_meet(self, rules: Rulebook, act: Act) -> bool:
        (bound,), (line, open_line, lost_url) = rules.bounds, self._lines[act]
        if open_line.doubt and not line.doubt:  # A whole command is gone.
            return True
        if bound.verb == "run":
            if bound.patterns is None:
                return _may_list(bound, line)
            return DROPPED in act.target and bool(
                commands.closed(open_line, bound.patterns, bound.except_)
            )
        if bound.verb == "fetch":
            return lost_url
        operands = (*line.writes, *(line.reads if bound.verb == "read" else ()))
        return any(
            DROPPED in operand.path
            or any(
                bound.paths.throughout(folder) is not False
                for folder in self._searched(act, operand)
            )
            for operand in operands
        )

    def _searched(self, act: Act, operand: commands.Operand) -> Iterator[Location]:
        """Yield the folder whose contents decided what an operand stood for, if they did."""
        if operand.glob or (operand.whole and operand in self._lines[act][0].writes):
            path = _WILD_NAME.sub("", operand.path) if operand.glob else operand.path
            yield self._roots.locate(self._absolute(act, path), True)

    def _locate(self, act: Act, operand: commands.Operand) -> list[Location]:
        path = self._absolute(act, operand.path)
        is_folder = operand.whole or operand.path.endswith(("/", "."))
        return [] if DROPPED in operand.path else [self._roots.locate(path, is_folder)]

    def _absolute(self, act: Act, path: str) -> str:
        steps = (re.sub(r"^~(?=/|$)", lambda _: self._roots.home, p) for p in (act.folder, path))
        return os.path.join(self._roots.project, *steps)

    @cached_property
    def _roots(self) -> Roots:
        """The call may be from another machine, so no disk is asked."""
        project = self.call.project if os.path.isabs(self.call.project) else os.path.abspath("")
        home = _HOME.match(project)
        return Roots(project, home[0] if home else os.path.abspath(os.path.expanduser("~")))

    @cached_property
    def _lines(self) -> dict[Act, tuple[commands.Line, commands.Line, bool]]:
        return {act: _readings(act) for act in self.call.acts if act.verb == "run"}


def _readings(act: Act) -> tuple[commands.Line, commands.Line, bool]:
    """Read a line with its `…` as plain words, then as unknown ones. Say if a site is lost."""
    text = DROPPED if len(act.target) > MOST_CHARACTERS else act.target  # It was cut anywhere.
    line = parse(text, act.dialect)
    if DROPPED not in text:
        return line, line, False
    urls = [url.replace(f"{DROPPED}@", "") for url in line.urls]
    known = tuple(
        url for url in urls if DROPPED not in re.split("[/?#]", url.partition("://")[2])[0]
    )
    unknown = parse(text.replace(DROPPED, '"$_"'), act.dialect)
    return replace(line, urls=known), unknown, len(known) < len(urls)


def _may_list(bound: Bound, line: commands.Line) -> bool:
    """Say whether `only.run` refuses a line for no more than its dropped words."""
    if (
        bound.verb != "run"
        or bound.patterns is not None
        or not commands.unlisted(line, bound.except_)
    ):
        return False
    for call in line.typed:
        known = next((n for n, word in enumerate(call.words) if DROPPED in word.text), None)
        starts = [" ".join(words_of(pattern)[:known]) or "*" for pattern in bound.except_]
        if commands.unlisted(
            replace(line, typed=[call]), bound.except_ if known is None else starts
        ):
            return False
    return True


def _within(new: Bound, old: Bound) -> bool:
    narrower = new.patterns == old.patterns or (
        new.patterns is not None and old.patterns is not None and {*new.patterns} <= {*old.patterns}
    )
    return new.verb == old.verb and narrower and {*new.except_} >= {*old.except_}
