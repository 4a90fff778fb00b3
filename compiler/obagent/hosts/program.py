"""A host's program, and whether it is new enough."""

import re
import subprocess
from collections.abc import Mapping
from os import environ
from typing import Literal

from msgspec import Struct

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.diagnostics.codes import Code
from obagent.plan.host import Host

Failure = Literal["not-found", "too-old", "failed"]
_CODES: dict[Failure, tuple[Code, Code]] = {
    "not-found": ("host-not-found", "dsh-not-found"),
    "too-old": ("host-too-old", "dsh-too-old"),
    "failed": ("host-failed", "dsh-failed"),
}


class Program(Struct, frozen=True):
    path: str
    version: str


def code_of(host: Host, failure: Failure) -> Code:
    """DSH keeps the codes that it was released with."""
    return _CODES[failure][host.name == "dsh"]


def checked(
    host: Host,
    path: str | None,
    oldest: tuple[int, int, int],
    help: str,
    environment: Mapping[str, str],
) -> Program:
    """Ask `path` for its version. Raise `BrokenEnvironment` unless it is `oldest` or later."""

    def unusable(failure: Failure, message: str) -> BrokenEnvironment:
        code = code_of(host, failure)
        return BrokenEnvironment(Diagnostic(code=code, message=message, help=help))

    if path is None:
        raise unusable("not-found", f"{host.title}'s program is not on PATH")
    done = subprocess.run(
        [path, "--version"],
        env={**environ, **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    version = re.search(r"^(\d+)\.(\d+)\.(\d+)\S*", done.stdout, re.MULTILINE)
    if done.returncode or not version:
        said = " ".join((done.stderr or done.stdout).split())[:300]
        raise unusable("failed", f"`{path} --version` gave no version: {said}")
    if tuple(map(int, version.groups())) < oldest:
        message = f"`{path}` is {host.title} {version[0]}, which is too old to enforce a plan"
        raise unusable("too-old", message)
    return Program(path, version[0])
