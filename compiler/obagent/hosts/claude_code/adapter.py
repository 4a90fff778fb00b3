"""Claude Code, as `obagent host` sees it."""

import os
import shutil
from pathlib import Path
from typing import ClassVar

import click

from obagent.diagnostics import Diagnostic, Refusal, has_errors, refusal
from obagent.guard.claude_code.client import MANAGED, user_home
from obagent.hosts.adapter import Adapter, Plans, Wiring
from obagent.hosts.claude_code import faults, wiring
from obagent.hosts.claude_code.trial import ClaudeTrial
from obagent.hosts.program import Program, checked
from obagent.hosts.settings_file import SettingsFile
from obagent.hosts.state import State
from obagent.policy.inventory import host_table

_OLDEST = (2, 1, 335)
_TYPES = (".claude-plugin/types/", "tsconfig.json")  # Written for whoever edits the plugin.
_UPGRADE = "put Claude Code 2.1.335 or later first on PATH; `claude update` brings it"


class ClaudeCode:
    options: ClassVar[dict[click.Option, tuple[str, ...]]] = {
        click.Option(
            ["--managed"],
            is_flag=True,
            help="Use the administrator's settings of Claude Code, which bind every user.",
        ): ("install", "uninstall", "status", "verify"),
    }

    def __init__(self, managed: bool = False) -> None:
        self.table, self.managed = host_table("claude-code"), managed
        self.folder = Path(MANAGED if managed else user_home())
        self.user_folder = Path(user_home())
        plugin = Path(__file__).with_name("plugin")
        self.state = State(
            self.folder / "obagent", plugin, host=self.table.name, made_by_host=_TYPES
        )
        self.file = self.folder / (
            "managed-settings.d/obagent.json" if managed else "settings.json"
        )
        if managed:
            os.umask(0o022)  # Every user runs these files, and none may change them.

    def find_program(self) -> str | None:
        return shutil.which("claude")

    def program(self) -> Program:
        return checked(self.table, self.find_program(), _OLDEST, _UPGRADE, {})

    def wiring(self, plans: Plans | None) -> Wiring:
        # A file that Claude Code can't read is no reason to stay in it.
        settings = self._settings(strict=plans is not None)
        parts = wiring.parts(self.state, managed=self.managed)
        scripts = wiring.scripts(self.state)
        if plans is None:
            return Wiring(settings.without_parts(parts) | dict.fromkeys(scripts))
        if os.name == "nt":
            message = "obagent's hook for Claude Code needs a Unix"
            raise refusal("not-enforced", message, None, "run both in WSL")
        if self.find_program():
            self.program()  # An older one would let calls through.
        files = settings.with_parts(parts)
        if has_errors(found := self._obstacles(settings, plans)):
            raise Refusal(*found)
        return Wiring({**scripts, **files}, found)

    def faults(self, plans: Plans) -> dict[str, list[Diagnostic]]:
        try:
            settings = self._settings(strict=True)
        except Refusal as refused:
            return {"the hook": [*refused.diagnostics]}
        found = self._obstacles(settings, plans)
        help = f"run `obagent host install{' --managed' * self.managed}` again"
        parts = wiring.parts(self.state, managed=self.managed)
        found += settings.faults(parts, wiring.scripts(self.state), help)
        return {"the hook": found}

    def trials(self) -> list[ClaudeTrial]:
        return [ClaudeTrial(self.program())]

    def _settings(self, *, strict: bool) -> SettingsFile:
        return SettingsFile(self.file, self.state.folder / "displaced.json", strict=strict)

    def _obstacles(self, settings: SettingsFile, plans: Plans) -> list[Diagnostic]:
        found = [*faults.switched_off(plans, managed=self.managed)]
        if self.managed:
            found += faults.unshared(self.state.runtime.python[0])
        elif (program := self.find_program()) and settings.root.data:
            found += faults.dropped(program, settings.root)
        return found


ADAPTER: type[Adapter] = ClaudeCode
