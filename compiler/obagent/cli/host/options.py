"""The options and the words that the host commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.diagnostics.wording import visible
from obagent.hosts.adapter import Adapter, adapters
from obagent.hosts.choosing import Hosts
from obagent.hosts.status import PlanStatus
from obagent.source.reader import display_name

format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True
)


def workspace_option(help: str, *, exists: bool = True) -> Callable[[Any], Any]:
    folder = click.Path(exists=exists, file_okay=False, resolve_path=True, path_type=Path)
    return click.option("--workspace", metavar="DIR", type=folder, help=help)


def with_hosts(
    command: click.Command, default: str = "the plan's targets that this machine has"
) -> click.Command:
    """Add `--host` and each host's own options. The command gets them as its first argument."""
    known, run = adapters(), command.callback
    own = [
        o for host in known.values() for o, names in host.options.items() if command.name in names
    ]
    help = f"Repeat it for more.  [default: {default}]"
    choice = click.Option(["--host", "names"], type=click.Choice(known), multiple=True, help=help)

    def callback(names: Sequence[str], **arguments: Any) -> None:
        options = {str(option.name): arguments.pop(str(option.name)) for option in own}
        assert run
        run(Hosts(names, options), **arguments)

    command.params += [choice, *own]
    command.callback = callback
    return command


def program_faults(host: Adapter) -> Sequence[Diagnostic]:
    """Say why the user's program can't enforce a plan. Having none yet is fine."""
    try:
        if host.find_program():
            host.program()
    except BrokenEnvironment as broken:
        return broken.diagnostics
    return ()


def as_warnings(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [replace(found, severity="warning") for found in diagnostics]


def name_of(path: Path) -> str:
    return visible(display_name(path))


def scope_of(workspace: Path | None) -> str:
    return f"the plan for {visible(str(workspace))}" if workspace else "the default plan"


def title_of(found: PlanStatus) -> str:
    source = found.copy.source
    return f"{scope_of(found.folder)}, {f'from {name_of(Path(source))}' if source else 'built in'}"


def plan_fields(found: PlanStatus) -> dict[str, str | None]:
    folder = str(found.folder) if found.folder else None
    return {"workspace": folder, "source": found.copy.source, "sha256": found.copy.sha256}
