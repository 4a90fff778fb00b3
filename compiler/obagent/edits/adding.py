"""Adds a role's entry to a policy, if the policy then compiles."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import refusal
from obagent.edits.transaction import editing
from obagent.pipeline.compiling import Compilation
from obagent.pipeline.hubs import hubs_of
from obagent.roles.selector import Selector


class Added(Struct, frozen=True):
    compiled: Compilation
    written: list[Path]  # Which of the policy and the plan changed.
    is_new: bool


def add_role(
    path: Path, id: str, role: Selector, when: str | None, approve: Sequence[str]
) -> Added:
    """Write the policy, the plan and the vendored role; or, if there is an error, nothing."""
    with editing(path) as edit:
        hubs = hubs_of(path)
        if role.hub not in hubs.settings:
            role = Selector(hubs.find(role).hub.name, role.name, role.version)
        if other := hubs.policy.entries.get(id):
            held = Selector.parse(other.role or "")
            if (held.hub, held.name) != (role.hub, role.name):
                message, at = (
                    f"the policy already has an entry `{id}`",
                    hubs.policy.key_at("entries", id),
                )
                raise refusal("name-collision", message, at, "name another with `--id`")
            role = role if role.version else held
        entry = {**edit.root.data.get("entries", {}).get(id, {}), "role": str(role)}
        if when is not None:
            entry["when"] = when
        if approve:
            entry["approve"] = [*dict.fromkeys([*entry.get("approve", ()), *approve])]
        edit.change({("entries", id): entry})
        compiled = edit.compile(fetch=True)
        return Added(compiled, edit.write(compiled, plan=True) if compiled.plan else [], not other)
