"""Finds the items of allowlists that do not mean what they seem to."""

import posixpath
from collections.abc import Iterator
from pathlib import PureWindowsPath

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import listed
from obagent.passes.toolbox import Toolbox, items_at, unknown_capabilities, unknown_tools
from obagent.policy.inventory import built_in_capabilities
from obagent.policy.model import Policy


def check_allowlists(policy: Policy, toolbox: Toolbox) -> Iterator[Diagnostic]:
    yield from unknown_capabilities(policy, ("allowlists", "capabilities"), toolbox)
    yield from _read_only_tools(policy, toolbox)
    yield from _paths(policy)
    for key in (("allowlists", "models"), ("session", "models")):
        for item in items_at(policy, key):
            if item.data.startswith("!"):
                message = f"`{item.data}` denies nothing: this list can only allow"
                help = "list the models that are allowed"
                yield Diagnostic(code="invalid-value", message=message, at=item.at, help=help)


def _paths(policy: Policy) -> Iterator[Diagnostic]:
    for item in items_at(policy, ("allowlists", "paths")):
        first = posixpath.normpath(item.data).partition("/")[0]
        if item.data.startswith("!"):
            message = f"`{item.data}` denies nothing: `allowlists.paths` only adds folders"
            help = f'to close it, add a gate: `gates: {{hidden: {{read: ["{item.data[1:]}"]}}}}`'
        elif first not in ("", "..", "~") and not PureWindowsPath(item.data).drive:
            message = f"`{item.data}` restricts nothing: children may read the whole workspace"
            help = (
                f'to hold an entry to it, write `only: {{read: ["{item.data}"]}}` in that entry. '
                "`allowlists.paths` adds folders outside the workspace, by their real place"
            )
        else:
            continue
        yield Diagnostic(code="invalid-value", message=message, at=item.at, help=help)


def _read_only_tools(policy: Policy, toolbox: Toolbox) -> Iterator[Diagnostic]:
    path = ("allowlists", "readOnlyTools")
    yield from unknown_tools(policy, path, toolbox.powers.keys())
    bound = set[str]().union(*toolbox.bindings.values())
    acting = built_in_capabilities().acting
    for item in items_at(policy, path):
        powers = sorted(toolbox.powers.get(item.data, ()))
        if beyond := [power for power in powers if power in acting or power.endswith(".write")]:
            message = f"`{item.data}` is not read-only: it has the power of {listed(beyond)}"
            help = "take it out of `allowlists.readOnlyTools`; an entry can ask for its capability"
            yield Diagnostic(code="not-read-only", message=message, at=item.at, help=help)
        elif item.data in toolbox.powers and item.data not in bound:
            message = f"nothing says that `{item.data}` is read-only"
            help = "bind it under `capabilities`, to one that only reads"
            yield Diagnostic(code="not-read-only", message=message, at=item.at, help=help)
