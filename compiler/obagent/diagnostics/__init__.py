"""What went wrong, where, and what to do about it. Printing is left to the renderers."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from obagent.diagnostics.codes import Code


class Position(Struct, frozen=True, order=True):
    """A place in a file. Lines and columns count from 1, columns in characters."""

    file: str
    line: int = 1
    column: int = 1
    width: int = 1
    excerpt: str = ""  # The line itself, so that a renderer reads no file.


class Related(Struct, frozen=True):
    """A second place that led to a diagnostic, such as the rule that refused a request."""

    message: str
    at: Position | None = None


class Diagnostic(Struct, frozen=True, kw_only=True):
    code: Code
    message: str
    at: Position | None = None
    help: str = ""
    related: tuple[Related, ...] = ()
    severity: Literal["error", "warning"] = "error"


class Refusal(Exception):
    """The input is wrong and work on it can't go on. A command exits with status 1."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__("; ".join(_one_line(found) for found in diagnostics))
        self.diagnostics = diagnostics


class BrokenEnvironment(Refusal):
    """The input may be fine, but the machine, the network or the usage is not. Status 2."""


def refusal(code: Code, message: str, at: Position | None, help: str) -> Refusal:
    """The common case: a refusal for one reason."""
    return Refusal(Diagnostic(code=code, message=message, at=at, help=help))


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(found.severity == "error" for found in diagnostics)


def in_reading_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Sort by place and drop repeats."""
    nowhere = Position("")
    return tuple(sorted(dict.fromkeys(diagnostics), key=lambda found: found.at or nowhere))


def _one_line(found: Diagnostic) -> str:
    place = f"{found.at.file}:{found.at.line}: " if found.at else ""
    return place + found.message + (f" ({found.help})" if found.help else "")
