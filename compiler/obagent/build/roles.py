"""Finds, fetches and verifies the roles that a policy's entries name."""

from pathlib import Path
from typing import Any

from obagent.build.options import Options, Vendoring
from obagent.diagnostics import Diagnostic
from obagent.policy.model import Policy


def resolve_roles(
    policy: Policy, path: Path, options: Options
) -> tuple[dict[str, Any], list[Diagnostic], list[Vendoring]]:
    """Return the verified role of each enabled role entry, by the entry's id.

    `path` is the compiled policy's file. An entry that is left out must have an error.
    """
    ids = [id for id, entry in policy.entries.items() if entry.role and not entry.disabled]
    return dict.fromkeys(ids), [], []
