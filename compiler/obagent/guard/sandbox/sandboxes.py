"""The sandboxes of one judge's process, which must last for as long as their commands run."""

import os
import socket
import sys
import tempfile
from functools import partial
from secrets import token_hex
from threading import RLock

from msgspec.structs import replace

from obagent.diagnostics.wording import visible
from obagent.guard.sandbox import bubblewrap, canary, seatbelt
from obagent.guard.sandbox.commands import Command, Quarters
from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.notes import Notes
from obagent.guard.sandbox.placeholders import Sweeper
from obagent.guard.sandbox.serving import Server
from obagent.guard.sandbox.shell import TMP, Shell
from obagent.guard.sandbox.starting import python
from obagent.judge.bounds import Bound


class Sandboxes:
    def __init__(self) -> None:
        # Other agents' sandboxes don't see into /tmp, and a socket's path must be short.
        self._folder = os.path.realpath(tempfile.mkdtemp(prefix="obagent-", dir=TMP))
        self._sweeper = Sweeper(self._folder)
        self._lock = RLock()
        self._proven = False
        self._quarters: dict[tuple[str, tuple[Bound, ...]], Quarters] = {}
        self._notes: dict[str, Notes] = {}
        self._tickets: dict[str, Command] = {}
        self._running: set[Command] = set()
        listener = socket.create_server(f"{self._folder}/socket", family=socket.AF_UNIX)
        self._server = Server(listener, self._attend)

    @property
    def busy(self) -> bool:
        """Whether a command runs. It would be killed if this process ended."""
        return bool(self._running)

    def prove(self, project: str) -> None:
        """Raise `Unavailable` unless a canary has been refused all that it should be."""
        with self._lock:
            if not self._proven:
                try:
                    canary.fly(partial(self._wrap, _runner(project)), self._folder)
                finally:
                    self.forget(canary.KEY)
                self._proven = True

    def confine(self, shell: Shell, argv: list[str], kind: str = "") -> list[str]:
        """Return what to run instead, once. Give a `kind` if more will be typed into it later."""
        self.prove(shell.project)
        shell = replace(shell, hidden=(*shell.hidden, self._folder))
        return self._wrap(_runner(shell.project), shell, argv, kind)

    def notes(self, key: str, output: str, cwd: str) -> str:
        """Return what to tell the model after this output, such as the rule that refused."""
        return notes.take(output, cwd) if (notes := self._notes.get(key)) else ""

    def retire(self, key: str, kind: str) -> str | None:
        """Before more is typed, end each sandbox of a kind that is out of date. Say why."""
        why = None
        for command in [*self._running]:
            if (command.shell.key, command.kind) != (key, kind):
                continue
            if path := command.outdated_by(Layout(command.shell, None)):
                command.end()
                why = (
                    f"`{visible(path)}` is closed to this agent, and is newer than the sandbox "
                    "that this would run in. That has been ended: start it again."
                )
        return why

    def forget(self, key: str) -> None:
        """The agent is gone."""
        with self._lock:
            self._notes.pop(key, None)
            for known in [known for known in self._quarters if known[0] == key]:
                self._quarters.pop(known).close()

    def close(self) -> None:
        """The end of this process does the same."""
        self._server.close()
        for command in [*self._running]:
            command.end()
        for key in [*self._notes]:
            self.forget(key)
        os.close(self._sweeper.pipe)

    def _wrap(self, runner: str, shell: Shell, argv: list[str], kind: str = "") -> list[str]:
        with self._lock:
            known = shell.key, shell.bounds
            if known not in self._quarters:
                notes = self._notes.setdefault(shell.key, Notes())
                self._quarters[known] = Quarters(self._folder, runner, notes)
            ticket = token_hex(16)
            self._tickets[ticket] = Command(shell, self._quarters[known], kind)
        return python("launch", f"{self._folder}/socket", ticket, *argv)

    def _attend(self, launcher: socket.socket) -> None:
        ticket = launcher.recv(32, socket.MSG_WAITALL).decode("latin-1")
        if command := self._tickets.pop(ticket, None):
            self._running.add(command)
            try:
                command.attend(launcher, self._sweeper)
            finally:
                self._running.remove(command)


def _runner(project: str) -> str:
    return bubblewrap.find(project) if sys.platform == "linux" else seatbelt.PROGRAM
