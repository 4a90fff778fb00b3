import os
from pathlib import Path

import click
from msgspec import to_builtins

from obagent.cli.arguments import policy_argument
from obagent.cli.output import print_json
from obagent.cli.usage import MAY_BE_EMPTY
from obagent.pipeline.plans import plan_of
from obagent.review.listing import every_agent
from obagent.review.overview import render_agent, render_overview


@click.command("show")
@policy_argument("file")
@click.option("--agent", metavar="ID", help="Show the tools and prompt of `main` or of an entry.")
@click.option(
    "--select",
    metavar="A,B",
    type=MAY_BE_EMPTY,
    help="Turn the switch on, with these entries or presets.",
)
@click.option("--off", is_flag=True, help="Turn the switch off.")
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), default="text")
def command(file: Path, agent: str | None, select: str | None, off: bool, form: str) -> None:
    """Show what each agent of a policy or a plan gets."""
    if off and select is not None:
        raise click.UsageError("give --select or --off, not both")
    if agent and form == "html":
        raise click.UsageError("the HTML page shows every agent: leave out --agent")
    selection = None if select is None else select.replace(",", " ").split()
    view = plan_of(file).view(selection, enabled=False if off else None)
    if form == "html":
        from obagent.review.html import render_html

        name = Path(*Path(os.path.abspath(file)).parts[-2:])  # Most are called policy.yml.
        click.echo(render_html(view, name.as_posix()).encode(), nl=False)
    elif form == "json":
        shown = view.agent(agent) if agent else {"agents": every_agent(view)}
        print_json(to_builtins(shown))
    else:
        click.echo(
            render_agent(view, view.agent(agent)) if agent else render_overview(view), nl=False
        )
