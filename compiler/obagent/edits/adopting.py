"""Writes a model's entry or proposal into a policy, if the policy then compiles."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Refusal, refusal
from obagent.diagnostics.wording import listed
from obagent.hosts.dsh.authored.store import Event, Fields, Store
from obagent.pipeline.compiling import compile_policy
from obagent.pipeline.options import Options
from obagent.plan.model import Plan
from obagent.policy.model import Policy
from obagent.source.edit import rewrite
from obagent.source.reader import WORK_TREE, Overlay, Reader, display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import write_atomically
from obagent.source.yaml import parse_yaml

_PROMPT_KEYS = {"whenPrompt": "when", "identityPrompt": "persona"}


def adopt(store: Store, id: str, path: Path) -> Event:
    event = store.find(id)
    if event.damage:
        message = f"`{id}` can't be adopted: {event.damage}"
        at = Position(display_name(store.file_of(event)))
        help = "`obagent authored log` has its earlier fields"
        raise refusal("damaged-entry", message, at, help)
    name, old = display_name(path), read_bytes(path)
    policy, plan = _compiled(path, WORK_TREE, "it does not compile as it is")
    written = parse_yaml(decode(name, old)).data
    entries = written.get("entries", {})
    if event.is_proposal:
        entry = _revised(entries.get(id, {}), id, event, policy, plan)
    else:
        entry = _new(id, event.after, policy, plan)
    new = rewrite(old, name, written | {"entries": entries | {id: entry}})
    _compiled(path, Overlay({path: new}), f"it would not compile with `{id}`")
    if read_bytes(path) != old:
        raise refusal("cannot-edit", f"`{name}` was changed meanwhile", None, "adopt it again")
    with ExitStack() as undo:
        write_atomically(path, new)
        undo.callback(write_atomically, path, old)
        store.note_adoption(event)
        undo.pop_all()
    return event


def _compiled(path: Path, reader: Reader, otherwise: str) -> tuple[Policy, Plan]:
    result = compile_policy(path, Options(reader=reader))
    if result.policy and result.plan:
        return result.policy, result.plan
    summary = Diagnostic(
        code="adopt-refused",
        message=f"nothing is adopted into `{display_name(path)}`: {otherwise}",
        help="it is as it was; settle the errors above",
    )
    raise Refusal(*(found for found in result.diagnostics if found.severity == "error"), summary)


def _new(id: str, fields: Fields, policy: Policy, plan: Plan) -> dict[str, Any]:
    if id in policy.entries:
        message = f"the policy already has an entry `{id}`"
        help = f"if this is the same one, run `obagent authored remove {id}`; else rename that one"
        raise refusal("name-collision", message, policy.key_at("entries", id), help)
    defaults = {"description": "", "modes": ["one-shot"]}
    entry = _as_keys({key: value for key, value in fields.items() if value != defaults.get(key)})
    # Gates may have trimmed the ceiling's capabilities. An entry of a policy must say so itself.
    granted = plan.authoring.capabilities
    asked = [name for name in fields["capabilities"] if name in granted]
    lost = {tool for name in asked for tool in plan.bindings[name] if tool not in granted[name]}
    return entry | ({"denyTools": sorted(lost)} if lost else {})


def _revised(
    written: dict[str, Any], id: str, proposal: Event, policy: Policy, plan: Plan
) -> dict[str, Any]:
    entry = plan.entries.get(id)
    help = f"make the change by hand if you want it, then run `obagent authored remove {id}`"
    if not (entry and entry.kind == "subagent" and entry.child and entry.when):
        raise refusal("unknown-entry", f"the policy has no subagent `{id}` to change", None, help)
    now = {
        "name": entry.name,
        "description": entry.description,
        "whenPrompt": "\n".join(entry.when.lines),
        "identityPrompt": "\n".join(entry.child.persona.lines),
        "modes": sorted(entry.child.modes),
        "capabilities": ([*entry.child.requires] or None) if entry.child.tools else [],
    }
    before, after = proposal.before, proposal.after
    if moved := [key for key in after if now[key] not in (before.get(key), after[key])]:
        message = f"{listed(moved)} of `{id}` changed after the model made its proposal"
        raise refusal("stale-proposal", message, policy.key_at("entries", id), help)
    replaced = {"permission"} if "capabilities" in after else set()
    return {key: value for key, value in written.items() if key not in replaced} | _as_keys(after)


def _as_keys(fields: Fields) -> dict[str, Any]:
    return {
        _PROMPT_KEYS.get(key, key): {"literal": True, "text": value}
        if key in _PROMPT_KEYS
        else value
        for key, value in fields.items()
    }
