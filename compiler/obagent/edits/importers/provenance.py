"""Remembers which file each imported entry came from, so that a later import knows it again."""

import os
from hashlib import sha256
from pathlib import Path

import msgspec

from obagent.diagnostics import Position, refusal
from obagent.edits.importers.draft import Agent
from obagent.roles.bundles.canonical import canonical_json
from obagent.source.reader import WORK_TREE, read_source, refuse_links

FORMAT = "obagent.imported/1"


class _Record(msgspec.Struct):
    format: str
    entries: dict[str, str]


class Provenance:
    """`origins` holds, by an entry's id, what `origin` gave for the agent that it was made of."""

    def __init__(self, policy: Path) -> None:
        self.folder = policy.parent
        self.path = policy.parent / ".obagent" / f"imported.{policy.name}.json"
        refuse_links(self.path, WORK_TREE)
        self.origins = self._read() if self.path.exists() else {}

    def origin(self, agent: Agent) -> str:
        """A hash, as the record is committed and a path may tell of someone's machine."""
        file = Path(os.path.realpath(agent.at.file))
        way = os.path.relpath(file, self.folder) if file.drive == self.folder.drive else str(file)
        text = f"{way.replace(os.sep, '/')}\0{agent.name}"
        return sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]

    def encoded(self) -> bytes:
        return canonical_json(_Record(FORMAT, self.origins))

    def _read(self) -> dict[str, str]:
        source = read_source(self.path)
        try:
            record = msgspec.json.decode(source.text, type=_Record)
        except (msgspec.DecodeError, RecursionError):
            record = None
        if record is None or record.format != FORMAT:
            message = f"this is no record of imports in the format `{FORMAT}`"
            help = "restore it, or delete it: agents are then known by their text alone"
            raise refusal("unknown-format", message, Position(source.name), help)
        return record.entries
