"""Model-made entries and their log, for a terminal. Each line of a model's is set off by a bar."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from obagent.diagnostics.wording import visible, without_log_commands
from obagent.hosts.dsh.authored.ceiling import IN_THE_PLAN
from obagent.hosts.dsh.authored.store import Event

_WIDTH = len("identityPrompt")


def render_entries(current: Mapping[str, Event], problems: Mapping[str, str]) -> str:
    return _paragraphs([[*_entry(id, event, problems.get(id))] for id, event in current.items()])


def render_log(events: Sequence[Event]) -> str:
    return _paragraphs([[*_event(event)] for event in events])


def _paragraphs(paragraphs: list[list[str]]) -> str:
    return without_log_commands("\n\n".join("\n".join(lines) for lines in paragraphs))


def _entry(id: str, event: Event, problem: str | None) -> Iterator[str]:
    kind = "a proposal to change the plan's entry" if event.is_proposal else "made by a model"
    yield f"{click.style(f'{id}@{event.revision}', bold=True)}  {kind}"
    if not event.damage:
        yield f"  {visible(event.time)}, {_writer(event)}"
    if problem == IN_THE_PLAN:
        yield f"  superseded: {problem}"
    elif problem:
        yield click.style(f"  disabled: {visible(problem)}", fg="red")
    if event.is_proposal:
        yield from _changes(event)
    else:
        yield from (line for item in event.after.items() if item[1] != "" for line in _field(*item))


def _event(event: Event) -> Iterator[str]:
    title = click.style(
        f"{event.revision}  {event.action} {event.id or visible(event.tool)}", bold=True
    )
    if event.damage:
        yield f"{title}  {click.style(event.damage, fg='red')}"
        return
    yield f"{title}  {visible(event.time)}, {_writer(event)}"
    if event.reason:
        yield from _field("because", event.reason)
    yield from (line for item in event.asked.items() for line in _field(*item))
    yield from _changes(event)


def _writer(event: Event) -> str:
    return "at the command line" if event.session is None else f"in {visible(event.session)}"


def _changes(event: Event) -> Iterator[str]:
    for key in event.before | event.after:
        old, new = event.before.get(key, ""), event.after.get(key, "")
        for sign, value in (("-", old), ("+", new)) if old != new else ():
            yield from _field(key, value, sign) if value != "" else ()


def _field(key: str, value: Any, sign: str = " ") -> Iterator[str]:
    text = value if isinstance(value, str) else ", ".join(value) or "(none)"
    colour = {"-": "red", "+": "green"}.get(sign)
    for index, line in enumerate(text.split("\n")):
        label = "" if index else visible(key)
        shown = visible(line, keep="\t")
        yield click.style(f"{sign} {label:{_WIDTH}} | {shown}".rstrip(), fg=colour)
