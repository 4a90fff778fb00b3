"""Judges stored entries by a plan. plugin/authoring/ceiling.mjs passes the same test vectors."""

from collections.abc import Iterator, Mapping

from obagent.hosts.dsh.authored.store import Event, Fields
from obagent.judge.gates import Gates
from obagent.plan.model import Plan
from obagent.plan.names import MAIN, delegation_tool
from obagent.policy.builtin import built_in

IN_THE_PLAN = "the plan has an entry with that id"


def problems(plan: Plan | None, current: Mapping[str, Event]) -> dict[str, str]:
    """Say why each entry that can't be used can't. The oldest ones fill the quota."""
    found, place = {}, 0
    for id, event in current.items():
        if event.damage:
            found[id] = event.damage
        elif plan and not event.is_proposal:
            found[id] = next(_faults(plan, id, event.after, place), "")
        place += not event.is_proposal and not (plan and id in plan.entries)
    return {id: problem for id, problem in found.items() if problem}


def _faults(plan: Plan, id: str, fields: Fields, place: int) -> Iterator[str]:
    ceiling = plan.authoring
    if id in plan.entries:
        yield IN_THE_PLAN
    if not ceiling.enabled:
        yield "the plan lets no model make agents"
    taken = id in (MAIN, *built_in("defaults").data["entries"]) or id in plan.session.presets
    if taken or id.endswith("_session") or f"{id}_session" in plan.entries:
        yield "that id is reserved"
    for mode in ("one-shot", "continuable"):
        tool = delegation_tool(id, mode)
        if tool in plan.powers:
            yield f"the host has a tool named `{tool}`"
        closers = Gates(plan.deny).closing(MAIN, {tool}, "deny", "select").get(tool, ())
        for name in closers if mode in fields["modes"] else ():
            if name != "agents" or plan.deny[name].action == "deny":
                yield f"the gate `{name}` closes `{tool}`"
    for capability in fields["capabilities"]:
        if capability not in ceiling.capabilities:
            yield f"`{capability}` is not in `authoring.capabilities`"
    for key, most in sorted(ceiling.max_lengths.items()):
        if len(fields.get(key, "")) > most:
            yield f"`{key}` is longer than {most} characters"
    if place >= ceiling.max_entries:
        yield f"it is past the quota, `authoring.maxEntries`: {ceiling.max_entries}"
