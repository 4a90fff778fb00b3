"""A session at a glance: a table of agents against powers."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from click import style

from obagent.diagnostics.wording import visible, without_log_commands
from obagent.plan.model import VERBS, Child, Plan
from obagent.plan.record import Names
from obagent.review.matrix import LEGEND, How, matrix
from obagent.review.powers import all_powers, heading
from obagent.review.sight import Sight

_MARKS: dict[How | None, str] = {"has": "●", "listed": "◐", "asks": "?", "through": "→", None: "·"}
_COLOURS = {"●": "green", "◐": "green", "?": "yellow", "→": "cyan", "·": "bright_black"}
_MOST_COLUMNS = 10
_MOST_PATTERNS = 3


def render_overview(sight: Sight) -> str:
    plan = sight.plan
    powers = all_powers(plan)
    columns, rest = powers[:_MOST_COLUMNS], {*powers[_MOST_COLUMNS:]}

    rows = []
    for row in matrix(sight):
        child = plan.entries[row.agent].child if row.agent in plan.entries else None
        marks = [_MARKS[row.powers.get(power)] for power in columns]
        also = ", ".join(sorted(rest.intersection(row.powers)))
        notes = "; ".join(
            filter(None, [how_it_runs(child) if child else "", also and f"also {also}"])
        )
        rows.append([sight.label(row.agent), "on" if row.on else "off", *marks, notes])
    head = ["agent", "", *map(heading, columns), ""]
    used = {cell for row in rows for cell in row}
    legend = [
        f"{_painted(_MARKS[how])} {word}" for how, word in LEGEND.items() if _MARKS[how] in used
    ]
    table = [_state(sight), "", *_table(head, rows), "", "   ".join(legend)]
    return page([*table, *_footnotes(sight), *_rules(plan)])


def page(lines: list[str]) -> str:
    return without_log_commands("\n".join(lines) + "\n")


def _state(sight: Sight) -> str:
    switch = style("on" if sight.view.enabled else "off", bold=True)
    lock = ", and locked" if sight.plan.session.locked else ""
    start = f"On {sight.host.title}, the" if sight.host else "The"
    return f"{start} master switch is {switch}{lock}."


def how_it_runs(child: Child) -> str:
    fork = ["fork"] if child.context == "fork" else []
    models = [each.model if each else "inherit" for each in (child.model, *child.fallbacks)]
    model = [" or ".join(models)] if child.model else []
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


def _footnotes(sight: Sight) -> list[str]:
    plan, active = sight.plan, {*sight.view.active}
    native = [id for id, entry in sorted(plan.entries.items()) if not entry.child]
    notes = {
        "Tool entries on": [id for id in native if id in active],
        "Tool entries off": [id for id in native if id not in active],
        "Unavailable": [f"{id} ({why})" for id, why in sorted(sight.unavailable.items())],
        "Gates": [f"{name} ({gate.action})" for name, gate in sorted(plan.deny.items())],
        "Presets": sorted(plan.session.presets),
        "Baselines": sorted(plan.baselines),
        "Models for main": plan.session.models * (plan.session.models != ("*",)),
        "Hosts": plan.targets * (plan.targets != ("dsh",) and not sight.host),
    }
    return ["", *(wrapped(f"{title}: ", items) for title, items in notes.items() if items)]


def _rules(plan: Plan) -> Iterator[str]:
    lines = []
    for name, rule in sorted(plan.rules.items()):
        closed = (f"{v} {some(getattr(rule, v))}" for v in VERBS if getattr(rule, v))
        whom = rule.applies_to if isinstance(rule.applies_to, str) else some(rule.applies_to)
        loose = ", no sandbox" * (not rule.sandbox)
        lines.append(
            (
                name,
                f"{rule.action} {'; '.join(closed)}{exceptions(rule.except_)} (for {whom}{loose})",
            )
        )
    for id, entry in sorted(plan.entries.items()):
        for verb in VERBS if entry.child and (only := entry.child.only) else ():
            if (listed := getattr(only, verb)) is not None:
                lines.append((id, f"may {verb} {f'only {some(listed)}' if listed else 'nothing'}"))
    yield from ["Rules:"] * bool(lines)
    yield from (wrapped(f"  {visible(name)}: ", [words]) for name, words in lines)


def exceptions(patterns: Names) -> str:
    if len(patterns) > _MOST_PATTERNS + 1:
        return f", with {len(patterns):,} exceptions"
    return f"; except {', '.join(patterns)}" * bool(patterns)


def some(patterns: Names) -> str:
    if len(patterns) <= _MOST_PATTERNS + 1:
        return ", ".join(patterns)
    return f"{', '.join(patterns[:_MOST_PATTERNS])} and {len(patterns) - _MOST_PATTERNS:,} more"


def wrapped(title: str, items: Iterable[str]) -> str:
    return textwrap.fill(
        visible(", ".join(items)),
        min(100, shutil.get_terminal_size().columns),
        initial_indent=title,
        subsequent_indent=" " * len(title),
        break_long_words=False,
        break_on_hyphens=False,
    )
