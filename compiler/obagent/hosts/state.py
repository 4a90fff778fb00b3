"""obagent's folder in a host's home.

plugin/               a copy of the host's plugin, if it has one
plans/SHA256.json     each plan, named by the digest of its bytes
installed.json        which plan governs which folder

Anything else in it belongs to what runs beside the host.
"""

import shutil
from hashlib import sha256
from pathlib import Path

import msgspec

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.plan.codec import decode_plan
from obagent.plan.model import Plan
from obagent.plan.record import Record
from obagent.source.reader import display_name, read_source
from obagent.source.write import holds, write_atomically

FORMAT = "obagent.installed/1"
_START_AGAIN = "run `obagent host install --yes`, then install each workspace's plan again"


class Copy(Record, frozen=True):
    """An installed plan."""

    sha256: str
    source: str | None  # The policy or plan that it came from; none for the built-in defaults.

    @classmethod
    def of(cls, data: bytes, source: Path | None = None) -> "Copy":
        return cls(sha256(data).hexdigest(), str(source) if source else None)


class Installed(Record, frozen=True):
    format: str
    default: Copy | None  # With none, other folders are left alone.
    workspaces: dict[str, Copy]  # By real, absolute folder.
    audit: bool = True

    @property
    def copies(self) -> dict[Path | None, Copy]:
        """Each plan by its folder. The default one has none."""
        default: dict[Path | None, Copy] = {None: self.default} if self.default else {}
        return default | {Path(name): copy for name, copy in self.workspaces.items()}

    def scope_of(self, folder: Path | None) -> Path | None:
        """Return the folder whose plan governs `folder`, or none for the default plan."""
        around = (folder, *folder.parents) if folder else ()
        return next((path for path in around if str(path) in self.workspaces), None)

    def folder_under(self, scope: Path | None) -> Path | None:
        """Return a folder that the plan of `scope` governs: the current one, if it can be."""
        here = Path.cwd().resolve()
        candidates = (here, scope or Path(here.anchor))
        return next((folder for folder in candidates if self.scope_of(folder) == scope), None)

    def governing(self, folder: Path | None) -> Copy | None:
        return self.copies.get(self.scope_of(folder))


class _Header(msgspec.Struct):
    format: str


class Damaged(Refusal):
    """Something that obagent wrote is not as it left it. Installing again repairs it."""


class State:
    def __init__(self, folder: Path, plugin_source: Path | None = None) -> None:
        self.folder = folder
        self.plugin_source = plugin_source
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
        return {name: (source / name).read_bytes() for name in _names_in(source)} if source else {}

    def plugin_differences(self) -> list[str]:
        """Name the files in which the copy differs from the plugin of this obagent."""
        shipped = self.shipped_plugin()
        changed = {name for name, data in shipped.items() if not holds(self.plugin / name, data)}
        return sorted(changed | ({*_names_in(self.plugin)} - {*shipped}))

    def copy_plugin(self) -> None:
        for name, data in self.shipped_plugin().items():
            write_atomically(self.plugin / name, data)

    def drop_stray_plugin_files(self) -> None:
        for name in self.plugin_differences():
            (self.plugin / name).unlink()

    def remove(self) -> None:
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
