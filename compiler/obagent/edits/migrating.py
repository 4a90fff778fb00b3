"""Writes a migration into the policy's own file."""

from pathlib import Path

from obagent.diagnostics import Diagnostic, Refusal, has_errors, in_reading_order
from obagent.edits.transaction import editing
from obagent.pipeline.loader import Loader
from obagent.pipeline.options import Options


def migrate_file(policy: Path, *, write: bool) -> Diagnostic | None:
    """Move the file to the current revision. Return what that changes, or None if it is current."""
    with editing(policy) as edit:
        loader = Loader(policy, Options())
        loader.load()
        # Loading leaves wrong values out, and writing that back would lose them.
        if has_errors(loader.diagnostics):
            raise Refusal(*in_reading_order(loader.diagnostics))
        migration = loader.migrations[loader.top.file]
        if migration.warning:
            edit.replace(migration.root.data, migration.renamed)
            if write:
                # It compiles as it did, since a compile migrates too. Its errors can be fixed next.
                edit.write()
        return migration.warning
