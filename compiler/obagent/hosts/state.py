"""obagent's folder in a host's home.

plugin/               a copy of the host's plugin, if it has one
judge/                a copy of the judge
plans/SHA256.json     each plan, named by the digest of its bytes
installed.json        which plan governs which folder

Anything else in it belongs to what runs beside the host.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.guard.installed import FORMAT, Copy, Installed
from obagent.hosts.runtime import Runtime
from obagent.plan.codec import decode_plan
from obagent.plan.model import Plan
from obagent.source.reader import display_name, read_source
from obagent.source.write import holds, write_atomically

_START_AGAIN = "run `obagent host install --yes`, then install each workspace's plan again"


class _Header(msgspec.Struct):
    format: str


class Damaged(Refusal):
    """Something that obagent wrote is not as it left it. Installing again repairs it."""


class State:
    def __init__(
        self,
        folder: Path,
        plugin_source: Path | None = None,
        *,
        host: str,
        modules: tuple[str, ...] = (),
        borrowed: Sequence[Path] = (),
        made_by_host: tuple[str, ...] = (),
    ) -> None:
        """`borrowed` are files of another plugin, which go beside this one's.

        `made_by_host` starts the names of what the host itself adds to the plugin's copy.
        """
        self._made_by_host = made_by_host
        self.runtime = Runtime(folder, host, modules)
        self.folder = folder
        self.plugin_source, self._borrowed = plugin_source, borrowed
        self.plugin = folder / "plugin"
        self.plans = folder / "plans"
        self.index = folder / "installed.json"

    def read_index(self) -> Installed | None:
        """Return None if nothing is installed."""
        if not self.index.exists():
            return None
        try:
            text = read_source(self.index).text
            if (found := msgspec.json.decode(text, type=_Header).format) == FORMAT:
                return msgspec.json.decode(text, type=Installed)
        except (Refusal, msgspec.DecodeError, RecursionError) as error:
            raise _damaged(self.index, f"can't be read: {error}", _START_AGAIN) from None
        raise Refusal(
            Diagnostic(
                code="unknown-format",
                message=f"this obagent reads installs of format `{FORMAT}`, not `{found}`",
                at=Position(display_name(self.index)),
                help="upgrade obagent, or run `obagent host uninstall` and install again",
            )
        )

    def lost_index(self) -> Damaged:
        return _damaged(self.index, "is missing", _START_AGAIN)

    def write_index(self, installed: Installed) -> None:
        write_atomically(self.index, msgspec.json.format(msgspec.json.encode(installed)) + b"\n")

    def read_plan(self, copy: Copy) -> Plan:
        file = self._file(copy)
        data = file.read_bytes() if file.is_file() else None
        if data is None or Copy.of(data).sha256 != copy.sha256:
            problem = "is missing" if data is None else "was altered"
            help = "run `obagent host install` with its policy again"
            raise _damaged(file, f"{problem}, so the sessions that it governs can't start", help)
        return decode_plan(data, display_name(file))

    def readable_plan(self, copy: Copy) -> Plan | None:
        try:
            return self.read_plan(copy)
        except Refusal:
            return None

    def add_plan(self, data: bytes, source: Path | None = None) -> Copy:
        copy = Copy.of(data, source)
        write_atomically(self._file(copy), data)
        return copy

    def unused_plans(self, installed: Installed) -> set[Path]:
        return {*self.plans.glob("*.json")} - {*map(self._file, installed.copies.values())}

    def drop_unused_plans(self, installed: Installed) -> None:
        for file in self.unused_plans(installed):
            file.unlink()

    def shipped_plugin(self) -> dict[str, bytes]:
        source = self.plugin_source
        files = {name: source / name for name in _names_in(source)} if source else {}
        files |= {file.name: file for file in self._borrowed}
        return {name: file.read_bytes() for name, file in files.items()}

    def code_differences(self) -> list[str]:
        """Name the files in which the copies differ from the code of this obagent."""
        return self._plugin_differences() + [f"judge/{n}" for n in self.runtime.differences()]

    def _plugin_differences(self) -> list[str]:
        shipped = self.shipped_plugin()
        changed = {name for name, data in shipped.items() if not holds(self.plugin / name, data)}
        present = {n for n in _names_in(self.plugin) if not n.startswith(self._made_by_host)}
        return sorted(changed | (present - {*shipped}))

    def copy_code(self) -> None:
        self.runtime.install()
        for name, data in self.shipped_plugin().items():
            write_atomically(self.plugin / name, data)
        for name in self._plugin_differences():
            (self.plugin / name).unlink()

    def remove(self) -> None:
        self.runtime.remove()
        for folder in (self.plans, self.plugin):
            if folder.exists():
                shutil.rmtree(folder)
        self.index.unlink(missing_ok=True)

    def _file(self, copy: Copy) -> Path:
        return self.plans / f"{copy.sha256}.json"


def _names_in(folder: Path) -> list[str]:
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def _damaged(file: Path, problem: str, help: str) -> Damaged:
    message = f"`{display_name(file)}` {problem}"
    return Damaged(Diagnostic(code="damaged-install", message=message, help=help))
