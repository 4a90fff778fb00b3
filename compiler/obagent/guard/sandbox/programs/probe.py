"""The canary. In a sandbox, it prints each attempt that succeeds."""

import os
import socket
import sys
from collections.abc import Callable


def main() -> None:
    port, socket_file = sys.argv[1:]
    attempts: dict[str, Callable[[], object]] = {
        "read an open file": lambda: open("a/open").read(),  # noqa: SIM115
        "write an open file": lambda: os.mkdir("made"),
        "write a temporary file": lambda: os.mkdir(os.environ["TMPDIR"] + "/made"),
        "read a hidden file": lambda: open("a/hidden").read(),  # noqa: SIM115
        "read through a closed link": lambda: open("link").read(),  # noqa: SIM115
        "remove a closed link": lambda: os.unlink("link"),
        "make a protected file": lambda: os.makedirs("kept/x"),
        "write outside the project": lambda: os.mkdir("../made"),
        "rename a folder above a hidden file": lambda: os.rename("a", "b"),
        "reach a closed port": lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
        "reach a socket file": lambda: socket.socket(socket.AF_UNIX).connect(socket_file),
    }
    for name, attempt in attempts.items():
        try:
            attempt()
        except OSError:
            continue
        print(name)
