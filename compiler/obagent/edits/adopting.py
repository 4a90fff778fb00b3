"""Writes a model's entry or proposal into a policy, if the policy then compiles."""

from pathlib import Path
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Refusal, refusal
from obagent.diagnostics.wording import listed
from obagent.edits.transaction import editing
from obagent.hosts.dsh.authored.store import Event, Fields, Store
from obagent.pipeline.compiling import Compilation
from obagent.plan.model import Plan
from obagent.policy.model import Policy
from obagent.source.reader import display_name

_PROMPT_KEYS = {"whenPrompt": "when", "identityPrompt": "persona"}


def adopt(store: Store, id: str, path: Path) -> Event:
    with editing(path) as edit:
        event = store.find(id)
        if event.damage:
            message = f"`{id}` can't be adopted: {event.damage}"
            at = Position(display_name(store.file_of(event)))
            help = "`obagent authored log` has its earlier fields"
            raise refusal("damaged-entry", message, at, help)
        policy, plan = _sound(edit.compile(), path, "it does not compile as it is")
        if event.is_proposal:
            entry = _revised(edit.root.data.get("entries", {}).get(id, {}), id, event, policy, plan)
        else:
            entry = _new(id, event.after, policy, plan)
        edit.change({("entries", id): entry})
        _sound(compiled := edit.compile(), path, f"it would not compile with `{id}`")
        edit.write(compiled)
        store.note_adoption(event)
    return event


def _sound(result: Compilation, path: Path, otherwise: str) -> tuple[Policy, Plan]:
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
