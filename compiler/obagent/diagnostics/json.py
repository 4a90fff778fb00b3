"""Diagnostics for a program."""

import json
from collections.abc import Iterable

from obagent.diagnostics import Diagnostic, Position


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
    return json.dumps({"diagnostics": rows}, indent=2) + "\n"


def _place(at: Position | None) -> dict[str, str | int | None]:
    return {key: getattr(at, key, None) for key in ("file", "line", "column")}
