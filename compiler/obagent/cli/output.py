"""How commands print."""

import sys
from collections.abc import Sequence

import click

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.text import render_text
from obagent.diagnostics.wording import visible, without_log_commands


def report(diagnostics: Sequence[Diagnostic]) -> None:
    """Print diagnostics as text, to stderr."""
    if diagnostics:
        click.echo(render_text(diagnostics), err=True, nl=False)


def say(line: str) -> None:
    """Print a line that may quote a user's text, which stays text."""
    click.echo(without_log_commands(visible(line)))


def terminal_columns() -> int | None:
    """None for a pipe or a file, where a line may be of any length."""
    import shutil  # With its archive formats, it would add 2 ms to every compile.

    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def print_json(value: object) -> None:
    from obagent.diagnostics.json import as_json  # Likewise `json`, with 1 ms.

    click.echo(as_json(value), nl=False)
