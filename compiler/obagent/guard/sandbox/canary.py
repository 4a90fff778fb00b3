"""Proves on this machine that a sandbox refuses what it should, and allows the rest."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from obagent.guard.sandbox import bubblewrap
from obagent.guard.sandbox.shell import Shell, Unavailable
from obagent.guard.sandbox.starting import OWN_CODE, python
from obagent.judge.bounds import Bound

KEY = "canary"
MAX_SECONDS = 8
_BOUNDS = (
    Bound(KEY, "deny", "read", ("hidden", "link"), (), sandbox=True),
    Bound(KEY, "deny", "write", ("./kept",), (), sandbox=True),
    Bound(KEY, "deny", "fetch", ("*",), (), sandbox=True),
)
_ALLOWED = ["read an open file", "write an open file", "write a temporary file"]


def fly(wrap: Callable[[Shell, list[str]], list[str]], folder: str) -> None:
    with (
        tempfile.TemporaryDirectory(dir=folder) as place,
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"{place}/socket", family=socket.AF_UNIX),
    ):
        cage = Path(place, "project")
        (cage / "a").mkdir(parents=True)
        for name in ("a/open", "a/hidden", "target"):
            (cage / name).write_text(name)
        (cage / "link").symlink_to("target")
        shell = Shell(
            key=KEY,
            agent=KEY,
            bounds=_BOUNDS,
            project=str(cage),
            home=place,
            writable=(str(cage),),
            shown=(*OWN_CODE, sys.base_prefix),
        )
        argv = wrap(shell, python("probe", str(port.getsockname()[1]), f"{place}/socket"))
        try:
            done = subprocess.run(
                argv, cwd=cage, stdin=subprocess.DEVNULL, capture_output=True, timeout=MAX_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise Unavailable(f"a trial of the sandbox took over {MAX_SECONDS} seconds") from error
    if done.returncode:
        said = os.fsdecode(done.stderr).strip()
        if ours := said.partition("can't be confined: ")[2]:
            raise Unavailable(ours.removesuffix("."))
        on_linux = sys.platform == "linux"
        raise Unavailable(bubblewrap.failure(said) if on_linux else f"the sandbox failed ({said})")
    succeeded = done.stdout.decode().splitlines()
    faults = [f"could {attempt}" for attempt in succeeded if attempt not in _ALLOWED]
    faults += [f"could not {attempt}" for attempt in _ALLOWED if attempt not in succeeded]
    if faults:
        raise Unavailable(f"the sandbox does not hold: in a trial, a program {faults[0]}")
