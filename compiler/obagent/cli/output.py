"""How commands print."""

from collections.abc import Sequence

import click

from obagent.diagnostics import Diagnostic


def report(diagnostics: Sequence[Diagnostic]) -> None:
    """Print diagnostics as text, to stderr."""
    if diagnostics:
        from obagent.diagnostics.text import render_text

        click.echo(render_text(diagnostics), err=True, nl=False)
