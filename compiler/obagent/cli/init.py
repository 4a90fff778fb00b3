from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.diagnostics import refusal
from obagent.diagnostics.wording import visible
from obagent.policy.builtin import FOLDER
from obagent.source.schema import schema_text
from obagent.source.write import write_atomically


@click.command("init")
@click.argument("policy", type=FILE, default=DEFAULT_POLICY)
def command(policy: Path) -> None:
    """Write a first policy, and its schema for editors."""
    name = visible(str(policy))
    if policy.exists() or policy.is_symlink():
        help = "edit it, or name another file"
        raise refusal("already-exists", f"`{name}` exists", None, help)
    write_atomically(policy.parent / ".obagent/policy.schema.json", schema_text("policy").encode())
    write_atomically(policy, (FOLDER / "starter.yml").read_bytes())
    then = "" if policy == DEFAULT_POLICY else f" {name}"
    click.echo(f"Wrote {name}. Next: obagent compile{then}")
