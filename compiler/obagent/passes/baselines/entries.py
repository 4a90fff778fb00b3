"""What a baseline fixes about entries: their powers, and the tools that they open."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import listed
from obagent.judge.agents import binds
from obagent.passes.baselines.held import Held
from obagent.passes.grants import Grants
from obagent.passes.kinds import delegation_tools, kind_of, overrides_nothing
from obagent.plan.model import Plan
from obagent.plan.names import MAIN
from obagent.policy.builtin import built_in
from obagent.policy.layers import POWER_KEYS
from obagent.policy.model import Entry
from obagent.source.node import KeyPath


def overrides_of_nothing(held: Held) -> Iterator[Diagnostic]:
    """An imposed baseline is not merged, so nothing else would find a typo in its ids."""
    for id, entry in held.base.entries.items():
        if not kind_of(entry) and id not in held.policy.entries:
            yield overrides_nothing(held.base, id, held.policy.entries)


def powers(held: Held, grants: Grants) -> Iterator[Diagnostic]:
    """Compare `permission` and `capabilities` by the tools that they ask for."""
    for id, stated in held.layer.stated.data.get("entries", {}).items():
        entry, bound = held.policy.entries.get(id), held.base.entries[id]
        defined = id not in built_in("defaults").data["entries"] and kind_of(bound)
        if entry is None or entry.disabled or ("entries", id) in held.policy.damaged:
            continue
        if defined and kind_of(entry) != defined:
            yield held.error(("entries", id), f"`{id}` is of another kind", "give it another id")
        elif defined == "role":
            yield from held.compare(("entries", id, "approve"))
        elif defined == "subagent" or POWER_KEYS & stated.keys():
            yield from _power(held, id, entry, bound, grants)


def _power(held: Held, id: str, entry: Entry, bound: Entry, grants: Grants) -> Iterator[Diagnostic]:
    path = ("entries", id)
    rule = (*path, "permission" if bound.capabilities is None else "capabilities")
    if bound.capabilities is not None:
        allowed = grants.tools_of(bound.capabilities)
    elif bound.permission == "readonly":
        allowed = {*held.base.allowlists.read_only_tools}
    else:
        return
    if entry.capabilities is not None:
        for index, name in enumerate(entry.capabilities):
            if not grants.tools_of([name], entry.deny_tools) <= allowed:
                message = f"`{id}` asks for `{name}`, which the baseline does not give it"
                yield held.error((*path, "capabilities", index), message, "remove it", rule=rule)
    elif entry.permission == "full":
        message = f"`{id}` is `full`, but the baseline gives it less"
        yield held.error((*path, "permission"), message, "remove it", rule=rule)
    elif beyond := sorted(grants.readonly - allowed - {*entry.deny_tools}):
        message = (
            f"as `readonly`, `{id}` gets {listed(beyond)}, which the baseline does not give it"
        )
        advice = f"put {listed(beyond)} under its `denyTools`"
        cause = (
            ("allowlists", "readOnlyTools") if bound.capabilities is None else (*path, "permission")
        )
        yield held.error(cause, message, advice, rule=rule)


def select_gates(held: Held, plan: Plan) -> Iterator[Diagnostic]:
    """Only the baseline's own entries and the built-ins open the gates that it adds."""
    added = held.base.gates.keys() - built_in("defaults").data["gates"]
    gates = {name: plan.deny[name] for name in sorted(added & plan.deny.keys())}
    gates = {n: g for n, g in gates.items() if g.action == "select" and binds(g.applies_to, MAIN)}
    for id, entry in plan.entries.items() if gates else ():
        own = held.base.entries.get(id)
        vouched = {*(own.opens or ()), *delegation_tools(id, own).values()} if own else set()
        for name, gate in gates.items():
            for tool in gate.closes({*entry.opens} - vouched):
                yield held.error(
                    _opened_at(held, id, tool),
                    f"`{id}` opens `{tool}`, which only the baseline's own entries may open",
                    "select one of those instead",
                    rule=("gates", name),
                )


def shut_tools(held: Held, plan: Plan) -> Iterator[Diagnostic]:
    """What a baseline does to an entry, it does to that entry's tools: no other entry undoes it."""
    live = [entry for entry in held.base.entries.values() if not entry.disabled]
    openable = {tool for entry in live for tool in entry.opens or ()}
    ticked = {tool for entry in live if entry.selected for tool in entry.opens or ()}
    shut: dict[str, KeyPath] = {}
    unticked: dict[str, KeyPath] = {}
    for id, stated in held.layer.stated.data.get("entries", {}).items():
        entry, first = held.base.entries[id], built_in("defaults").data["entries"].get(id, {})
        rule: KeyPath = ("entries", id, "disabled" if entry.disabled else "opens")
        shut |= dict.fromkeys({*first.get("opens", ()), *(entry.opens or ())} - openable, rule)
        if stated.get("selected") is False:
            unticked |= dict.fromkeys({*(entry.opens or ())} - ticked, ("entries", id, "selected"))
    for id, opener in plan.entries.items() if shut or unticked else ():
        for tool in opener.opens:
            rule = shut.get(tool) or (unticked.get(tool, ()) if opener.selected else ())
            if rule and rule[1] != id:  # That entry itself is compared key by key.
                how = "keeps shut" if tool in shut else "leaves unselected"
                advice = "remove it" if tool in shut else f"leave `{id}` unselected"
                message = f"`{id}` opens `{tool}`, which the baseline {how}"
                yield held.error(_opened_at(held, id, tool), message, advice, rule=rule)


def _opened_at(held: Held, id: str, tool: str) -> KeyPath:
    opened = held.policy.entries[id].opens or ()
    return ("entries", id, "opens", opened.index(tool) if opened else 0)
