"""A diff for programs."""

import json
from collections.abc import Sequence

from obagent.review.diff_change import Change


def render_json(changes: Sequence[Change]) -> str:
    rows = ",".join(f"\n  {json.dumps(_row(change))}" for change in changes)
    # The same JSON, spelled so that a CI runner sees no `##[command]` in it.
    return '{"changes": [' + rows.replace("##", r"\u0023\u0023") + ("\n]}\n" if rows else "]}\n")


def _row(change: Change) -> dict[str, object]:
    words = [{"subject": each.subject, "pieces": each.pieces} for each in change.excerpts]
    extras = {"details": change.details, "words": words}
    row = {"effect": change.effect, "subject": change.subject, "summary": change.summary}
    return row | {key: value for key, value in extras.items() if value}
