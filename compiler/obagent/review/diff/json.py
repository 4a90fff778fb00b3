"""A diff for programs."""

from collections.abc import Sequence

from obagent.diagnostics.json import as_json
from obagent.review.diff.change import Change


def render_json(changes: Sequence[Change]) -> str:
    return as_json({"changes": [*map(_row, changes)]})


def _row(change: Change) -> dict[str, object]:
    words = [
        {"subject": each.subject, "pieces": [{kind: text} for kind, text in each.pieces]}
        for each in change.excerpts
    ]
    examples = [{"agent": agent, verb: target} for agent, verb, target in change.examples]
    extras = {"details": change.details, "examples": examples, "words": words}
    row = {"effect": change.effect, "subject": change.subject, "summary": change.summary}
    return row | {key: value for key, value in extras.items() if value}
