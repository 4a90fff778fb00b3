from pathlib import Path

import click
from msgspec.structs import replace

from obagent.cli.arguments import policy_argument
from obagent.diagnostics import Refusal
from obagent.diagnostics.wording import visible
from obagent.edits.migrating import migrate_file
from obagent.policy.builtin import current_revision


@click.command("migrate")
@policy_argument()
@click.option("--check", is_flag=True, help="Write nothing; fail if the file is not current.")
def command(policy: Path, check: bool) -> None:
    """Move a policy to the current revision of the defaults."""
    name = visible(str(policy))
    warning = migrate_file(policy, write=not check)
    if warning is None:
        click.echo(f"{name} is already at revision {current_revision()}")
        return
    if check:
        raise Refusal(replace(warning, severity="error"))
    click.echo(f"Moved {name} to revision {current_revision()}:")
    for change in warning.related:
        click.echo(f"- {visible(change.message)}")
