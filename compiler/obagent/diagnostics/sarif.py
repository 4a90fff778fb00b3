"""Diagnostics as SARIF 2.1.0, with all that GitHub's code scanning requires of it."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from obagent.diagnostics import Diagnostic, Position, has_errors
from obagent.diagnostics.json import as_json
from obagent.diagnostics.repository import repository_path
from obagent.diagnostics.wording import visible

Json = dict[str, Any]

_ROOT = "%SRCROOT%"
# In a message, brackets make links and braces make placeholders.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render_sarif(diagnostics: Iterable[Diagnostic]) -> str:
    results, placeless = [], []
    for found in diagnostics:
        places = map(_location, (found.at, *(note.at for note in found.related)))
        if location := next(filter(None, places), None):
            results.append(_result(found, location))
        else:
            placeless.append(found)  # Code scanning shows no result that lacks a file.
    codes = sorted({result["ruleId"] for result in results})
    invocation = {
        "executionSuccessful": not has_errors(placeless),
        "toolExecutionNotifications": [*map(_notification, placeless)],
    }
    run = {
        "tool": {
            "driver": {"name": "obagent", "version": version("obagent"), "rules": _rules(codes)}
        },
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT: {"description": {"text": "The top of the repository."}}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return as_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rules(codes: list[str]) -> list[Json]:
    return [
        {
            "id": code,
            "shortDescription": {"text": code.replace("-", " ").capitalize()},
            "fullDescription": {"text": f"obagent reports {code} when it compiles this policy."},
            "help": {"text": "Each result says what to do. `obagent compile` shows the same."},
        }
        for code in codes
    ]


def _result(found: Diagnostic, location: Json) -> Json:
    related = [
        {"id": number, **place, "message": {"text": _text(note.message)}}
        for number, note in enumerate(found.related, 1)
        if (place := _location(note.at))
    ]
    return {
        "ruleId": found.code,
        "level": found.severity,
        "message": _message(found, linked={place["id"] for place in related}),
        "locations": [location],
        "relatedLocations": related,
    }


def _notification(found: Diagnostic) -> Json:
    message = _message(found, linked=set())
    return {"descriptor": {"id": found.code}, "level": found.severity, "message": message}


def _message(found: Diagnostic, linked: set[int]) -> Json:
    """Code scanning shows a related place only where the message links to it."""
    lines = [_text(found.message)]
    for number, note in enumerate(found.related, 1):
        if number in linked:
            lines.append(f"note: [{_text(note.message)}]({number})")
        else:
            place = f" ({note.at.file}:{note.at.line})" if note.at else ""
            lines.append(_text(f"note: {note.message}{place}"))
    if found.help:
        lines.append(_text(f"help: {found.help}"))
    return {"text": "\n".join(lines)}


def _text(text: str) -> str:
    return visible(text).translate(_ESCAPES)


def _location(at: Position | None) -> Json | None:
    if at is None or (path := repository_path(at.file)) is None:
        return None
    artifact = (
        {"uri": path.as_uri()}
        if path.is_absolute()
        else {"uri": quote(os.fsencode(path.as_posix())), "uriBaseId": _ROOT}
    )
    region = {
        "startLine": at.line,
        "startColumn": at.column,
        "endLine": at.line,
        "endColumn": at.column + at.width,
    }
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
