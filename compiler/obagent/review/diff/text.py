"""A diff for a terminal or a CI log."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from obagent.diagnostics.wording import counted, visible, without_log_commands
from obagent.review.diff.change import Change, Effect, Excerpt, quoted

NO_CHANGES = "No changes."
MOST_EXCERPTS = 3
HEADINGS: dict[Effect, str] = {
    "widen": "Wider",
    "narrow": "Narrower",
    "prompt": "Prompts",
    "neutral": "No change in power",
}
_MARKS: dict[Effect, tuple[str, str]] = {
    "widen": ("+", "red"),
    "narrow": ("-", "green"),
    "prompt": ("~", "yellow"),
    "neutral": ("=", "bright_black"),
}
_RESET = style("")
_EDITS = {
    "removed": (style("", fg="red", reset=False), "[-", "-]"),
    "added": (style("", fg="green", reset=False), "{+", "+}"),
}
_FORGERIES = {"[-": "<U+005B>-", "-]": "-<U+005D>", "{+": "<U+007B>+", "+}": "+<U+007D>"}


def render_changes(changes: Sequence[Change]) -> str:
    """Return the changes in colour; `click.echo` strips it where it is not wanted."""
    lines: list[str] = []
    for effect, heading in HEADINGS.items():
        if items := [line for c in changes if c.effect == effect for line in _item(c)]:
            lines += [style(heading, bold=True, fg=_MARKS[effect][1]), *items, ""]
    return without_log_commands("\n".join([*lines, style(verdict(changes), bold=True)]) + "\n")


def verdict(changes: Sequence[Change]) -> str:
    if not changes:
        return NO_CHANGES
    count = Counter(change.effect for change in changes)
    tally = ", ".join(f"{count[effect]:,} {effect}" for effect in HEADINGS if count[effect])
    answer = "This widens the policy" if count["widen"] else "No agent can do more"
    return f"{answer}: {counted(len(changes), 'change')} ({tally})."


def excerpts_left_out(change: Change) -> list[str]:
    rest = len(change.excerpts) - MOST_EXCERPTS
    return [f"the same words change in {counted(rest, 'more place')}"] if rest > 0 else []


def _item(change: Change) -> Iterator[str]:
    mark, colour = _MARKS[change.effect]
    yield f"  {style(mark, fg=colour, bold=True)} {change.summary}"
    for detail in change.details:
        yield f"      {detail}"
    for excerpt in change.excerpts[:MOST_EXCERPTS]:
        if len(change.excerpts) > 1:
            yield f"      in {quoted(excerpt.subject)}:"
        lines = _marked(excerpt).removesuffix("\n").split("\n")
        yield from (f"      | {line}" if line else "      |" for line in lines)
    yield from (f"      {note}" for note in excerpts_left_out(change))


def _marked(excerpt: Excerpt) -> str:
    parts = []
    for kind, raw in excerpt.pieces:
        text = visible_lines(raw)
        for mark, spelled in _FORGERIES.items():
            text = text.replace(mark, spelled)
        if kind in _EDITS:
            colour, start, end = _EDITS[kind]
            text = colour + f"{start}{text}{end}".replace("\n", f"{_RESET}\n{colour}") + _RESET
        parts.append(text)
    return "".join(parts)


def visible_lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n"))) if "\n" in text else visible(text)
