from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.cli.output import report
from obagent.diagnostics.wording import counted, listed, visible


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
def command(paths: tuple[Path, ...], dsh_home: Path | None, policy: Path) -> None:
    """Turn existing agents and settings into a policy.

    A PATH is a Markdown agent file, a folder of them, or a DSH patch or settings file.
    """
    from obagent.edits.importers.merge import import_into

    if not paths and not dsh_home:
        raise click.UsageError("name a file or a folder, or a DSH home with --dsh-home")
    if policy.exists() and any(policy.samefile(path) for path in paths):
        raise click.UsageError("the policy can't be one of the files to import")
    outcome = import_into(policy, paths, dsh_home)
    report([*outcome.losses, *outcome.shared])
    if outcome.numbered:
        click.echo(f"Numbered, as the name was taken: {listed(outcome.numbered, most=5)}")
    name = visible(str(policy))
    facts = [counted(outcome.added, "new entry", "new entries")]
    facts += [f"{outcome.present:,} there already"] * bool(outcome.present)
    facts += [f"{counted(len(outcome.losses), 'thing')} not imported"] * bool(outcome.losses)
    unchanged = f"{name} is unchanged" if policy.exists() else "Nothing to import"
    click.echo(f"{f'Wrote {name}' if outcome.changed else unchanged}: {', '.join(facts)}")
