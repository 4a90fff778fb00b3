"""A replay in each format of `diff`, after the changes."""

from collections.abc import Iterator

from click import style

from obagent.diagnostics.wording import counted, without_log_commands
from obagent.review.audit.exchange import as_list
from obagent.review.diff.change import named, quoted
from obagent.review.replay import EFFECTS, Replay

MOST_GROUPS = 10  # Of each effect.
MOST_BYTES = 20_000  # In Markdown, which must fit a comment together with the changes.
_WOULD = {
    "refused": "would refuse {}",
    "asked": "would ask before {}",
    "allowed": "would let through {}",
    "undecided": "can't tell for {}",
}


def replay_text(replay: Replay) -> str:
    lines = [style(_title(replay), bold=True), *(f"  {item}" for item in _items(replay))]
    return without_log_commands("\n" + "\n".join(lines) + "\n")


def replay_markdown(replay: Replay) -> str:
    text = f"\n#### {_title(replay)}\n\n"
    for item in _items(replay):
        line = without_log_commands(f"- {item}\n")
        if len((text + line).encode()) > MOST_BYTES - 100:
            return text + "- There is no room for more. `--format json` has every call.\n"
        text += line
    return text


def with_replay(changes: str, replay: Replay) -> Iterator[str]:
    """Add the calls to the JSON of a diff."""
    effects = {key[0] for key in replay.groups.totals}
    before = changes.removesuffix("\n}\n") + ',\n  "replay": {'
    for effect in EFFECTS:
        if effect != "asked" or effect in effects:
            yield f'{before}\n    "{effect}": '
            yield from as_list(map(str.rstrip, replay.rows[effect]), "    ")
            before = ","
    yield "\n  }\n}\n"


def _title(replay: Replay) -> str:
    return f"Replay of {counted(replay.total, 'logged call')}"


def _items(replay: Replay) -> Iterator[str]:
    for effect, would in _WOULD.items():
        groups = [each for each in replay.groups.totals.most_common() if each[0][0] == effect]
        for key, count in groups[:MOST_GROUPS]:
            _, agent, rules, ran = key
            stopped = "was stopped" if count == 1 else "were stopped"
            calls = f"{counted(count, 'call')} that {'ran' if ran else stopped}"
            why = f" ({named(rules, 3)})" if rules else ""
            yield f"{would.format(calls)}: {quoted(agent)} {replay.groups.deeds(key)}{why}"
        if rest := sum(count for _, count in groups[MOST_GROUPS:]):
            yield would.format(counted(rest, "more call"))
    if not replay.total:
        yield "there are none for this project; `obagent audit` shows what is logged"
    elif not replay.groups.totals:
        yield "no verdict would change"
    if replay.confined:
        agents = named(sorted(replay.confined), 3)
        yield f"the sandbox of {agents} changes, and the log lacks what programs opened there"
