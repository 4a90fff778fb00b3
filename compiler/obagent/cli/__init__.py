"""The command line. Each command is a module here, imported only when it runs."""

import os
from importlib import import_module
from typing import Any

import click

from obagent import __version__
from obagent.cli.output import report
from obagent.cli.usage import check_usage
from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal
from obagent.diagnostics.wording import did_you_mean, visible

COMMANDS = (
    "init",
    "compile",
    "show",
    "explain",
    "diff",
    "audit",
    "migrate",
    "update",
    "import",
    "hub",
    "host",
    "authored",
    "schema",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            hint = did_you_mean(args[0], COMMANDS, "see --help")
            ctx.fail(f"there is no command `{visible(args[0])}`; {hint}")
        name, command, rest = super().resolve_command(ctx, args)
        if name and command and not ctx.resilient_parsing:
            check_usage(command, name, ctx, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            report(refusal.diagnostics)
            ctx.exit(2 if isinstance(refusal, BrokenEnvironment) else 1)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone.
        except OSError as error:
            help = "check the path, its permissions and the free space"
            report([Diagnostic(code="system-error", message=str(error), help=help)])
            ctx.exit(2)


@click.group("obagent", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="obagent", message="%(prog)s %(version)s")
def main() -> None:
    """Say which agents and tools a model may use, review it, and have your hosts enforce it."""
