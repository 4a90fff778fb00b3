"""The folder from which the plugin runs and takes its plans.

plugin/               a copy of the plugin
plans/SHA256.json     each plan, named by the digest of its bytes
installed.json        which plan governs which folder
"""

from hashlib import sha256
from pathlib import Path

import msgspec

from obagent.plan.record import Record
from obagent.source.write import write_atomically

FORMAT = "obagent.installed/1"
SHIPPED_PLUGIN = Path(__file__).with_name("plugin")


class Copy(Record, frozen=True):
    """An installed plan."""

    sha256: str
    source: str | None  # The policy or plan that it came from; none for the built-in defaults.


class Installed(Record, frozen=True):
    format: str
    default: Copy
    workspaces: dict[str, Copy]


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plugin = folder / "plugin"
        self.plans = folder / "plans"
        self.index = folder / "installed.json"

    def add_plan(self, data: bytes, source: Path | None) -> Copy:
        copy = Copy(sha256(data).hexdigest(), source and str(source))
        write_atomically(self.plans / f"{copy.sha256}.json", data)
        return copy

    def write_index(self, installed: Installed) -> None:
        write_atomically(self.index, msgspec.json.format(msgspec.json.encode(installed)) + b"\n")

    def copy_plugin(self) -> None:
        for name, data in files_in(SHIPPED_PLUGIN).items():
            write_atomically(self.plugin / name, data)


def files_in(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
