import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, FishComplete, ZshComplete)}


@click.command("completion")
@click.argument("shell", type=click.Choice([*_SHELLS]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    For bash, put this in ~/.bashrc: eval "$(obagent completion bash)"
    """
    root = context.find_root().command
    click.echo(_SHELLS[shell](root, {}, "obagent", "_OBAGENT_COMPLETE").source())
