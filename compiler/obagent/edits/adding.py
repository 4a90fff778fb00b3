"""Adds a role's entry to a policy, if the policy then compiles."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from obagent.diagnostics import refusal
from obagent.pipeline.compiling import Compilation, compile_policy
from obagent.pipeline.options import Options
from obagent.pipeline.output import save
from obagent.pipeline.plans import plan_path
from obagent.policy.model import Policy
from obagent.roles.selector import Selector
from obagent.source.edit import rewrite
from obagent.source.reader import Overlay, display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import write_atomically
from obagent.source.yaml import parse_yaml


def add_role(
    path: Path, policy: Policy, id: str, role: Selector, when: str | None, approve: Sequence[str]
) -> tuple[Compilation, list[Path]]:
    """Write the policy, the plan and the vendored role; or, if there is an error, nothing.

    Also return which of the policy and the plan changed.
    """
    if other := policy.entries.get(id):
        held = Selector.parse(other.role or "")
        if (held.hub, held.name) != (role.hub, role.name):
            message, help = f"the policy already has an entry `{id}`", "name another with `--id`"
            at = policy.key_at("entries", id)
            raise refusal("name-collision", message, at, help)
        role = role if role.version else held
    name, old = display_name(path), read_bytes(path)
    written = parse_yaml(decode(name, old)).data
    entries = written.get("entries", {})
    entry = {**entries.get(id, {}), "role": str(role)}
    if when is not None:
        entry["when"] = when
    if approve:
        entry["approve"] = [*dict.fromkeys([*entry.get("approve", ()), *approve])]
    new = rewrite(old, name, written | {"entries": entries | {id: entry}})
    result = compile_policy(path, Options(reader=Overlay({path: new}), fetch=True))
    changed = {}
    if result.plan:
        if read_bytes(path) != old:
            message = f"`{name}` was changed while the role was being fetched"
            raise refusal("cannot-edit", message, None, "add it again")
        with ExitStack() as undo:
            changed[path] = write_atomically(path, new)
            undo.callback(write_atomically, path, old)
            changed[plan_path(path)] = save(result, result.plan, plan_path(path))
            undo.pop_all()
    return result, [file for file in changed if changed[file]]
