"""What a host supplies beside its table. All else in this folder is written once for every host.

To add one, write policies/hosts/NAME.yml, and hosts/NAME/adapter.py with `ADAPTER = YourClass`.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import ClassVar, Protocol

import click
from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal
from obagent.hosts.program import Program
from obagent.hosts.state import State
from obagent.hosts.trial import Trial
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.policy.builtin import shipped
from obagent.source.write import holds

Plans = Mapping[Path | None, Plan]  # By the folder that each governs. The default one has none.


class Wiring(Struct, frozen=True):
    """The changes to a host's own files that make it ask obagent."""

    files: dict[Path, bytes | None]  # Written in this order. None removes one.
    warnings: Sequence[Diagnostic] = ()

    def is_pending(self) -> bool:
        files = self.files.items()
        return any(file.exists() if data is None else not holds(file, data) for file, data in files)


class Adapter(Protocol):
    """One host on this machine. The constructor takes its `options` by name, all optional."""

    # Its own options, each with the commands that take it. Giving one chooses this host.
    options: ClassVar[dict[click.Option, tuple[str, ...]]]

    table: Host
    folder: Path  # The host's home.
    user_folder: (
        Path  # The one that the judge writes in. It differs for an administrator's install.
    )
    state: State

    def find_program(self) -> str | None:
        """Return the host's program, without running it."""

    def program(self) -> Program:
        """Return a program that can enforce a plan, or raise `BrokenEnvironment`."""

    def wiring(self, plans: Plans | None) -> Wiring:
        """Say how to put exactly `plans` in force or, with None, how to take obagent out.

        This writes nothing. It raises `Refusal` where the host's files forbid it.
        """

    def faults(self, plans: Plans) -> dict[str, list[Diagnostic]]:
        """Name each part of the wiring, with whatever keeps it from being in force."""

    def trials(self) -> Sequence[Trial]:
        """Return each set-up of the host that `verify` and `scan` should start."""


def adapters() -> dict[str, type[Adapter]]:
    """Return each host that has a table and a folder."""
    folders = {name: name.replace("-", "_") for name in shipped("hosts")}
    return {
        name: import_module(f"{__package__}.{folder}.adapter").ADAPTER
        for name, folder in folders.items()
        if (Path(__file__).parent / folder / "adapter.py").exists()
    }


def is_here(host: Adapter) -> bool:
    return host.folder.is_dir() or host.find_program() is not None


def hosts_here() -> list[str]:
    """Return the targets of a new policy."""
    return [name for name, adapter in adapters().items() if is_here(adapter())]


def is_wired(host: Adapter) -> bool:
    """Say whether the host's own files mention obagent."""
    try:
        return host.wiring(None).is_pending()
    except Refusal:
        return False  # The host can't read that file either.
