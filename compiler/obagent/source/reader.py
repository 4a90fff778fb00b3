"""The one way in which the compiler reads files, from the work tree or from elsewhere."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from obagent.diagnostics import Position, refusal
from obagent.diagnostics.codes import Code
from obagent.source.text import Source, decode

MAX_FILE_BYTES = 32_000_000

Kind = Literal["file", "executable", "folder", "symlink", "other"]


class Item(Struct, frozen=True):
    """One name in a folder."""

    name: str
    kind: Kind


class Reader(Protocol):
    """Methods raise `OSError` as the file system would."""

    def read(self, path: Path, most: int) -> bytes:
        """Return a regular file's bytes, or more than `most` of them if it is longer."""

    def resolve(self, path: Path) -> Path:
        """Return the absolute path with symlinks followed, whether or not it exists."""

    def list(self, folder: Path) -> list[Item]:
        """Return what a folder holds, in any order, without following symlinks."""


class WorkTree:
    def read(self, path: Path, most: int) -> bytes:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe or a device could wait for ever.
            raise OSError(0, "it is not a regular file")
        with path.open("rb") as file:
            return file.read(min(status.st_size, most) + 1)

    def resolve(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def list(self, folder: Path) -> list[Item]:
        with os.scandir(folder) as found:
            return [_item(each.name, each.stat(follow_symlinks=False).st_mode) for each in found]


WORK_TREE = WorkTree()


class Overlay(WorkTree):
    """The work tree as it would be with these files written."""

    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self.files = {self.resolve(path): data for path, data in files.items()}

    def read(self, path: Path, most: int) -> bytes:
        return self.files[path] if path in self.files else super().read(path, most)


def _item(name: str, mode: int) -> Item:
    if stat.S_ISREG(mode):
        return Item(name, "executable" if mode & 0o111 else "file")
    return Item(
        name, "folder" if stat.S_ISDIR(mode) else "symlink" if stat.S_ISLNK(mode) else "other"
    )


def display_name(path: Path) -> str:
    """Name a file as its user would: from the current folder, where that is the shorter way."""
    name = os.path.abspath(path)
    with suppress(ValueError):  # On Windows, there is no way to another drive.
        name = min(os.path.relpath(name), name, key=len)
    return name.replace(os.sep, "/")


def read_bytes(path: Path, reader: Reader = WORK_TREE, most: int = MAX_FILE_BYTES) -> bytes:
    """Read a file, or raise `Refusal`."""
    try:
        data = reader.read(path, most)
    except OSError as error:
        # What is no regular file has no end: it is past any limit.
        endless = error.errno == 0 and not path.is_dir()
        code: Code = "limit-exceeded" if endless else "unreadable-file"
        problem = f"can't be read: {str(error.strerror).lower()}"
        help = "check the path; one inside a file is relative to that file"
    else:
        if len(data) <= most:
            return data
        code, problem, help = "limit-exceeded", f"is larger than {most:,} bytes", "make it smaller"
    name = display_name(path)
    raise refusal(code, f"`{name}` {problem}", Position(name), help)


def read_source(path: Path, reader: Reader = WORK_TREE) -> Source:
    return decode(display_name(path), read_bytes(path, reader))


def refuse_links(path: Path, reader: Reader) -> None:
    """A committed link could turn a read, a write or a removal on any folder of the machine."""
    if reader.resolve(path) != path:
        message = "what is vendored may not lie behind a link"
        help = "replace the link by what it points to"
        raise refusal("outside-project", message, Position(display_name(path)), help)
