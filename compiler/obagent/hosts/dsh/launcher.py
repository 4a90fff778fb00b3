"""The user's `dsh` program: the one on PATH, or else that of the extra `obagent[dsh]`."""

import re
import shutil
import subprocess
from os import environ

from msgspec import Struct

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.diagnostics.codes import Code
from obagent.hosts.dsh.home import Home

OLDEST = (0, 2, 1)
_UPGRADE = "put DSH 0.2.1 or later first on PATH; `pip install 'obagent[dsh]'` brings one"


class Launcher(Struct, frozen=True):
    program: str
    version: str


def find_program() -> str | None:
    if on_path := shutil.which("dsh"):
        return on_path
    try:
        from deepseek_harness_runtime import bundled_runtime_path  # type: ignore[import-untyped]

        return str(bundled_runtime_path())
    except (ImportError, FileNotFoundError):
        return None


def launcher(home: Home) -> Launcher:
    """Return a DSH that can enforce a plan, or raise `BrokenEnvironment`."""
    if (program := find_program()) is None:
        raise _unusable("dsh-not-found", "there is no `dsh` on PATH")
    done = subprocess.run(
        [program, "--version"],
        env={**environ, "DSH_HOME": str(home.folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    version = re.search(r"^(\d+)\.(\d+)\.(\d+)\S*", done.stdout, re.MULTILINE)
    if done.returncode or not version:
        said = " ".join((done.stderr or done.stdout).split())[:300]
        raise _unusable("dsh-failed", f"`{program} --version` gave no version: {said}")
    if tuple(map(int, version.groups())) < OLDEST:
        message = f"`{program}` is DSH {version[0]}, which is too old to enforce a plan"
        raise _unusable("dsh-too-old", message)
    return Launcher(program, version[0])


def _unusable(code: Code, message: str) -> BrokenEnvironment:
    return BrokenEnvironment(Diagnostic(code=code, message=message, help=_UPGRADE))
