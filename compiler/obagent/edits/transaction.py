"""The one way in which a command changes a policy: lock, edit, compile, then write or undo."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from obagent.diagnostics import refusal
from obagent.pipeline.compiling import Compilation, compile_policy
from obagent.pipeline.options import Options
from obagent.pipeline.output import save
from obagent.pipeline.plans import plan_path
from obagent.source.edit import KeyPath, rewrite
from obagent.source.lock import locked
from obagent.source.node import Node
from obagent.source.reader import Overlay, display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import undo_making, write_undoably
from obagent.source.yaml import parse_yaml


@contextmanager
def editing(path: Path) -> Iterator["Edit"]:
    """No other command edits the policy meanwhile. If the block fails, its writes are undone."""
    with locked(Path(os.path.realpath(path)).parent), ExitStack() as undo:
        yield Edit(path, undo)
        undo.pop_all()


class Edit:
    """A policy's file as it was, and as it is to be. It need not exist yet."""

    def __init__(self, path: Path, undo: ExitStack) -> None:
        self.path, self.name, self._undo = path, display_name(path), undo
        self.before = self.after = self._on_disk()
        self.new_files: dict[Path, bytes] = {}  # Written if the policy comes to name them.

    @cached_property
    def root(self) -> Node:
        """What the file said."""
        return parse_yaml(decode(self.name, self.before))

    def replace(self, wanted: Any, renamed: Mapping[KeyPath, str] = {}) -> None:
        """Have the file say `wanted`, in the place of any earlier try."""
        self.after = rewrite(self.before, self.name, wanted, renamed=renamed)

    def change(self, changes: Mapping[KeyPath, Any]) -> None:
        """Have the file say what it said, but for these keys."""
        self.replace(_changed(self.root.data or {}, changes))

    def compile(self, *, fetch: bool = False, update: frozenset[str] | None = None) -> Compilation:
        """Compile the policy as it is to be."""
        reader = Overlay(self.new_files | {self.path: self.after})
        return compile_policy(self.path, Options(reader=reader, fetch=fetch, update=update))

    def write_beside(self, path: Path, data: bytes) -> None:
        """Write a file that stands or falls with the edit."""
        write_undoably(path, data, self._undo)

    def write(self, compiled: Compilation | None = None, *, plan: bool = False) -> list[Path]:
        """Write the policy, the new files that it names, and if asked its plan and vendored copies.

        Return which of the policy and the plan changed.
        """
        if self._on_disk() != self.before:  # An editor takes no lock.
            message = f"`{self.name}` was changed while this command ran"
            raise refusal("cannot-edit", message, None, "nothing was written; run it again")
        named = self.new_files.keys() & (compiled.inputs if compiled else ())
        self._create([path for path in sorted(named) if not path.exists()])
        changed = [self.path] if write_undoably(self.path, self.after, self._undo) else []
        if (
            plan
            and compiled
            and compiled.plan
            and save(compiled, compiled.plan, plan_path(self.path))
        ):
            changed.append(plan_path(self.path))
        return changed

    def _on_disk(self) -> bytes:
        return read_bytes(self.path) if self.path.exists() else b""

    def _create(self, paths: list[Path]) -> None:
        """Nothing names these yet, so none need be atomic, and the disk can take all at once."""
        for path in paths:
            undo_making(path, self._undo)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(self.new_files[path])
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(_flush, paths))


def _flush(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _changed(value: dict[str, Any], changes: Mapping[KeyPath, Any]) -> dict[str, Any]:
    """Return a new map, since an alias shares the old one with its anchor."""
    inner: dict[str, dict[KeyPath, Any]] = {}
    for path, new in changes.items():
        inner.setdefault(path[0], {})[path[1:]] = new
    return value | {
        key: below[()] if () in below else _changed(value.get(key, {}), below)
        for key, below in inner.items()
    }
