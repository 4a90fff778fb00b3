import os
from pathlib import Path

import click

from obagent.cli.arguments import policy_argument
from obagent.cli.output import print_json
from obagent.cli.usage import MAY_BE_EMPTY
from obagent.pipeline.plans import plan_of
from obagent.plan.host import Host
from obagent.review.agent_text import render_agent
from obagent.review.listing import every_agent, one_agent
from obagent.review.overview import render_overview
from obagent.review.sight import Sight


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
@click.option("--host", metavar="NAME", help="Show it as this host runs it, with its tool names.")
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), default="text")
def command(
    file: Path, agent: str | None, select: str | None, off: bool, host: str | None, form: str
) -> None:
    """Show what each agent of a policy or a plan gets."""
    if off and select is not None:
        raise click.UsageError("give --select or --off, not both")
    if agent and form == "html":
        raise click.UsageError("the HTML page shows every agent: leave out --agent")
    table = _table_of(host) if host else None
    selection = None if select is None else select.replace(",", " ").split()
    plan = plan_of(file)
    if (
        form == "text"
        and not (host or agent)
        and len(plan.targets) == 1
        and "dsh" not in plan.targets
    ):
        table = _table_of(plan.targets[0])  # The plan also has what only DSH could run.
    sight = Sight(plan.view(selection, enabled=False if off else None), table)
    if form == "html":
        from obagent.review.html import render_html

        name = Path(*Path(os.path.abspath(file)).parts[-2:])  # Most are called policy.yml.
        click.echo(render_html(sight, name.as_posix(), plan).encode(), nl=False)
    elif form == "json":
        print_json(one_agent(sight, agent) if agent else every_agent(sight))
    else:
        click.echo(render_agent(sight, agent) if agent else render_overview(sight), nl=False)


def _table_of(name: str) -> Host:
    from obagent.policy.inventory import host_names, host_table

    if name not in host_names():
        raise click.BadParameter(f"choose from {', '.join(host_names())}", param_hint="--host")
    return host_table(name)
