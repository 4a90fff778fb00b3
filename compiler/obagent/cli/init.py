from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.diagnostics import Diagnostic, Refusal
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
        raise Refusal(Diagnostic(code="already-exists", message=f"`{name}` exists", help=help))
    write_atomically(policy.parent / ".obagent/policy.schema.json", schema_text("policy").encode())
    write_atomically(policy, (FOLDER / "starter.yml").read_bytes())
    then = "" if policy == DEFAULT_POLICY else f" {name}"
    click.echo(f"Wrote {name}. Next: obagent compile{then}")
