import click

from obagent.policy.editor_schema import editor_schema
from obagent.source.schema import schema_text


@click.command("schema")
@click.argument("name", type=click.Choice(["policy", "plan", "inventory"]), default="policy")
def command(name: str) -> None:
    """Print a JSON Schema."""
    click.echo(editor_schema() if name == "policy" else schema_text(name), nl=False)
