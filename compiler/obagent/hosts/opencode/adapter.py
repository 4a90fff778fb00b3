"""OpenCode, as `obagent host` sees it."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import click

from obagent.diagnostics import Diagnostic, Refusal, has_errors
from obagent.hosts.adapter import Adapter, Plans, Wiring
from obagent.hosts.opencode import wiring
from obagent.hosts.opencode.trial import OpenCodeTrial
from obagent.hosts.program import Program, checked
from obagent.hosts.settings_file import SettingsFile
from obagent.hosts.state import State
from obagent.policy.inventory import host_table
from obagent.source import jsonc
from obagent.source.reader import read_source

_OLDEST = (1, 18, 20)  # Before it, a parent is not told that its child was stopped.
_UPGRADE = "put OpenCode 1.18.20 or later first on PATH; `opencode upgrade` brings it"
_SETTINGS = ("opencode.json", "opencode.jsonc")
_HERE = Path(__file__).parent
_CLIENT = [_HERE.parent / "dsh" / "plugin" / name for name in ("judge.mjs", "refusal.mjs")]


class OpenCode:
    options: ClassVar[dict[click.Option, tuple[str, ...]]] = {}

    def __init__(self) -> None:
        self.table = host_table("opencode")
        start = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self.folder = self.user_folder = Path(start, "opencode").absolute()
        self.state = State(
            self.folder / "obagent", _HERE / "plugin", host=self.table.name, borrowed=_CLIENT
        )
        # OpenCode reads this after the user's other settings and the project's.
        self.file = Path.home() / ".opencode" / "opencode.jsonc"

    def find_program(self) -> str | None:
        return shutil.which("opencode")

    def program(self) -> Program:
        return checked(self.table, self.find_program(), _OLDEST, _UPGRADE, {})

    def wiring(self, plans: Plans | None) -> Wiring:
        settings = self._settings()
        parts, scripts = wiring.parts(self.state, settings), wiring.scripts(self.state)
        if plans is None:
            return Wiring(settings.without_parts(parts) | dict.fromkeys(scripts))
        if self.find_program():
            self.program()  # An older one would let calls through.
        files = settings.with_parts(parts)
        if has_errors(found := [*self._obstacles(plans)]):
            raise Refusal(*found)
        return Wiring({**scripts, **files}, found)

    def faults(self, plans: Plans) -> dict[str, list[Diagnostic]]:
        try:
            settings = self._settings()
        except Refusal as refused:
            return {"the settings": [*refused.diagnostics]}
        parts, scripts = wiring.parts(self.state, settings), wiring.scripts(self.state)
        altered = settings.faults(parts, scripts, "run `obagent host install` again")
        return {"the settings": [*self._obstacles(plans), *altered]}

    def trials(self) -> list[OpenCodeTrial]:
        return [OpenCodeTrial(self.program())]

    def _settings(self) -> SettingsFile:
        return SettingsFile(self.file, self.state.folder / "displaced.json")

    def _obstacles(self, plans: Plans) -> Iterator[Diagnostic]:
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            message = "`OPENCODE_PURE` is set, with which OpenCode loads no plugin"
            yield Diagnostic(code="not-enforced", message=message, help="unset it")
        projects = [folder or Path.cwd() for folder in plans]
        folders = [self.folder, *projects, *(project / ".opencode" for project in projects)]
        for file in dict.fromkeys(f / name for f in folders for name in _SETTINGS):
            try:
                source = read_source(file) if file.is_file() else None
                # OpenCode replaces those marks first, so such a text need not be JSON.
                if source and source.text.strip() and not re.search("{(env|file):", source.text):
                    jsonc.parse(source)
            except Refusal as refused:
                yield from refused.diagnostics


ADAPTER: type[Adapter] = OpenCode
