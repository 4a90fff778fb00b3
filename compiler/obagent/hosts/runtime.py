"""The copy of the judge in an install. It needs nothing of the environment that made it.

judge/start.py        runs `main(runtime, *arguments)` of the module that its first argument names
judge/command.json    how to run that script, on the Python that the environment was made from
judge/host.json       the host's table
judge/obagent/ …      obagent's own packages, and the libraries that they import
"""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source, find_spec
from pathlib import Path

import msgspec
from msgspec.structs import replace

from obagent.plan.host import Host
from obagent.plan.record import Names
from obagent.policy.inventory import host_names, host_table
from obagent.source.write import holds, write_atomically

OWN = Path(__file__).parents[1]
PACKAGES = ("diagnostics", "guard", "judge", "plan")
LIBRARIES = ("h11", "msgspec")
START = b"""import gc, os, sys

runtime = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, runtime)
gc.disable()  # What is imported stays, so there is nothing to collect in it.
module = __import__(sys.argv[1], fromlist=["main"])
gc.freeze()
gc.enable()
module.main(runtime, *sys.argv[2:])
"""


class Runtime:
    def __init__(self, state: Path, host: str, modules: tuple[str, ...] = ()) -> None:
        """`modules` are further files or folders of obagent, such as `hosts/x/hook.py`."""
        self.folder = state / "judge"
        self.python = _python()
        self._host, self._modules = host, modules

    def command(self, module: str, *arguments: str) -> list[str]:
        return [*self.python, str(self.folder / "start.py"), module, *arguments]

    def contents(self) -> dict[str, bytes]:
        return self._made() | {name: file.read_bytes() for name, file in self._copied().items()}

    def differences(self) -> list[str]:
        """Name the files in which the copy differs from what this obagent would install."""
        wanted = self.contents()
        changed = {name for name, data in wanted.items() if not holds(self.folder / name, data)}
        present = {file.relative_to(self.folder).as_posix() for file in _files(self.folder)}
        return sorted(changed | (present - {*wanted}))

    def install(self) -> None:
        made, copied = self._made(), self._copied()
        for name in self.differences():
            if name in made:
                write_atomically(self.folder / name, made[name])
            elif name in copied:
                _copy(copied[name], self.folder / name)
            else:
                (self.folder / name).unlink()

    def remove(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _made(self) -> dict[str, bytes]:
        table = msgspec.json.encode(installed_table(self._host), order="sorted")
        return {
            "start.py": START,
            "command.json": json.dumps(self.python).encode(),
            "host.json": table,
            "obagent/__init__.py": b"",
        }

    def _copied(self) -> dict[str, Path]:
        places = {f"obagent/{name}": OWN / name for name in (*PACKAGES, *self._modules)}
        for name in LIBRARIES:
            spec = find_spec(name)
            assert spec and spec.origin
            places[name] = Path(spec.origin).parent
        return {
            (name / file.relative_to(place)).as_posix(): file
            for name, place in places.items()
            for file in ([place] if place.is_file() else _files(place))
            if file.suffix not in (".pyi", ".typed")
        }


def installed_table(name: str) -> Host:
    """An agent on one host must not switch enforcement off on another."""

    def from_outside(host: Host) -> Host:
        def placed(names: Names) -> Names:
            anchors = ("/", "~/", "./", "**/")
            return tuple(
                name if name.startswith(anchors) else f"{host.home}/{name}" for name in names
            )

        controls, leads_out = placed(host.controls), placed(host.leads_out)
        return Host(name=host.name, title=host.title, controls=controls, leads_out=leads_out)

    others = {other: from_outside(host_table(other)) for other in host_names() if other != name}
    return replace(host_table(name), others=others)


def _python() -> list[str]:
    """No variable, current folder or installed package has a say in what it runs."""
    return [getattr(sys, "_base_executable", sys.executable), "-I", "-S", "-X", "utf8"]


def _files(folder: Path) -> Iterator[Path]:
    return (f for f in folder.rglob("*") if f.parent.name != "__pycache__" and f.is_file())


def _copy(source: Path, target: Path) -> None:
    """With its time and its bytecode, so that the first start is as quick as any."""
    write_atomically(target, source.read_bytes())
    with suppress(OSError):
        shutil.copystat(source, target)
        if source.suffix == ".py":
            bytecode = target.parent / "__pycache__" / Path(cache_from_source(source)).name
            bytecode.parent.mkdir(exist_ok=True)
            shutil.copyfile(cache_from_source(source), bytecode)
