"""The policy that an import adds to. Nothing is written until the whole of it compiles."""

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.edits.importers.provenance import Provenance
from obagent.pipeline.compiling import Compilation, compile_policy
from obagent.pipeline.options import Options
from obagent.policy.builtin import current_revision
from obagent.source.edit import rewrite
from obagent.source.reader import Overlay, display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import holds, write_atomically
from obagent.source.yaml import parse_yaml

KeyPath = tuple[str, ...]
Changes = Mapping[KeyPath, Any]

_PROMPTS = "prompts"


class Target:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.name = display_name(self.path)
        self.before = read_bytes(self.path) if self.path.exists() else b""
        self.root = parse_yaml(decode(self.name, self.before))
        self.start = self.before
        if self.root.data is None:
            header = {"version": 1, "defaultsRevision": current_revision()}
            self.start = rewrite(self.before, self.name, header)
            self.root = parse_yaml(decode(self.name, self.start))
        self.prompts: dict[Path, bytes] = {}
        self.provenance = Provenance(self.path)
        self._after = self.start
        self.compiled = self._compile()
        if self.compiled.plan is None:
            raise self.refusal(self.compiled.diagnostics, "it does not compile as it is")

    def add_prompt(self, id: str, text: str) -> str:
        """Find the text a file that is free, or that holds it already."""
        for number in count(1):
            name = f"{_PROMPTS}/{id}{f'-{number}' if number > 1 else ''}.md"
            path = self.path.parent / name
            if not os.path.lexists(path) or holds(path, text.encode()):
                break
        self.prompts[Path(os.path.realpath(path))] = text.encode()
        return name

    def try_out(self, changes: Changes) -> Compilation:
        after = self.start
        if changes:
            after = rewrite(self.start, self.name, _changed(self.root.data, changes))
        if after != self._after:
            del self.compiled  # Two at once would double the memory.
            self._after = after
            self.compiled = self._compile()
        return self.compiled

    def _compile(self) -> Compilation:
        reader = Overlay(self.prompts | {self.path: self._after})
        return compile_policy(self.path, Options(reader=reader))

    def locator(self, paths: Sequence[KeyPath]) -> Callable[[Position | None], KeyPath | None]:
        """Return a function that says in which of these keys of the last try a position lies."""
        source = decode(self.name, self._after)
        root = parse_yaml(source)
        nodes = ((root.nearest(*path), path) for path in paths)
        spans = sorted(((node.key or node).start, node.end, path) for node, path in nodes)
        starts = [start for start, _, _ in spans]

        def locate(at: Position | None) -> KeyPath | None:
            if at is None or at.file != self.name:
                return None
            offset = source.line_starts[at.line - 1] + at.column - 1
            index = bisect_right(starts, offset) - 1
            return spans[index][2] if index >= 0 and offset < spans[index][1] else None

        return locate

    def write(self) -> bool:
        """Write the last try, the policy last. Say whether anything changed."""
        if self._after == self.before:
            return False
        with ExitStack() as undo:
            used = sorted(self.prompts.keys() & self.compiled.inputs)
            _create({path: self.prompts[path] for path in used if not path.exists()}, undo)
            if self.provenance.origins:
                record = self.provenance.path
                if record.exists():
                    undo.callback(write_atomically, record, record.read_bytes())
                else:
                    undo.callback(_remove, record)
                write_atomically(record, self.provenance.encoded())
            write_atomically(self.path, self._after)
            undo.pop_all()
        return True

    def refusal(self, diagnostics: Sequence[Diagnostic], why: str) -> Refusal:
        errors = [found for found in diagnostics if found.severity == "error"]
        summary = Diagnostic(
            code="import-refused",
            message=f"nothing is imported into `{self.name}`: {why}",
            help="it is as it was; settle the errors above, or name another policy with `-o`",
        )
        return Refusal(*errors, summary)


def _create(files: Mapping[Path, bytes], undo: ExitStack) -> None:
    """Nothing names these yet, so none need be atomic, and the disk can take them all at once."""
    for folder in {path.parent for path in files}:
        folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        with path.open("xb") as file:
            undo.callback(_remove, path)
            file.write(data)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(_flush, files))


def _flush(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _remove(file: Path) -> None:
    """Remove it, and its folder if that is then empty."""
    with suppress(OSError):
        file.unlink(missing_ok=True)
        file.parent.rmdir()


def _changed(value: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return a new map, since an alias shares the old one with its anchor."""
    inner: dict[str, dict[KeyPath, Any]] = {}
    for path, new in changes.items():
        inner.setdefault(path[0], {})[path[1:]] = new
    return value | {
        key: below[()] if () in below else _changed(value.get(key, {}), below)
        for key, below in inner.items()
    }
