"""A diff for a pull-request comment.

Text from a plan is only ever in a code span or in `<pre>`, where GitHub makes no markup, link
or mention of it.
"""

from collections.abc import Sequence
from html import escape

from obagent.diagnostics.wording import counted, without_log_commands
from obagent.review.diff.change import Change, Excerpt, quoted
from obagent.review.diff.text import (
    HEADINGS,
    MOST_EXCERPTS,
    excerpts_left_out,
    verdict,
    visible_lines,
)

# GitHub takes 65,536 characters. The rest is for whoever posts it to add a title.
MOST_BYTES = 60_000
_FRAME_BYTES = 1_000  # The verdict, the headings and the notice of what is left out.
_TAGS = {"same": "{}", "removed": "<del>{}</del>", "added": "<ins>{}</ins>"}


def render_markdown(changes: Sequence[Change], most_bytes: int = MOST_BYTES) -> str:
    heads = [without_log_commands(f"- {change.summary}\n") for change in changes]
    bodies = [_body(change) for change in changes]
    kept = _fit(changes, heads, bodies, most_bytes - _FRAME_BYTES)
    blocks = [f"**{verdict(changes)}**\n", *_notice(changes, bodies, kept)]
    for effect, heading in HEADINGS.items():
        indexes = [index for index in sorted(kept) if changes[index].effect == effect]
        if indexes:
            blocks += [f"#### {heading}\n", "".join(heads[i] + kept[i] for i in indexes)]
    return "\n".join(blocks)


def _fit(
    changes: Sequence[Change], heads: list[str], bodies: list[str], room: int
) -> dict[int, str]:
    """Choose the items to show, each with its body or without. Gains get the room first."""
    kept: dict[int, str] = {}
    for gains in (True, False):
        indexes = [i for i, change in enumerate(changes) if (change.effect == "widen") == gains]
        for index in indexes:
            if _size(heads[index]) <= room:
                kept[index], room = "", room - _size(heads[index])
        if not kept.keys() >= {*indexes}:
            break
        for index in sorted(indexes, key=lambda index: len(bodies[index])):
            if _size(bodies[index]) <= room:
                kept[index], room = bodies[index], room - _size(bodies[index])
    return kept


def _notice(changes: Sequence[Change], bodies: list[str], kept: dict[int, str]) -> list[str]:
    hidden = [change.effect for index, change in enumerate(changes) if index not in kept]
    gains = hidden.count("widen")
    bare = sum(kept[index] != bodies[index] for index in kept)
    parts = [
        *[f"**{counted(gains, 'change')} that widen the policy**"] * bool(gains),
        *[counted(len(hidden) - gains, "other change")] * (len(hidden) > gains),
        *[f"the details or text of {counted(bare, 'change')}"] * bool(bare),
    ]
    notice = f"Too long for a comment. Not shown: {'; '.join(parts)}. Run `obagent diff` for all."
    return [f"> [!WARNING]\n> {notice}\n"] if parts else []


def _body(change: Change) -> str:
    lines = [f"  - {detail}" for detail in change.details]
    for excerpt in change.excerpts[:MOST_EXCERPTS]:
        label = f"  - in {quoted(excerpt.subject)}:\n  " if len(change.excerpts) > 1 else ""
        lines.append(f"{label}  {_marked(excerpt)}")
    lines += [f"  - {note}" for note in excerpts_left_out(change)]
    return without_log_commands("".join(f"{line}\n" for line in lines))


def _marked(excerpt: Excerpt) -> str:
    """Keep it on one line, so that no line of a prompt starts a line of the output."""
    pieces = (
        _TAGS[kind].format(escape(visible_lines(text), False)) for kind, text in excerpt.pieces
    )
    return "<pre>" + "".join(pieces).replace("#", "&#35;").replace("\n", "&#10;") + "</pre>"


def _size(text: str) -> int:
    return len(text.encode())
