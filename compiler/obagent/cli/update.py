from pathlib import Path

import click

from obagent.cli.arguments import POLICY_FILE, policy_or_default
from obagent.cli.output import report, say
from obagent.edits.updating import update_pins
from obagent.pipeline.plans import plan_path
from obagent.review.diff import diff_plans
from obagent.review.diff.text import render_changes


@click.command("update")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--policy", type=POLICY_FILE, help="The policy to update.  [default: policy.yml]")
def command(names: tuple[str, ...], policy: Path | None) -> None:
    """Move the pins of roles and git baselines, and show the change.

    NAME is an entry's id, a role's name or a baseline's repository. With none, all pins move.
    """
    update = update_pins(path := policy_or_default(policy), names)
    report(update.warnings)
    for name, old, new in update.moves():
        say(f"{name}: {old} -> {new}" if old else f"{name}: {new}")
    if not update.moves():
        click.echo("No pin moved")
    elif update.before:
        click.echo("\n" + render_changes(diff_plans(update.before, update.after)), nl=False)
    if update.written:
        say(f"Wrote {plan_path(path)}")
