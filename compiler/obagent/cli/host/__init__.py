"""`obagent host`: put a plan into a host, and prove that it holds."""

import click

from obagent.cli.host import install, scan, status, verify
from obagent.cli.host.options import with_hosts

command = click.Group(
    "host",
    [
        with_hosts(each)
        for each in (install.install, install.uninstall, status.status, scan.scan, verify.verify)
    ],
    help="Put a plan into a host, and prove that it holds.",
)
