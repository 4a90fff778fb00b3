"""The policy that an import adds to. Nothing is written until the whole of it compiles."""

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from difflib import unified_diff
from itertools import count
from pathlib import Path
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.edits.importers.provenance import Provenance
from obagent.edits.transaction import Edit
from obagent.passes.grants import Grants
from obagent.pipeline.compiling import Compilation
from obagent.policy.builtin import current_revision
from obagent.source.text import decode
from obagent.source.write import holds
from obagent.source.yaml import parse_yaml

KeyPath = tuple[str, ...]
Changes = Mapping[KeyPath, Any]

_PROMPTS = "prompts"


class Target:
    def __init__(self, edit: Edit, targets: Sequence[str]) -> None:
        self.edit, self.path, self.name, self.root = edit, edit.path, edit.name, edit.root
        self._header: Changes = {}
        self.is_new = self.root.data is None
        if self.is_new:
            self._header = {("version",): 1, ("defaultsRevision",): current_revision()}
            if targets:
                self._header = {**self._header, ("host", "targets"): [*targets]}
            edit.change(self._header)
        self.provenance = Provenance(self.path)
        self.compiled = edit.compile()
        if self.compiled.plan is None:
            raise self.refusal(self.compiled.diagnostics, "it does not compile as it is")
        self.inputs = self.compiled.inputs

    @property
    def grants(self) -> Grants:
        assert self.compiled.grants, "the last try compiled"
        return self.compiled.grants

    @property
    def targets(self) -> Sequence[str]:
        return self.compiled.plan.targets if self.compiled.plan else ()

    def add_prompt(self, id: str, text: str) -> str:
        """Find the text a file that is free, or that holds it already."""
        for number in count(1):
            name = f"{_PROMPTS}/{id}{f'-{number}' if number > 1 else ''}.md"
            path = self.path.parent / name
            if not os.path.lexists(path) or holds(path, text.encode()):
                break
        self.edit.new_files[Path(os.path.realpath(path))] = text.encode()
        return name

    def try_out(self, changes: Changes) -> Compilation:
        last = self.edit.after
        self.edit.change({**self._header, **changes})
        if self.edit.after != last:
            del self.compiled  # Two at once would double the memory.
            self.compiled = self.edit.compile()
        return self.compiled

    def locator(self, paths: Sequence[KeyPath]) -> Callable[[Position | None], KeyPath | None]:
        """Return a function that says in which of these keys of the last try a position lies."""
        source = decode(self.name, self.edit.after)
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

    def diff(self) -> str:
        old, new = (
            decode(self.name, d).text.splitlines() for d in (self.edit.before, self.edit.after)
        )
        return "".join(
            f"{line}\n" for line in unified_diff(old, new, self.name, self.name, lineterm="")
        )

    def write(self) -> bool:
        """Write the last try, the policy last. Say whether anything changed."""
        if self.edit.after == self.edit.before:
            return False
        if self.provenance.origins:
            self.edit.write_beside(self.provenance.path, self.provenance.encoded())
        return bool(self.edit.write(self.compiled))

    def refusal(self, diagnostics: Sequence[Diagnostic], why: str) -> Refusal:
        errors = [found for found in diagnostics if found.severity == "error"]
        summary = Diagnostic(
            code="import-refused",
            message=f"nothing is imported into `{self.name}`: {why}",
            help="it is as it was; settle the errors above, or name another policy with `-o`",
        )
        return Refusal(*errors, summary)
