"""Follows the names of files in a policy, and keeps them inside the project."""

from pathlib import Path, PureWindowsPath

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Refusal, refusal
from obagent.source.node import Node
from obagent.source.reader import Reader, display_name, read_source
from obagent.source.text import Source


class Place(Struct, frozen=True):
    """Where a policy file lies, and so where the files that it names may."""

    reader: Reader
    file: Path  # Absolute, with symlinks followed.
    boundary: Path

    def follow(self, name: Node) -> "Place":
        """Return the place of the file or folder that this file names."""
        if PureWindowsPath(name.data).anchor:
            help = "write it relative to this file, so that it works on every machine"
            raise _outside(name, "is an absolute path", help)
        target = self.reader.resolve(self.file.parent / name.data)
        if not target.is_relative_to(self.boundary):
            help = f"move or copy it into `{display_name(self.boundary)}`"
            raise _outside(name, "lies outside the project, once symlinks are followed", help)
        if ".git" in (part.lower() for part in target.relative_to(self.boundary).parts):
            raise _outside(name, "lies inside `.git`", "name a file of the work tree")
        return Place(self.reader, target, self.boundary)

    def read(self, named_by: Node | None = None) -> Source:
        try:
            return read_source(self.file, self.reader)
        except Refusal as error:
            found = error.diagnostics[0]
            if named_by is None or found.code == "not-utf8":
                raise
            raise Refusal(replace(found, at=named_by.at)) from None


def place_of(path: Path, reader: Reader) -> Place:
    """Bound a policy by its git work tree or, where it has none, by its own folder."""
    file = reader.resolve(path)
    work_trees = (folder for folder in file.parents if (folder / ".git").exists())
    return Place(reader, file, next(work_trees, file.parent))


def _outside(name: Node, problem: str, help: str) -> Refusal:
    message = f"`{name.data}` {problem}"
    return refusal("outside-project", message, name.at, help)
