"""The judge's side of each confined command, from its launcher's call to the last placeholder."""

import marshal
import os
import socket
import sys
import tempfile
from contextlib import suppress
from threading import Lock, Thread

from obagent.guard.sandbox import bubblewrap, seatbelt, seccomp
from obagent.guard.sandbox.coverage import Coverage
from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.network import Network
from obagent.guard.sandbox.notes import Notes
from obagent.guard.sandbox.placeholders import Placeholders, Sweeper
from obagent.guard.sandbox.programs import kernel
from obagent.guard.sandbox.programs.sweep import delete
from obagent.guard.sandbox.shell import TMP, Shell, Unavailable

# These tools fail where they can't write their cache, and the home folder is read-only.
_CACHES = ("GOCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER", "npm_config_cache")


class Quarters:
    """What one agent's commands share: a temporary folder and, under a rule on sites, a network."""

    def __init__(self, folder: str, runner: str, notes: Notes) -> None:
        self.runner = runner  # bubblewrap, or `sandbox-exec`.
        self.folder = tempfile.mkdtemp(dir=folder)
        self.notes = notes
        self.network: Network | None = None
        self._lock = Lock()
        os.mkdir(f"{self.folder}/tmp")
        os.mkdir(f"{self.folder}/scratch")

    def connect(self, shell: Shell) -> Network | None:
        with self._lock:
            if self.network is None and shell.on("fetch"):
                self.network = Network(shell, self.runner, self.notes.add)
            return self.network

    def close(self) -> None:
        if self.network:
            self.network.close()
        Thread(target=delete, args=(self.folder,), daemon=True).start()


class Command:
    def __init__(self, shell: Shell, quarters: Quarters, kind: str) -> None:
        self.shell, self.quarters, self.kind = shell, quarters, kind
        self._running: tuple[socket.socket, Layout, dict[str, int]] | None = None

    def attend(self, launcher: socket.socket, sweeper: Sweeper) -> None:
        placeholders = Placeholders(sweeper)
        try:
            try:
                layout = Layout(self.shell, placeholders)
                self.quarters.notes.begin(layout)
                coverage = Coverage(layout, self.quarters.folder)
                order, namespaces = self._order(layout, coverage)
            except (Unavailable, OSError) as error:
                _send(launcher, {"refusal": f"this command can't be confined: {error}."}, [])
                return
            self._running = launcher, layout, {path: _inode(path) for path in layout.mounts}
            _send(launcher, order, [sweeper.pipe, *namespaces])
            _wait(launcher)
            coverage.bring_back()
            for repository in layout.repositories:
                if planted := repository.remove_planted():
                    self.quarters.notes.add(
                        f"`{planted}` could make git run a program. It is gone."
                    )
        finally:
            self._running = None
            placeholders.release()

    def outdated_by(self, fresh: Layout) -> str | None:
        """Name a path that is closed now, and not for this running command."""
        if running := self._running:
            _, layout, inodes = running
            for path, access in fresh.mounts.items():
                # A mount goes when its file is replaced.
                if layout.access(path) > access or inodes.get(path) not in (None, _inode(path)):
                    return path
        return None

    def end(self) -> None:
        if running := self._running:
            with suppress(OSError):
                running[0].shutdown(socket.SHUT_WR)  # Its launcher takes that for our end.

    def _order(self, layout: Layout, coverage: Coverage) -> tuple[dict[str, object], list[int]]:
        folder, network = self.quarters.folder, self.quarters.connect(self.shell)
        tmp = TMP if sys.platform == "linux" else f"{folder}/tmp"
        environment = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), tmp)
        environment |= {name: f"{tmp}/.cache/{name.lower()}" for name in _CACHES}
        environment |= coverage.lend(tmp)
        order: dict[str, object] = {
            "environment": environment | (network.environment() if network else {})
        }
        if sys.platform != "linux":
            ports = network and [network.port, *network.forwarded]
            return order | {"argv": seatbelt.arguments(layout, folder, ports)}, []
        order |= {
            "argv": bubblewrap.arguments(self.quarters.runner, layout, folder),
            "seccomp": seccomp.program(),
            "links": sorted(layout.links),
            "scratch": f"{folder}/scratch",
        }
        return order, network.namespaces if network else []


def _send(launcher: socket.socket, order: dict[str, object], files: list[int]) -> None:
    message = marshal.dumps(order)
    socket.send_fds(launcher, [len(message).to_bytes(4)], files)
    launcher.sendall(message)


def _wait(launcher: socket.socket) -> None:
    """Return once nothing of the command is left, even if its launcher was killed."""
    _, handles, *_ = socket.recv_fds(launcher, 1, 1)
    try:
        launcher.recv(1)
    finally:
        for first in handles:
            kernel.end(first)
            os.close(first)


def _inode(path: str) -> int:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return 0
