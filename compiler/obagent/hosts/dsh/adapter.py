"""DSH, as `obagent host` sees it."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import click

from obagent.diagnostics import Diagnostic, Refusal, has_errors
from obagent.hosts.adapter import Adapter, Plans, Wiring
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.conflicts import conflicts
from obagent.hosts.dsh.home import Home
from obagent.hosts.dsh.patch_file import PatchFile
from obagent.hosts.dsh.trial import ProfileTrial, profile_names
from obagent.hosts.program import Program, checked
from obagent.policy.inventory import host_table

_OLDEST = (0, 2, 1)
_UPGRADE = "put DSH 0.2.1 or later first on PATH; `pip install 'obagent[dsh]'` brings one"


class Dsh:
    options: ClassVar[dict[click.Option, tuple[str, ...]]] = {
        click.Option(
            ["--dsh-home"],
            metavar="DIR",
            type=click.Path(file_okay=False, path_type=Path),
            help="DSH's home.  [default: $DSH_HOME, or ~/.dsh]",
        ): ("install", "uninstall", "status", "verify", "scan", "audit"),
        click.Option(
            ["--profile", "profiles"],
            metavar="NAME",
            multiple=True,
            help="A DSH profile to start; repeat it for more.  [default: all in the home]",
        ): ("verify", "scan"),
        click.Option(
            ["--preset"], metavar="ID", help="DSH's agent preset, in profiles that have presets."
        ): ("verify",),
    }

    def __init__(
        self, dsh_home: Path | None = None, profiles: Sequence[str] = (), preset: str | None = None
    ) -> None:
        self.table = host_table("dsh")
        self.home, self.profiles, self.preset = Home(dsh_home), profiles, preset
        self.folder, self.state = self.home.folder, self.home.state
        self.user_folder = self.folder

    def find_program(self) -> str | None:
        """The `dsh` on PATH, or else that of the extra `obagent[dsh]`."""
        if on_path := shutil.which("dsh"):
            return on_path
        try:
            import deepseek_harness_runtime as runtime  # type: ignore[import-untyped]

            return str(runtime.bundled_runtime_path())
        except (ImportError, FileNotFoundError):
            return None

    def program(self) -> Program:
        environment = {"DSH_HOME": str(self.folder)}
        return checked(self.table, self.find_program(), _OLDEST, _UPGRADE, environment)

    def wiring(self, plans: Plans | None) -> Wiring:
        patch = PatchFile(self.home.patch)
        if plans is None:
            others = rows.without_obagent(patch.rows)
            return Wiring({patch.path: patch.holding(others)} if others != patch.rows else {})
        if has_errors(found := conflicts(self.home, patch)):
            raise Refusal(*found)
        if not patch.faults(self.state):
            return Wiring({}, found)
        return Wiring({patch.path: patch.holding(rows.with_obagent(patch.rows, self.state))}, found)

    def faults(self, plans: Plans) -> dict[str, list[Diagnostic]]:
        patch = PatchFile(self.home.patch)
        return {"the patch rows": [*patch.faults(self.state), *conflicts(self.home, patch)]}

    def trials(self) -> list[ProfileTrial]:
        dsh, names = self.program(), self.profiles or profile_names(self.home)
        return [ProfileTrial(dsh, self.home, name, self.preset) for name in names]


ADAPTER: type[Adapter] = Dsh
