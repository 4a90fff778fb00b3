"""JSON as every command prints it, and diagnostics in that form."""

import json
from collections.abc import Iterable

from obagent.diagnostics import Diagnostic, Position


def as_json(value: object, indent: int | None = 2) -> str:
    """Escape all but ASCII, and `##`, so that no terminal or CI runner obeys any of it."""
    return json.dumps(value, indent=indent).replace("##", r"\u0023\u0023") + "\n"


def render_json(diagnostics: Iterable[Diagnostic]) -> str:
    rows = [
        {
            "code": found.code,
            "severity": found.severity,
            "message": found.message,
            **_place(found.at),
            "help": found.help,
            "related": [{"message": note.message, **_place(note.at)} for note in found.related],
        }
        for found in diagnostics
    ]
    return as_json({"diagnostics": rows})


def _place(at: Position | None) -> dict[str, str | int | None]:
    return {key: getattr(at, key, None) for key in ("file", "line", "column")}
