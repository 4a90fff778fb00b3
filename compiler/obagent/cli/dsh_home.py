"""The option of the commands that work on a DSH home."""

from pathlib import Path

import click

from obagent.hosts.dsh.home import Home

home_option = click.option(
    "--dsh-home",
    "home",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    callback=lambda _context, _option, folder: Home(folder),
    help="DSH's home.  [default: $DSH_HOME, or ~/.dsh]",
)
