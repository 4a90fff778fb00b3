"""The log's files: JSON lines, one file a day or more, which any number of hosts append to."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from obagent.guard.audit.record import Logged

MAX_DAYS = 180
MAX_BYTES = 512_000_000
FILE_BYTES = 16_000_000


def log_folder(home: str | Path) -> Path:
    """`home` is the host's own folder."""
    return Path(home, "obagent", "audit")


def log_files(folder: Path) -> list[Path]:
    """Return the files, oldest first. Each name starts with its day in UTC."""
    return sorted(folder.glob("????-??-??.*.jsonl"))


class Log:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._day, self._part = "", 0

    def append(self, record: Logged) -> None:
        """A record that can't be written is lost, and stops no agent."""
        with suppress(OSError, ValueError):
            file, size = self._open(record.time[:10])
            try:
                os.lseek(file, max(size - 1, 0), os.SEEK_SET)
                was_cut = os.read(file, 1) not in (b"", b"\n")  # By a kill or a full disk.
                # One write, so that no other host's record gets into it.
                os.write(file, b"\n" * was_cut + msgspec.json.encode(record) + b"\n")
            finally:
                os.close(file)

    def _open(self, day: str) -> tuple[int, int]:
        if day != self._day:
            parts = (file.name.split(".")[1] for file in self.folder.glob(f"{day}.*.jsonl"))
            self._day, self._part = day, max(map(int, filter(str.isdecimal, parts)), default=0)
        while True:
            name = f"{self.folder}/{day}.{self._part:04}.jsonl"
            try:
                file = os.open(name, os.O_RDWR | os.O_APPEND)
            except FileNotFoundError:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                self._make_room()
                file = os.open(name, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            if (size := os.fstat(file).st_size) < FILE_BYTES:
                return file, size
            os.close(file)
            self._part += 1

    def _make_room(self) -> None:
        oldest = time.strftime("%F", time.gmtime(time.time() - MAX_DAYS * 86400))
        size = FILE_BYTES
        for file in reversed(log_files(self.folder)):
            with suppress(FileNotFoundError):  # Another host may be at it too.
                size += file.stat().st_size
                if size > MAX_BYTES or file.name < oldest:
                    file.unlink()
