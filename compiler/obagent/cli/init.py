from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.diagnostics import refusal
from obagent.diagnostics.wording import visible
from obagent.hosts.adapter import hosts_here
from obagent.policy.builtin import FOLDER
from obagent.policy.editor_schema import editor_schema
from obagent.source.write import write_atomically


@click.command("init")
@click.argument("policy", type=FILE, default=DEFAULT_POLICY)
def command(policy: Path) -> None:
    """Write a first policy, and its schema for editors."""
    name = visible(str(policy))
    if policy.exists() or policy.is_symlink():
        help = "edit it, or name another file"
        raise refusal("already-exists", f"`{name}` exists", None, help)
    write_atomically(policy.parent / ".obagent/policy.schema.json", editor_schema().encode())
    write_atomically(policy, _starter().encode())
    then = "" if policy == DEFAULT_POLICY else f" {name}"
    click.echo(f"Wrote {name}. Next: obagent compile{then}")


def _starter() -> str:
    text = (FOLDER / "starter.yml").read_text("utf-8")
    if not (found := hosts_here()):
        return text
    hosts = f"host:\n  targets: [{', '.join(found)}]  # The hosts that were found here.\n"
    return text.replace("\nsession:\n", f"\n{hosts}\nsession:\n", 1)
