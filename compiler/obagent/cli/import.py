import json
from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.cli.output import print_json, report, say
from obagent.diagnostics import Refusal
from obagent.diagnostics.wording import counted


@click.command("import")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--dsh-home",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Import dsh-ob-agent's and dsh-rolehub-bridge's settings from this DSH home.",
)
@click.option(
    "-o",
    "--output",
    "policy",
    type=FILE,
    default=DEFAULT_POLICY,
    show_default=True,
    help="The policy to make, or to add to.",
)
@click.option(
    "--max-capabilities",
    metavar="ID,...",
    help="Give no agent more than these, such as filesystem.read,web.search.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(
    paths: tuple[Path, ...],
    dsh_home: Path | None,
    policy: Path,
    max_capabilities: str | None,
    dry_run: bool,
    format: str,
) -> None:
    """Turn existing agents and permission rules into a policy.

    A PATH is a project, a .claude or .opencode folder, a folder of Markdown agents, or one file:
    an agent, or the settings of Claude Code, OpenCode or DSH.
    """
    from msgspec import to_builtins

    from obagent.diagnostics.json import render_json
    from obagent.edits.importers.importing import import_into
    from obagent.edits.importers.summary import grouped

    if not paths and not dsh_home:
        raise click.UsageError("name a file or a folder, or a DSH home with --dsh-home")
    if policy.exists() and any(policy.samefile(path) for path in paths):
        raise click.UsageError("the policy can't be one of the files to import")
    cap = None if max_capabilities is None else max_capabilities.replace(",", " ").split()
    targets = [] if dsh_home or policy.exists() else _first_targets()
    try:
        outcome, losses = import_into(policy, paths, dsh_home, cap, targets, write=not dry_run)
    except Refusal as refusal:
        if format == "json":
            print_json({"changed": False} | json.loads(render_json(refusal.diagnostics)))
        raise
    if format == "json":
        print_json(to_builtins(outcome) | json.loads(render_json(losses)))
        return
    report(grouped(losses))
    for line in (*outcome.diff.split("\n")[:-1], *outcome.lines()):
        say(line)
    facts = [counted(len(outcome.entries), "new entry", "new entries")]
    facts += [f"{outcome.present:,} there already"] * bool(outcome.present)
    facts += [counted(len(outcome.gates), "new gate")] * bool(outcome.gates)
    facts += [f"{counted(len(losses), 'thing')} not imported"] * bool(losses)
    unchanged = f"{policy} is unchanged" if policy.exists() else "Nothing to import"
    done = f"{'Would write' if dry_run else 'Wrote'} {policy}" if outcome.changed else unchanged
    say(f"{done}: {', '.join(facts)}")


def _first_targets() -> list[str]:
    """On a machine with only other hosts, a plan for DSH could not be installed."""
    from obagent.hosts.adapter import hosts_here

    found = hosts_here()
    return [] if "dsh" in found else found
