"""What a compile may do."""

from pathlib import Path

from msgspec import Struct

from obagent.source.reader import WORK_TREE, Reader


class Options(Struct, frozen=True, kw_only=True):
    reader: Reader = WORK_TREE
    fetch: bool = False  # May fetch what is not vendored yet.
    update: frozenset[str] | None = None  # The pins to move; empty for all of them.
    baseline: Path | None = None  # A baseline that holds whatever the policy says.
