"""The audit log for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import wrap

from click import style

from obagent.diagnostics.wording import counted, joined, visible, without_log_commands
from obagent.guard.audit.record import Logged
from obagent.judge.decision import Verdict
from obagent.review.audit.summary import Summary
from obagent.review.audit.tally import short
from obagent.review.audit.unused import Unused
from obagent.review.diff.change import named, quoted
from obagent.review.powers import ability
from obagent.source.reader import display_name

MOST_GROUPS = 20
_VERDICTS: tuple[Verdict, ...] = ("allow", "ask", "deny")
_COLOURS = {"ask": "yellow", "deny": "red"}


def render_audit(summary: Summary, unused: Mapping[str | None, Unused], columns: int | None) -> str:
    sections = [
        [_headline(summary)],
        _agents(summary),
        [*_stopped(summary, "deny", "Refused")],
        [*_stopped(summary, "ask", _asked(summary))],
        *([*_unused(source, each)] for source, each in unused.items()),
        _calls(summary, columns),
    ]
    return without_log_commands("\n\n".join("\n".join(each) for each in sections if each) + "\n")


def _headline(summary: Summary) -> str:
    hosts, projects = (sorted({*each}) for each in zip(*summary.used, strict=True))
    where = quoted(projects[0]) if len(projects) == 1 else counted(len(projects), "project")
    span = f"from {_time(summary.first)} to {_time(summary.latest[-1].time)} UTC"
    return f"{counted(summary.verdicts.total(), 'call')} on {named(hosts, 3)} in {where}, {span}"


def _agents(summary: Summary) -> list[str]:
    counts = {a: [summary.verdicts[a, v] for v in _VERDICTS] for a, _ in summary.verdicts}
    agents = sorted(counts, key=lambda agent: (-counts[agent][2], -sum(counts[agent]), agent))
    rows = [[_cell(agent), *(f"{n:>9,}" for n in counts[agent])] for agent in agents[:MOST_GROUPS]]
    head, *lines = _table([["Agent", *(f"{w:>9}" for w in ("allowed", "asked", "refused"))], *rows])
    return [style(head, bold=True), *lines, *_more(len(agents), "agent")]


def _asked(summary: Summary) -> str:
    outcomes = ", ".join(f"{count:,} {how}" for how, count in sorted(summary.outcomes.items()))
    return f"Asked ({outcomes})" if outcomes else "Asked"


def _stopped(summary: Summary, verdict: Verdict, title: str) -> Iterator[str]:
    groups = [each for each in summary.stopped.totals.most_common() if each[0][0] == verdict]
    yield from [style(title, bold=True, fg=_COLOURS[verdict])] * bool(groups)
    for key, count in groups[:MOST_GROUPS]:
        by = f" by {named(key[2], 3)}" if key[2] else ""
        yield f"  {counted(count, 'call')}{by}: {quoted(key[1])} {summary.stopped.deeds(key)}"
    yield from _more(len(groups), "group")


def _unused(source: str | None, unused: Unused) -> Iterator[str]:
    powers, idle = unused.powers(), unused.idle()
    if powers or idle:
        plan = visible(display_name(Path(source))) if source else "the built-in defaults"
        yield style(f"Unused in {plan}", bold=True)
    for agent in [*powers][:MOST_GROUPS]:
        abilities = joined(visible(ability(power)) for power in powers[agent])
        yield f"  {quoted(agent)} can {abilities}, and never did"
    yield from _more(len(powers), "agent")
    yield from [f"  {named(idle, 8)} made no call"] * bool(idle)


def _calls(summary: Summary, columns: int | None) -> list[str]:
    title = "Calls"
    if summary.verdicts.total() > len(summary.latest):
        title = f"The last {len(summary.latest)} calls (--format json has all)"
    rows = [*map(_row, summary.latest)]
    lines = _table(rows)
    if columns and max(map(len, lines)) + 2 > columns:
        lines = [*_narrow(rows, columns - 2)]
    coloured = (
        style(line, fg=_COLOURS.get(call.verdict))
        for line, call in zip(lines, summary.latest, strict=True)
    )
    return [style(title, bold=True), *(f"  {line}" for line in coloured)]


def _narrow(rows: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Each day is named once, and what is too long goes on under its own column."""
    starts = _table([[time[11:], agent, verdict] for time, agent, verdict, *_ in rows])
    indent, day = max(map(len, starts)) + 2, ""
    for start, (time, *_, tool, what) in zip(starts, rows, strict=True):
        lines = wrap(f"{tool} {what}", max(width - indent, 20), break_on_hyphens=False)
        heading, day = f"{time[:10]}\n  " * (time[:10] != day), time[:10]
        yield heading + start.ljust(indent) + f"\n  {'':{indent}}".join(lines)


def _row(call: Logged) -> list[str]:
    target = quoted(short(call.acts[0].target)) if call.acts else ""
    notes = ", ".join(map(_cell, [*call.rules, *filter(None, [call.outcome])]))
    what = f"{target}  {notes}".strip()
    return [_time(call.time), _cell(call.agent), call.verdict, _cell(call.tool), what]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [min(max(map(len, column)), 24) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _more(count: int, noun: str) -> list[str]:
    return [f"  and {counted(count - MOST_GROUPS, f'more {noun}')}"] * (count > MOST_GROUPS)


def _time(time: str) -> str:
    return visible(time[:19].replace("T", " "))


def _cell(text: str) -> str:
    return visible(short(text))
