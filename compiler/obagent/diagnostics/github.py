"""Diagnostics as workflow commands, which GitHub Actions shows on the lines of a pull request."""

import re
from collections.abc import Iterable

from obagent.diagnostics import Diagnostic, Position
from obagent.diagnostics.repository import repository_path
from obagent.diagnostics.wording import visible

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # A property has no escape for all.


def render_github(diagnostics: Iterable[Diagnostic]) -> str:
    return "".join(map(_command, diagnostics))


def _command(found: Diagnostic) -> str:
    properties = {"title": f"obagent: {found.code}", **_anchor(found.at)}
    # The job's log shows the message alone, so that names each place too.
    lines = [
        _place(found.at) + found.message,
        *(f"note: {_place(note.at)}{note.message}" for note in found.related),
        *([f"help: {found.help}"] if found.help else []),
    ]
    head = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(map(visible, lines)).translate(_IN_MESSAGE)
    return f"::{found.severity} {head}::{message}\n"


def _anchor(at: Position | None) -> dict[str, str]:
    path = repository_path(at.file) if at else None
    if at is None or path is None or path.is_absolute() or _UNPRINTABLE.search(str(path)):
        return {}
    return {"file": path.as_posix(), "line": str(at.line), "col": str(at.column)}


def _place(at: Position | None) -> str:
    return f"{at.file}:{at.line}:{at.column}: " if at else ""
