from pathlib import Path

import click

from obagent.cli.host.options import name_of
from obagent.cli.output import report
from obagent.diagnostics.wording import counted, visible
from obagent.hosts import scan as scanning
from obagent.hosts.choosing import Hosts


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The inventory to write, as YAML or, by its suffix, JSON.  [default: HOST-inventory.yml]",
)
def scan(hosts: Hosts, output: Path | None) -> None:
    """Write down the tools that your hosts have, MCP tools included."""
    chosen = hosts.runnable(hosts.with_traces() or hosts.at_hand())
    output = output or Path(f"{chosen[0].table.name if len(chosen) == 1 else 'host'}-inventory.yml")
    trials = [(host, host.trials()) for host in chosen]
    found = scanning.scan([trial for _, own in trials for trial in own])
    found.write(output)
    report(found.warnings)
    servers = sum(tool.startswith("mcp__") for tool in found.tools)
    places = "; ".join(
        ", ".join(
            [f"{host.table.title} {host.program().version}", *(t.name for t in own if t.name)]
        )
        for host, own in trials
    )
    click.echo(
        f"Wrote {name_of(output)}: {counted(len(found.tools), 'tool')}, {servers:,} of them from "
        f"MCP servers ({visible(places)}).\n"
        f"To use it, add to the policy:\n\n  host:\n    inventory: {name_of(output)}"
    )
