"""What `diff --replay` adds to that command."""

import gc
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import click

from obagent.cli.output import report
from obagent.guard.audit.record import Logged
from obagent.guard.repository import work_tree
from obagent.hosts.adapter import adapters
from obagent.pipeline.plans import default_plan
from obagent.plan.model import Plan
from obagent.review.audit.exchange import read_calls
from obagent.review.audit.logs import Damage, read_logs
from obagent.review.audit.projects import Projects
from obagent.review.diff.change import Change
from obagent.review.diff.json import render_json
from obagent.review.diff.markdown import MOST_BYTES, render_markdown
from obagent.review.diff.text import render_changes
from obagent.review.replay import replaying
from obagent.review.replay.judging import Judges
from obagent.review.replay.output import replay_markdown, replay_text, with_replay


def print_with_replay(
    changes: Sequence[Change],
    plans: tuple[Plan | None, Plan | None],
    files: Sequence[Path],
    logs: Sequence[Path],
    form: str,
) -> None:
    """Where a policy is new or deleted, the built-in defaults stand for the missing plan."""
    gc.enable()  # Parsing a command line makes cycles, and there may be a million lines.
    here, folder = Path.cwd().resolve(), files[-1].resolve().parent
    top = work_tree(str(here)) or here
    # A copy that was put elsewhere for the comparison is still about this project.
    folder = folder if folder.is_relative_to(top) or work_tree(str(folder)) else here
    hosts, damage = [host() for host in adapters().values()], Damage()
    projects = Projects(folder, hosts, files)
    calls: Iterable[Logged] = chain.from_iterable(read_calls(log, damage) for log in logs)
    if not logs:
        calls = filter(projects.holds, read_logs((host.folder for host in hosts), damage))
    old, new = (plan or default_plan() for plan in plans)
    judges = Judges(old, new, projects.way_to_folder())
    with replaying(judges, calls, keep_rows=form == "json") as replay:
        if form == "json":
            sys.stdout.writelines(with_replay(render_json(changes), replay))
        elif form == "markdown":
            added = replay_markdown(replay).encode()
            click.echo(render_markdown(changes, MOST_BYTES - len(added)).encode() + added, nl=False)
        else:
            click.echo(render_changes(changes) + replay_text(replay), nl=False)
    report(damage.warnings)
