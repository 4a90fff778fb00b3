"""Diagnostics for a terminal."""

from collections.abc import Iterable
from unicodedata import combining, east_asian_width

from click import style

from obagent.diagnostics import Diagnostic, Position
from obagent.diagnostics.wording import visible, without_log_commands

_MOST_SHOWN = 160  # Characters of a source line.


def render_text(diagnostics: Iterable[Diagnostic]) -> str:
    """Return the diagnostics in colour; `click.echo` strips it where it is not wanted."""
    return without_log_commands("\n".join(_render(found) for found in diagnostics))


def _render(found: Diagnostic) -> str:
    colour = "red" if found.severity == "error" else "yellow"
    label = style(f"{found.severity}[{found.code}]", fg=colour, bold=True)
    lines = [f"{label}: {style(visible(found.message), bold=True)}", *_quote(found.at, colour)]
    for note in found.related:
        lines.append(f"{style('note', fg='cyan', bold=True)}: {visible(note.message)}")
        lines += _quote(note.at, "cyan")
    if found.help:
        lines.append(f"{style('help', fg='green', bold=True)}: {visible(found.help)}")
    return "\n".join(lines) + "\n"


def _quote(at: Position | None, colour: str) -> list[str]:
    if at is None:
        return []
    gutter = " " * len(str(at.line))
    place = f"{gutter}{style('-->', fg='blue')} {visible(at.file)}:{at.line}:{at.column}"
    if not at.excerpt:
        return [place]
    start = at.column - 1
    first = max(0, start - _MOST_SHOWN // 2) if len(at.excerpt) > _MOST_SHOWN else 0
    last = first + _MOST_SHOWN
    end = min(start + at.width, last)
    before = ("…" if first else "") + _shown(at.excerpt[first:start])
    marked = _shown(at.excerpt[start:end])
    after = _shown(at.excerpt[end:last]) + ("…" if last < len(at.excerpt) else "")
    carets = style("^" * max(1, _cells(marked)), fg=colour, bold=True)
    return [
        place,
        f"{style(f'{at.line} |', fg='blue')} {before}{marked}{after}",
        f"{style(f'{gutter} |', fg='blue')} {' ' * _cells(before)}{carets}",
    ]


def _shown(text: str) -> str:
    return visible(text.replace("\t", "    "))


def _cells(text: str) -> int:
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)
