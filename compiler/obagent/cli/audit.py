import re
import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from obagent.cli.host.options import with_hosts
from obagent.cli.output import report, terminal_columns
from obagent.guard.audit.record import Logged
from obagent.hosts.choosing import Hosts
from obagent.review.audit.exchange import render_calls
from obagent.review.audit.logs import Damage, read_logs
from obagent.review.audit.projects import Projects
from obagent.review.audit.summary import Summary
from obagent.review.audit.text import render_audit
from obagent.review.audit.unused import unused_powers

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _since(_: click.Context, __: click.Parameter, text: str | None) -> str:
    if text is None:
        return ""
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text):
            start = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        else:
            start = datetime.fromisoformat(text)
        start = start.astimezone(UTC) if start.tzinfo else start
    except (ValueError, OverflowError):
        raise click.BadParameter("write an age such as 30m, 12h, 7d or 2w, or a date") from None
    return start.isoformat(timespec="seconds")[:19]


@click.command("audit")
@click.option("--since", metavar="AGE", callback=_since, help="Such as 7d, or a date in UTC.")
@click.option("--refused", is_flag=True, help="Only the calls that were refused.")
@click.option("--agent", metavar="ID", help="Only the calls of `main`, or of an entry's child.")
@click.option(
    "--workspace",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Only the calls in this folder's project.",
)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def audit(
    chosen: Hosts,
    since: str,
    refused: bool,
    agent: str | None,
    workspace: Path | None,
    form: str,
) -> None:
    """Show what agents did, and what was refused."""
    hosts = chosen.named or [*chosen.all.values()]
    damage, on_screen = Damage(), form == "json" and sys.stdout.isatty()
    homes = (host.folder for host in hosts)
    calls: Iterable[Logged] = read_logs(homes, damage, since=since, progress=not on_screen)
    if workspace:
        calls = filter(Projects(workspace, hosts).holds, calls)
    if agent:
        calls = (call for call in calls if call.agent == agent)
    if refused:
        calls = (call for call in calls if call.verdict == "deny" or call.outcome == "rejected")
    if form == "json":
        sys.stdout.writelines(render_calls(calls))
    elif (summary := Summary(calls)).latest:
        unused = {} if refused else unused_powers(hosts, summary, agent)
        click.echo(render_audit(summary, unused, terminal_columns()), nl=False)
    else:
        narrowed = since or refused or agent or workspace
        click.echo("No such calls are logged." if narrowed else "No calls are logged.")
    report(damage.warnings)


command = with_hosts(audit, default="all")
