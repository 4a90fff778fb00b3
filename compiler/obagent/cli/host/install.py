import os
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from obagent.cli.host.options import (
    as_warnings,
    name_of,
    program_faults,
    scope_of,
    workspace_option,
)
from obagent.cli.output import report
from obagent.diagnostics import refusal
from obagent.diagnostics.wording import joined, listed, visible
from obagent.hosts import install as installing
from obagent.hosts.adapter import Adapter
from obagent.hosts.choosing import Hosts
from obagent.hosts.consent import Replacement, Review
from obagent.pipeline.plans import plan_of
from obagent.review.diff import diff_plans
from obagent.review.diff.change import Change
from obagent.review.diff.text import render_changes

_MOST_LINES = 10  # Of one change to a prompt.


@click.command()
@click.argument("file", default="policy.yml", type=click.Path(path_type=Path))
@workspace_option("Govern only the sessions that start in this folder or below it.")
@click.option("--yes", "-y", is_flag=True, help="Accept a plan that gives agents more power.")
@click.option(
    "--audit/--no-audit",
    default=None,
    help="Keep a log of judged calls.  [default: as before; at first, on]",
)
def install(
    hosts: Hosts, file: Path, workspace: Path | None, yes: bool, audit: bool | None
) -> None:
    """Have the hosts enforce FILE, a policy or a plan.  [default: policy.yml]"""
    source, plan = Path(os.path.realpath(file.parent), file.name), plan_of(file)
    chosen = hosts.for_plan(plan)
    outcomes = installing.install(chosen, plan, source, workspace, _review(yes), audit)
    for host, outcome in zip(chosen, outcomes, strict=True):
        report([*outcome.warnings, *as_warnings(program_faults(host))])
        what = f"{name_of(file)} as {scope_of(workspace)} in {name_of(host.folder)}"
        click.echo(f"Installed {what}." if outcome.changed else f"Already installed: {what}.")
    if changed := [host for host, outcome in zip(chosen, outcomes, strict=True) if outcome.changed]:
        click.echo(f"{_restart(changed)} Next: obagent host verify")


@click.command()
@workspace_option("Remove only this folder's plan.", exists=False)
@click.option("--yes", "-y", is_flag=True, help="Go ahead, even where agents gain power.")
def uninstall(hosts: Hosts, workspace: Path | None, yes: bool) -> None:
    """Take obagent out of the hosts, or remove one workspace's plan."""
    chosen = hosts.with_traces()
    if workspace:
        installing.remove_workspace(chosen or hosts.at_hand(), workspace, _review(yes))
        click.echo(f"Removed {scope_of(workspace)}. {_restart(chosen)}")
    elif not chosen:
        click.echo(f"obagent is not installed in {_homes(hosts.at_hand(), 'or')}.")
    else:
        click.echo(
            "Without obagent no gate holds, and children that outlive it lose their limits:\n"
            "one that is resumed gets every tool that the host has."
        )
        if not yes:
            click.confirm(f"Uninstall from {_homes(chosen, 'and')}?", abort=True)
        for host in chosen:
            installing.uninstall(host)
            click.echo(f"Uninstalled from {name_of(host.folder)}. {_restart([host])}")


def _review(yes: bool) -> Review:
    def review(replacements: Sequence[Replacement]) -> None:
        problems = [problem for each in replacements if (problem := _shown(each))]
        if problems and not yes:
            help = "nothing was changed; to accept it, run the command again with `--yes`"
            raise refusal("needs-consent", problems[0], None, help)

    return review


def _shown(replacement: Replacement) -> str:
    """Print what changes, and say why that needs consent, if it does."""
    if replacement.new is None:
        return "this leaves the folder with no plan, so that no gate holds there"
    if replacement.old is None:
        return "what is installed can't be read, so this may give agents more power"
    changes = diff_plans(replacement.old, replacement.new)
    click.echo(render_changes([*map(_brief, changes)]))
    if stranded := replacement.stranded:
        names = visible(listed(stranded, most=len(stranded)))
        click.echo(f"Existing children of {names} can no longer resume.\n")
    widens = any(change.effect == "widen" for change in changes)
    if widens:
        return "this gives agents more power than they have now"
    if root := replacement.new_root:
        return f"this moves the project root to `{root}`, so the rules cover other files"
    return ""


def _brief(change: Change) -> Change:
    """A long prompt would push what needs consent off the screen."""
    lines = sum(text.count("\n") for excerpt in change.excerpts for _, text in excerpt.pieces)
    if lines <= _MOST_LINES:
        return change
    note = f"about {lines:,} lines, which `obagent diff` shows"
    return replace(change, excerpts=(), details=(*change.details, note))


def _homes(hosts: Sequence[Adapter], joint: str) -> str:
    return joined((name_of(host.folder) for host in hosts), joint)


def _restart(hosts: Sequence[Adapter]) -> str:
    titles = joined(host.table.title for host in hosts)
    return f"Restart {titles} if {'they are' if len(hosts) > 1 else 'it is'} running."
