"""An explanation as text, JSON or Markdown."""

from collections.abc import Iterator

from click import style

from obagent.diagnostics import Position
from obagent.diagnostics.json import as_json
from obagent.diagnostics.wording import visible, without_log_commands
from obagent.review.diff.change import MOST_LISTED, named, quoted
from obagent.review.explain import Chain, Explanation
from obagent.review.explain.steps import Step

_MARKS = {
    "opens": style("+", fg="green", bold=True),
    "closes": style("-", fg="red", bold=True),
    "asks": style("?", fg="yellow", bold=True),
    "note": "·",
}
_MOST_QUOTED = 100  # Characters of a source line.


def render_text(explanation: Explanation) -> str:
    lines = [style(f"{explanation.summary}.", bold=True)]
    for chain in explanation.chains:
        lines += ["", *(style(title, bold=True) for title in _title(explanation, chain))]
        for step in chain.steps:
            lines.append(f"  {_MARKS[step.bearing]} {step.message}")
            if at := step.at:
                place = style(f"--> {visible(at.file)}:{at.line}", fg="blue")
                lines.append(f"      {place}  {visible(_source(at))}")
    return without_log_commands("\n".join([*lines, *_children(explanation)]) + "\n")


def render_markdown(explanation: Explanation) -> str:
    lines = [f"**{explanation.summary}.**"]
    for chain in explanation.chains:
        lines += ["", *(f"{title}\n" for title in _title(explanation, chain))]
        for step in chain.steps:
            place = f" ({quoted(f'{step.at.file}:{step.at.line}')})" if step.at else ""
            lines.append(f"- _{step.bearing}_: {step.message}{place}")
    return without_log_commands("\n".join([*lines, *_children(explanation)]) + "\n")


def render_json(explanation: Explanation) -> str:
    def row(step: Step) -> dict[str, object]:
        place = {key: getattr(step.at, key, None) for key in ("file", "line", "column")}
        return {"bearing": step.bearing, "message": step.message, **place}

    chains = [
        {"tools": chain.tools, "verdict": chain.verdict, "steps": [*map(row, chain.steps)]}
        for chain in explanation.chains
    ]
    keys = ("name", "agent", "verdict", "summary", "children")
    return as_json({key: getattr(explanation, key) for key in keys} | {"chains": chains})


def _title(explanation: Explanation, chain: Chain) -> Iterator[str]:
    if chain.tools not in ((), (explanation.name,)):
        yield f"{named(chain.tools, MOST_LISTED)}: {chain.verdict}"


def _children(explanation: Explanation) -> list[str]:
    holders = named(explanation.children, MOST_LISTED) or "none"
    return ["", f"Children that have it: {holders}."] if explanation.chains else []


def _source(at: Position) -> str:
    line = at.excerpt.expandtabs(1)
    if len(line.strip()) <= _MOST_QUOTED:
        return line.strip()
    start = max(0, at.column - 1 - _MOST_QUOTED // 2)
    end = start + _MOST_QUOTED
    return "…" * bool(start) + line[start:end].strip() + "…" * (end < len(line))
