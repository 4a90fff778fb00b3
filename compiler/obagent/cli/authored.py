"""`obagent authored`: what models have made in one workspace."""

import shlex
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

from obagent.cli.arguments import policy_argument
from obagent.cli.dsh_home import home_option
from obagent.cli.output import print_json
from obagent.diagnostics.wording import visible
from obagent.hosts.dsh.authored.ceiling import problems
from obagent.hosts.dsh.authored.store import Store
from obagent.hosts.dsh.authored.text import render_entries, render_log
from obagent.hosts.dsh.home import Home

_format = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")


def _with_store(run: Callable[..., None]) -> Callable[..., None]:
    @click.option(
        "--workspace",
        metavar="DIR",
        default=".",
        type=click.Path(file_okay=False, path_type=Path),
        help="The folder in which the sessions started.  [default: the current one]",
    )
    @home_option
    @wraps(run)
    def with_store(workspace: Path, home: Home, **arguments: Any) -> None:
        run(Store(home, workspace), **arguments)

    return with_store


@click.group("authored")
def command() -> None:
    """Manage the agents that models have made."""


@command.command("list")
@_format
@_with_store
def list_command(store: Store, form: str) -> None:
    """Show each entry and proposal in full, and whether the installed plan allows it."""
    current, plan = store.current(), store.installed_plan()
    found = problems(plan, current)
    if form == "json":
        rows = [to_builtins(event) | {"problem": found.get(id)} for id, event in current.items()]
        print_json({"judged": plan is not None, "entries": rows})
    elif not current:
        click.echo(f"No model-made entries {_where(store)}.")
    else:
        click.echo(render_entries(current, found))
        if plan is None:
            click.echo("\nNo plan is installed, so these were not judged by one.")


@command.command("log")
@click.argument("id", required=False)
@_format
@_with_store
def log_command(store: Store, id: str | None, form: str) -> None:
    """Show every write and refusal, oldest first, or those about ID."""
    events = [e for e in store.events() if id is None or id in (e.id, e.asked.get("id"))]
    if form == "json":
        print_json({"events": to_builtins(events)})
    else:
        click.echo(render_log(events) or f"No such records {_where(store)}.")


@command.command("adopt")
@click.argument("id")
@policy_argument()
@_with_store
def adopt_command(store: Store, id: str, policy: Path) -> None:
    """Write an entry or a proposal into POLICY.  [default: policy.yml]"""
    from obagent.edits.adopting import adopt

    event = adopt(store, id, policy)
    what = "the proposal for " * event.is_proposal
    click.echo(
        f"Wrote {what}`{id}` into {visible(str(policy))}. A model wrote its text: read it.\n"
        f"Next: obagent compile {visible(shlex.quote(str(policy)))}"
    )


@command.command("remove")
@click.argument("id")
@_with_store
def remove_command(store: Store, id: str) -> None:
    """Remove an entry or a proposal, from running sessions too. The log keeps its text."""
    what = "the proposal for " * store.remove(id).is_proposal
    click.echo(f"Removed {what}`{id}`.")


def _where(store: Store) -> str:
    return f"for sessions that started in {visible(str(store.workspace))}"
