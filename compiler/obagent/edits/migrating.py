"""Writes a migration into the policy's own file."""

from pathlib import Path

from obagent.diagnostics import Diagnostic, Refusal, has_errors, in_reading_order
from obagent.pipeline.loader import Loader
from obagent.pipeline.options import Options
from obagent.source.edit import rewrite
from obagent.source.reader import display_name, read_bytes


def migrated_file(policy: Path) -> tuple[bytes, Diagnostic] | None:
    """Return the file at the current revision and what that changes, or None if it is current."""
    loader = Loader(policy, Options())
    loader.load()
    # Loading leaves wrong values out, and writing that back would lose them.
    if has_errors(loader.diagnostics):
        raise Refusal(*in_reading_order(loader.diagnostics))
    migration = loader.migrations[loader.top.file]
    if migration.warning is None:
        return None
    name, wanted = display_name(policy), migration.root.data
    return rewrite(read_bytes(policy), name, wanted, renamed=migration.renamed), migration.warning
