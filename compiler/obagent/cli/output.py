"""How commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from obagent.diagnostics import Diagnostic

if TYPE_CHECKING:
    from rich.console import Console


def report(diagnostics: Sequence[Diagnostic]) -> None:
    """Print diagnostics as text, to stderr."""
    if diagnostics:
        from obagent.diagnostics.text import render_text

        click.echo(render_text(diagnostics), err=True, nl=False)


def console() -> "Console":
    """A console for tables. It reads no markup, so users' text stays text."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)
