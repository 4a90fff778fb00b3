from pathlib import Path

import click
from msgspec.structs import replace

from obagent.cli.arguments import policy_argument
from obagent.cli.output import say
from obagent.diagnostics import Refusal
from obagent.edits.migrating import migrate_file
from obagent.policy.builtin import current_revision


@click.command("migrate")
@policy_argument()
@click.option("--check", is_flag=True, help="Write nothing; fail if the file is not current.")
def command(policy: Path, check: bool) -> None:
    """Move a policy to the current revision of the defaults."""
    warning = migrate_file(policy, write=not check)
    if warning is None:
        say(f"{policy} is already at revision {current_revision()}")
        return
    if check:
        raise Refusal(replace(warning, severity="error"))
    say(f"Moved {policy} to revision {current_revision()}:")
    for change in warning.related:
        say(f"- {change.message}")
