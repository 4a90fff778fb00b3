"""A session at a glance: a table of agents against powers, and one agent in full."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache

from click import style
from msgspec import to_builtins

from obagent.diagnostics.wording import visible, without_log_commands
from obagent.judge.reach import Reach
from obagent.judge.view import AgentView, SessionView
from obagent.plan.model import Child
from obagent.review.matrix import LEGEND, How, matrix
from obagent.review.powers import all_powers, heading, powers_of

_MARKS: dict[How | None, str] = {"has": "●", "asks": "?", "through": "→", None: "·"}
_COLOURS = {"●": "green", "?": "yellow", "→": "cyan", "·": "bright_black"}
_MOST_COLUMNS = 10


def render_overview(view: SessionView) -> str:
    plan = view.plan
    powers = all_powers(plan)
    columns, rest = powers[:_MOST_COLUMNS], {*powers[_MOST_COLUMNS:]}

    rows = []
    for row in matrix(view, Reach(plan)):
        child = plan.entries[row.agent].child if row.agent in plan.entries else None
        marks = [_MARKS[row.powers.get(power)] for power in columns]
        also = ", ".join(sorted(rest.intersection(row.powers)))
        notes = "; ".join(filter(None, [_how(child), also and f"also {also}"]))
        rows.append([row.agent, "on" if row.on else "off", *marks, notes])
    head = ["agent", "", *map(heading, columns), ""]
    used = {cell for row in rows for cell in row}
    legend = [
        f"{_painted(_MARKS[how])} {word}" for how, word in LEGEND.items() if _MARKS[how] in used
    ]
    return _page([_state(view), "", *_table(head, rows), "", "   ".join(legend), *_footnotes(view)])


def _page(lines: list[str]) -> str:
    return without_log_commands("\n".join(lines) + "\n")


def _state(view: SessionView) -> str:
    lock = ", and locked" if view.plan.session.locked else ""
    return f"The master switch is {style('on' if view.enabled else 'off', bold=True)}{lock}."


def _how(child: Child | None) -> str:
    if child is None:
        return ""
    fork = ["fork"] if child.context == "fork" else []
    model = [child.model.model] if child.model else []
    return ", ".join([*sorted(child.modes, reverse=True), *fork, *model])


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    """Lay out the rows. A heading of two words takes two lines, to keep its column narrow."""
    split = [word.replace(".", ". ", 1).rpartition(" ") for word in head]
    lines = [[above for above, _, _ in split], [below for _, _, below in split], *rows]
    lines = [[*map(visible, row)] for row in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    widths[-1] = 0  # One long note would otherwise be paid for in every row.
    centred = [cell in _COLOURS for cell in rows[0]]

    def line(row: Sequence[str]) -> str:
        padded = (
            cell.center(width) if centre else cell.ljust(width)
            for cell, width, centre in zip(row, widths, centred, strict=True)
        )
        return "  ".join(map(_painted, padded)).rstrip()

    return [style(line(row), bold=True) for row in lines[:2]] + [*map(line, lines[2:])]


@lru_cache
def _painted(cell: str) -> str:
    mark = cell.strip()
    return cell.replace(mark, style(mark, fg=_COLOURS[mark])) if mark in _COLOURS else cell


def _footnotes(view: SessionView) -> list[str]:
    plan = view.plan
    native = [id for id, entry in sorted(plan.entries.items()) if not entry.child]
    notes = {
        "Tool entries on": [id for id in native if id in view.active],
        "Tool entries off": [id for id in native if id not in view.active],
        "Gates": [f"{name} ({gate.action})" for name, gate in sorted(plan.deny.items())],
        "Presets": sorted(plan.session.presets),
        "Baselines": sorted(plan.baselines),
    }
    return ["", *(_wrapped(f"{title}: ", items) for title, items in notes.items() if items)]


def render_agent(view: SessionView, agent: AgentView) -> str:
    entry = view.plan.entries.get(agent.agent)
    child = entry.child if entry else None
    verdicts = {} if child else view.verdicts({*agent.tools})
    asks = [tool for tool in agent.tools if verdicts.get(tool) == "ask"]
    limits = to_builtins(child.limits) if child and child.limits else {}
    facts = {
        "Runs as": [_how(child)] if child else [],
        "Limits": [f"{key} {value:,}" for key, value in limits.items()],
        "Powers": sorted(powers_of(view.plan, agent.tools)) or ["none"],
        "Tools": [tool for tool in agent.tools if verdicts.get(tool) != "ask"] or ["none"],
        "Asks": asks,
        "Refused": ["every other tool"] if child else [*agent.deny],
    }
    lines = [_wrapped(f"{title + ':':9}", items) for title, items in facts.items() if items]
    prompt = textwrap.indent(visible(agent.prompt, keep="\n\t"), "  ") or "  (nothing)"
    title = style(agent.agent, bold=True)
    return _page([title, *lines, "", style("Added to its prompt:", bold=True), prompt])


def _wrapped(title: str, items: Iterable[str]) -> str:
    return textwrap.fill(
        visible(", ".join(items)),
        min(100, shutil.get_terminal_size().columns),
        initial_indent=title,
        subsequent_indent=" " * len(title),
        break_long_words=False,
        break_on_hyphens=False,
    )
