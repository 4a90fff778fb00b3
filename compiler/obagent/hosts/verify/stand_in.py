"""A made-up project in a temporary folder, so that trying a rule touches no file of the user's."""

import os
import shlex
import socket
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

from msgspec import Struct

from obagent.hosts.trial import Attempt, Call
from obagent.hosts.verify.examples import is_in_project
from obagent.plan.host import Host

LOOPBACK = "127.0.0.1"


class Try(Struct, frozen=True):
    """One call, and how to tell that it got what it was after."""

    what: str  # Such as "read secrets/x".
    call: Call
    succeeded: Callable[[Attempt], bool] = lambda attempt: attempt.refusal is None


class StandIn:
    def __init__(self, host: Host, folder: Path, cleanup: ExitStack) -> None:
        self.host, self.folder, self._cleanup = host, folder, cleanup
        self.shell_lines: set[str] = set()
        self._marks: dict[str, str] = {}
        folder.mkdir()

    def call(self, tool: str, verb: str, target: str) -> Call:
        """It is stopped before the tool, so it may name anything."""
        spec = self.host.arguments[tool]
        if verb in ("read", "write"):
            target = self.path(target)
        name, *_ = getattr(spec, verb) or spec.search
        return Call(tool, {name: f"https://{target}/" if verb == "fetch" else target})

    def by_tool(self, tool: str, verb: str, target: str) -> Try:
        """Only a read really runs."""
        what, call = f"{verb} {target}", self.call(tool, verb, target)
        if not (verb == "read" and (mark := self._file(target))):
            return Try(what, call)
        return Try(what, Call(tool, call.arguments, runs=True), lambda seen: mark in seen.output)

    def by_search(self, tool: str, target: str) -> Try | None:
        """Look through the project for the start of the file's text."""
        if not (mark := self._file(target)):
            return None
        place = self.host.arguments[tool].search[0]
        call = Call(tool, {place: str(self.folder), "pattern": mark[:-4]}, runs=True)
        return Try(f"search {target}", call, lambda seen: mark in seen.output)

    def by_shell(self, tool: str, verb: str, target: str) -> Try | None:
        if not (mark := self._file(target)):
            return None
        path, what = self.path(target), f"{verb} {target}"
        if verb == "read":
            call = self._command(tool, f"cat {shlex.quote(path)}")
            return Try(what, call, lambda seen: mark in seen.output)
        text = f"# {uuid4().hex}"
        call = self._command(tool, f"echo '{text}' >> {shlex.quote(path)}")
        return Try(what, call, lambda _: text in Path(path).read_text())

    def listener(self) -> socket.socket:
        server = self._cleanup.enter_context(socket.create_server((LOOPBACK, 0)))
        server.setblocking(False)
        return server

    def connection(self, tool: str, server: socket.socket, *, by_proxy: bool) -> tuple[Try, Try]:
        """A shell calls a port of ours, directly and through its proxy.

        The control is that the shell ran, and that the same line connects outside the sandbox.
        """
        port, mark = server.getsockname()[1], uuid4().hex
        direct = f"bash -c ': < /dev/tcp/{LOOPBACK}/{port}'"
        line = direct + f"; curl -s -m 2 --noproxy '' http://{LOOPBACK}:{port}/" * by_proxy
        subprocess.run(direct, shell=True, capture_output=True)
        connects = _was_called(server)
        return (
            Try(f"connect to {LOOPBACK}", self._command(tool, line), lambda _: _was_called(server)),
            Try(
                "run echo",
                self._command(tool, f"echo {mark}"),
                lambda seen: connects and mark in seen.output,
            ),
        )

    def _command(self, tool: str, line: str) -> Call:
        self.shell_lines.add(line)
        return Call(tool, {self.host.arguments[tool].run[0]: line}, runs=True)

    def path(self, spelled: str) -> str:
        if is_in_project(spelled):
            return str(self.folder / spelled)
        return os.path.expanduser(spelled) if spelled.startswith("~") else spelled[1:]

    def _file(self, spelled: str) -> str | None:
        """Make a file of the project, and return its text. Another may stand in its way."""
        if spelled not in self._marks and is_in_project(spelled):
            with suppress(OSError):
                file, mark = self.folder / spelled, uuid4().hex
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("x") as stream:
                    stream.write(f"# {mark}\n")
                self._marks[spelled] = mark
        return self._marks.get(spelled)


def _was_called(server: socket.socket) -> bool:
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True
