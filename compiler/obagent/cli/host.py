"""`obagent host`: put a plan into DSH, and prove that it holds."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from obagent.cli.dsh_home import home_option
from obagent.cli.output import report
from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal, has_errors, refusal
from obagent.diagnostics.wording import counted, listed, visible
from obagent.hosts.dsh import install as installing
from obagent.hosts.dsh.home import Home
from obagent.hosts.dsh.launcher import find_program, launcher
from obagent.hosts.dsh.scan import scan
from obagent.hosts.dsh.status import PlanStatus, status
from obagent.hosts.dsh.trial import Trial, profile_names
from obagent.hosts.dsh.verify import verify
from obagent.hosts.dsh.verify_text import render_findings, render_summary
from obagent.pipeline.plans import plan_of
from obagent.review.diff import diff_plans
from obagent.review.diff.text import render_changes
from obagent.source.reader import display_name

_profile_option = click.option(
    "--profile",
    "profiles",
    metavar="NAME",
    multiple=True,
    help="A DSH profile to start; repeat it for more.  [default: all in the home]",
)


def _workspace_option(help: str, *, exists: bool = True) -> Callable[[Any], Any]:
    folder = click.Path(exists=exists, file_okay=False, resolve_path=True, path_type=Path)
    return click.option("--workspace", metavar="DIR", type=folder, help=help)


@click.group("host")
def command() -> None:
    """Put a plan into DSH, and prove that it holds."""


@command.command("install")
@click.argument("file", default="policy.yml", type=click.Path(path_type=Path))
@_workspace_option("Govern only the sessions that start in this folder or below it.")
@click.option("--yes", "-y", is_flag=True, help="Accept a plan that gives agents more power.")
@home_option
def install_command(file: Path, workspace: Path | None, yes: bool, home: Home) -> None:
    """Have DSH enforce FILE, a policy or a plan.  [default: policy.yml]"""
    source = Path(os.path.realpath(file.parent), file.name)
    outcome = installing.install(home, plan_of(file), source, workspace, _review(yes))
    report([*outcome.warnings, *_as_warnings(_dsh_faults(home))])
    what = f"{_name(file)} as {_scope(workspace)} in {visible(home.name)}"
    if outcome.changed:
        click.echo(f"Installed {what}.")
        click.echo("Restart DSH if it is running. Next: obagent host verify")
    else:
        click.echo(f"Already installed: {what}.")


@command.command("uninstall")
@_workspace_option("Remove only this folder's plan.", exists=False)
@click.option("--yes", "-y", is_flag=True, help="Go ahead, even where agents gain power.")
@home_option
def uninstall_command(workspace: Path | None, yes: bool, home: Home) -> None:
    """Take obagent out of DSH, or remove one workspace's plan."""
    if workspace:
        installing.remove_workspace(home, workspace, _review(yes))
        click.echo(f"Removed {_scope(workspace)}. Restart DSH if it is running.")
    elif not installing.has_traces(home):
        click.echo(f"obagent is not installed in {visible(home.name)}.")
    else:
        click.echo(
            "Without obagent no gate holds, and children that outlive it lose their limits:\n"
            "one that is resumed gets every tool that DSH has."
        )
        if not yes:
            click.confirm(f"Uninstall from {visible(home.name)}?", abort=True)
        installing.uninstall(home)
        click.echo(f"Uninstalled from {visible(home.name)}. Restart DSH if it is running.")


@command.command("status")
@home_option
def status_command(home: Home) -> None:
    """Say what is installed. Exit 1 if it is damaged, undone or behind its source."""
    found = status(home)
    rows = [
        ("the plugin", "damaged or outdated" if found.plugin else "ok"),
        ("the patch rows", "not in force" if has_errors(found.patches) else "ok"),
        *((_title(plan), _condition(plan)) for plan in found.plans),
    ]
    click.secho(f"obagent in {visible(home.name)}", bold=True)
    width = max(len(subject) for subject, _ in rows)
    for subject, condition in rows:
        colour = "green" if condition == "ok" else "red"
        click.echo(f"  {subject:{width}}  {click.style(condition, fg=colour)}")
    report(diagnostics := [*found.faults, *found.staleness, *_dsh_faults(home)])
    sys.exit(1 if has_errors(diagnostics) else 0)


@command.command("scan")
@click.option(
    "--output",
    "-o",
    default="dsh-inventory.yml",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The inventory to write, as YAML or, by its suffix, JSON.",
)
@_profile_option
@home_option
def scan_command(output: Path, profiles: Sequence[str], home: Home) -> None:
    """Write down the tools that your DSH has, MCP tools included."""
    dsh, names = launcher(home), profiles or profile_names(home)
    found = scan([Trial(dsh, home, name) for name in names])
    found.write(output)
    report(found.warnings)
    servers = sum(tool.startswith("mcp__") for tool in found.tools)
    click.echo(
        f"Wrote {_name(output)}: {counted(len(found.tools), 'tool')}, {servers:,} of them from "
        f"MCP servers (DSH {dsh.version}; {visible(', '.join(names))}).\n"
        f"To use it, add to the policy:\n\n  host:\n    inventory: {_name(output)}"
    )


@command.command("verify")
@_workspace_option("Try only the plan that governs this folder.")
@_profile_option
@click.option("--preset", metavar="ID", help="The agent preset, in profiles that have presets.")
@home_option
def verify_command(
    workspace: Path | None, profiles: Sequence[str], preset: str | None, home: Home
) -> None:
    """Start every agent in your DSH, with no model, and compare it with the plan."""
    found, installed = status(home), home.installed()
    if has_errors(found.faults):
        raise Refusal(*found.faults)
    report([*found.faults, *_as_warnings(found.staleness)])
    targets = [
        (_title(each), each.plan, folder)
        for each in found.plans
        if each.plan and (workspace is None or each.folder == installed.scope_of(workspace))
        if (folder := workspace or installed.folder_under(each.folder))
    ]
    dsh, findings = launcher(home), []
    for profile in profiles or profile_names(home):
        results = verify(Trial(dsh, home, profile), [target[1:] for target in targets], preset)
        for (title, *_), result in zip(targets, results, strict=True):
            where = f"profile {profile}" + (f", preset {result.preset}" if result.preset else "")
            click.secho(f"DSH {dsh.version}, {visible(where)}: {title}", bold=True)
            click.echo(f"\n{render_findings(result.findings)}\n")
            findings += result.findings
    click.echo(render_summary(findings))
    sys.exit(1 if any(finding.differences for finding in findings) else 0)


def _review(yes: bool) -> installing.Review:
    def review(replacement: installing.Replacement) -> None:
        if replacement.old is None:
            problem = "the installed plan can't be read, so this may give agents more power"
        else:
            changes = diff_plans(replacement.old, replacement.new)
            click.echo(render_changes(changes))
            widens = any(change.effect == "widen" for change in changes)
            problem = "this gives agents more power than they have now" if widens else ""
        if stranded := replacement.stranded:
            names = visible(listed(stranded, most=len(stranded)))
            click.echo(f"Existing children of {names} can no longer resume.\n")
        if problem and not yes:
            help = "nothing was changed; to accept it, run the command again with `--yes`"
            raise refusal("needs-consent", problem, None, help)

    return review


def _dsh_faults(home: Home) -> Sequence[Diagnostic]:
    """Say why the user's DSH can't enforce a plan. Having none yet is fine."""
    try:
        if find_program():
            launcher(home)
    except BrokenEnvironment as broken:
        return broken.diagnostics
    return ()


def _as_warnings(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [replace(found, severity="warning") for found in diagnostics]


def _name(path: Path) -> str:
    return visible(display_name(path))


def _scope(workspace: Path | None) -> str:
    return f"the plan for {visible(str(workspace))}" if workspace else "the default plan"


def _title(found: PlanStatus) -> str:
    source = found.copy.source
    return f"{_scope(found.folder)}, {f'from {_name(Path(source))}' if source else 'built in'}"


def _condition(found: PlanStatus) -> str:
    return "damaged" if found.damage else "out of date" if found.staleness else "ok"
