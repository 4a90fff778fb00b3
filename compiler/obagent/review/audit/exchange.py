"""Calls as `audit --format json` prints them and `diff --log` reads them, one at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from obagent.diagnostics import Position, Refusal, refusal
from obagent.diagnostics.json import as_json
from obagent.guard.audit.record import FORMAT, Act, Logged, Outcome
from obagent.judge.decision import Verdict
from obagent.plan.model import Verb
from obagent.plan.record import Names
from obagent.review.audit.logs import MAX_RECORD_BYTES, Damage, Sized, slowly
from obagent.source.reader import display_name

_OPENING = re.compile(r'\s*\{\s*"calls"\s*:\s*\[\s*')
_BETWEEN = re.compile(r"\s*(?:,\s*|(?=\]))")
_CLOSING = re.compile(r"\]\s*\}\s*")


class _Row(msgspec.Struct, omit_defaults=True):
    time: str
    host: str
    session: str
    agent: str
    tool: str
    verb: Verb | None
    target: str | None
    verdict: Verdict
    rules: Names
    plan: str
    project: str = ""
    outcome: Outcome | None = None
    whole: bool = False
    dropped: bool = False
    acts: tuple[Act, ...] = ()  # Where `verb` and `target` don't say all.


def row_of(call: Logged, **more: object) -> str:
    """Return a call as one line of JSON."""
    verb, target = (call.acts[0].verb, call.acts[0].target) if call.acts else (None, None)
    is_plain = verb and target is not None and call.acts == (Act(verb, target),)
    row = _Row(
        *(call.time, call.host, call.session, call.agent, call.tool, verb, target, call.verdict),
        *(call.rules, call.plan, call.project, call.outcome, call.whole, call.dropped),
        () if is_plain else call.acts,
    )
    return as_json(msgspec.to_builtins(row) | more, indent=None).rstrip()


def as_list(rows: Iterable[str], indent: str) -> Iterator[str]:
    """Yield the pieces of a JSON list with a row on each line."""
    before = "["
    for row in rows:
        yield f"{before}\n{indent}  {row}"
        before = ","
    yield "[]" if before == "[" else f"\n{indent}]"


def render_calls(calls: Iterable[Logged]) -> Iterator[str]:
    yield '{\n  "calls": '
    yield from as_list(map(row_of, calls), "  ")
    yield "\n}\n"


def read_calls(file: Path, damage: Damage) -> Iterator[Logged]:
    """A record that is wrong is skipped. Raise `Refusal` if the file is not such a list."""
    return slowly(_calls(file, damage), file.stat().st_size)


def _calls(file: Path, damage: Damage) -> Iterator[Sized]:
    with file.open(encoding="utf-8-sig") as opened:
        window = _Window(file, opened)
        while True:  # Files that were joined with `cat` hold several lists.
            window.skip(_OPENING)
            while not window.text.startswith("]", window.at):
                line, value, size = window.value()
                try:
                    yield _logged(msgspec.convert(value, _Row)), size
                except msgspec.ValidationError as error:
                    damage.note(file, line, str(error), "export the calls again")
                window.skip(_BETWEEN)
            window.skip(_CLOSING)
            if window.at == len(window.text):
                return


def _logged(row: _Row) -> Logged:
    fields = msgspec.structs.asdict(row)
    verb, target = fields.pop("verb"), fields.pop("target")
    if not row.acts and verb and target is not None:
        fields["acts"] = (Act(verb, target),)
    return Logged(format=FORMAT, **fields)


class _Window:
    """The part of a JSON file that is being read. It always holds the whole of the next record."""

    def __init__(self, file: Path, opened: TextIO) -> None:
        self.file, self.opened = file, opened
        self.text, self.at, self.line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode
        self._move(0)

    def skip(self, pattern: re.Pattern[str]) -> None:
        if not (found := pattern.match(self.text, self.at)):
            raise self._wrong()
        self._move(found.end())

    def value(self) -> tuple[int, object, int]:
        """Return its line, the value and its length."""
        line, start = self.line, self.at
        try:
            value, end = self._decode(self.text, start)
        except (ValueError, RecursionError):
            raise self._wrong() from None
        self._move(end)
        return line, value, end - start

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        if len(self.text) - to < MAX_RECORD_BYTES:
            try:
                more = self.opened.read(2 * MAX_RECORD_BYTES)
            except UnicodeDecodeError:
                message, at = "this file's encoding is not UTF-8", Position(display_name(self.file))
                help = "save it as UTF-8; `>` in Windows PowerShell writes UTF-16"
                raise refusal("not-utf8", message, at, help) from None
            if more:
                self.text, self.at = self.text[to:] + more, 0

    def _wrong(self) -> Refusal:
        message = 'this is not `{"calls": [...]}`, or it is cut short'
        help = "give `--log` the whole output of `obagent audit --format json`"
        return refusal("damaged-log", message, Position(display_name(self.file), self.line), help)
