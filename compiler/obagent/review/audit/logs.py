"""Reads the hosts' logs as one stream, so that memory does not grow with them."""

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec

from obagent.diagnostics import Diagnostic, Position
from obagent.diagnostics.progress import with_progress
from obagent.diagnostics.wording import counted
from obagent.guard.audit.log import log_files, log_folder
from obagent.guard.audit.record import FORMAT, Logged
from obagent.source.reader import display_name

MAX_RECORD_BYTES = 1_000_000
SLOW_BYTES = 20_000_000  # From here on there is a progress bar.
_MOST_REPORTED = 10

Sized = tuple[Logged, int]  # With the bytes that it took.


class Damage:
    """The records that were skipped."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[Diagnostic] = []

    def note(self, file: Path, line: int, problem: str, help: str) -> None:
        self.count += 1
        if self.count <= _MOST_REPORTED:
            at = Position(display_name(file), line)
            self._first.append(_warning(f"this record is skipped: {problem[:200]}", help, at))

    @property
    def warnings(self) -> list[Diagnostic]:
        rest = counted(self.count - len(self._first), "more record")
        more = [_warning(f"{rest} can't be read", "", None)]
        return self._first + more * (self.count > _MOST_REPORTED)


def read_logs(
    homes: Iterable[Path], damage: Damage, *, since: str = "", progress: bool = True
) -> Iterator[Logged]:
    """Yield the records in these hosts' homes from the time `since` on, oldest first."""
    sizes = {}
    for file in (file for home in dict.fromkeys(homes) for file in log_files(log_folder(home))):
        with suppress(FileNotFoundError):  # A host may be making room.
            if file.name >= since[:10] and file.is_file():
                sizes[file] = file.stat().st_size
    streams = [_records([*own], damage) for _, own in groupby(sizes, lambda file: file.parent)]
    merged = heapq.merge(*streams, key=lambda each: each[0].time)
    total = sum(sizes.values()) if progress else 0
    return (record for record in slowly(merged, total) if record.time >= since)


def slowly(records: Iterable[Sized], total: int) -> Iterator[Logged]:
    shown = with_progress("Reading the log", records, total * (total >= SLOW_BYTES), _size)
    return (record for record, _ in shown)


def is_folder_name(project: str) -> bool:
    """Say whether a record's `project` can be looked up on this disk."""
    return os.path.isabs(project) and "\0" not in project


def _size(each: Sized) -> int:
    return each[1]


def _records(files: list[Path], damage: Damage) -> Iterator[Sized]:
    decode = msgspec.json.Decoder(Logged).decode
    for file in files:
        for number, line in _lines(file):
            try:
                if (record := decode(line)).format == FORMAT:
                    yield record, len(line)
                    continue
                problem = ""
            except ValueError as error:
                problem = str(error)
            if b'"format":"obagent.audit/' in line and f'"{FORMAT}"'.encode() not in line:
                damage.note(file, number, f"it is not in the format `{FORMAT}`", "upgrade obagent")
            else:
                help = "a kill or a full disk can cut one short; delete the line to silence this"
                damage.note(file, number, problem or "it has another format", help)


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not blank, or the start of one that is too long."""
    number, is_start = 0, True
    with suppress(FileNotFoundError), file.open("rb") as opened:
        for piece in iter(partial(opened.readline, MAX_RECORD_BYTES), b""):
            number += is_start
            if is_start and not piece.isspace():
                yield number, piece.removeprefix(b"\xef\xbb\xbf")
            is_start = piece.endswith(b"\n")


def _warning(message: str, help: str, at: Position | None) -> Diagnostic:
    return Diagnostic(code="damaged-log", severity="warning", message=message, at=at, help=help)
