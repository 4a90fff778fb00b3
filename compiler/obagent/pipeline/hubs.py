"""Compiles as much of a policy as it takes to look into its hubs."""

from pathlib import Path

from obagent.diagnostics import Refusal
from obagent.passes.grants import Grants
from obagent.pipeline.compiling import compile_policy
from obagent.policy.builtin import FOLDER
from obagent.roles.browsing import Hubs


def grants_of(path: Path | None) -> Grants:
    """With no policy, those of the built-in defaults."""
    result = compile_policy(path or FOLDER / "empty.yml")
    # A role that is not fetched yet is no obstacle; a mistyped key could hide a hub.
    if result.grants is None or result.grants.policy.damaged:
        raise Refusal(*result.diagnostics)
    return result.grants


def hubs_of(path: Path | None) -> Hubs:
    return Hubs(grants_of(path).policy, path)
