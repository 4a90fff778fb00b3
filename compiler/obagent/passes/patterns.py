"""Finds the patterns that are wrong, ambiguous or can never matter."""

from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic, Position, refusal
from obagent.judge.paths import PathSet
from obagent.judge.patterns import closes_nothing, mistake, opens_nothing
from obagent.passes.toolbox import items_at
from obagent.plan.model import VERBS, Verb
from obagent.plan.names import POWER_OF
from obagent.policy.model import Gate, Policy
from obagent.source.node import KeyPath, Node

MAX_PATTERNS = 20_000  # In all the gates together, and in each list of an entry.


def check_gates(policy: Policy, names: list[str]) -> Iterator[Diagnostic]:
    count = 0
    for name in names:
        gate = policy.gates[name]
        count += sum(len(getattr(gate, key)) for key in (*VERBS, "except_"))
        _check_count(policy, ("gates", name), count)
    for name in names:
        gate, path = policy.gates[name], ("gates", name)
        yield from [*_wrong_gate(policy, path, gate)] or _idle_exceptions(policy, path, gate)


def check_only(policy: Policy, id: str, powers: Set[str]) -> Iterator[Diagnostic]:
    for verb in VERBS:
        items = items_at(policy, path := ("entries", id, "only", verb))
        _check_count(policy, path, len(items))
        yield from (wrong := [*wrong_patterns(verb, items, opening=True)])
        if verb == "write" and not wrong:
            yield from _unreadable(policy, id, items)
        if items and POWER_OF[verb] not in powers:
            message = f"`{id}` can't {verb} at all, so `only.{verb}` does nothing"
            help = f"`only` grants nothing: give the entry `{POWER_OF[verb]}`, or remove this"
            yield _idle(message, policy.key_at(*path), help)


def _unreadable(policy: Policy, id: str, written: list[Node]) -> Iterator[Diagnostic]:
    only = policy.entries[id].only
    if not only or only.read is None or any(mistake("read", p, opening=True) for p in only.read):
        return
    readable = PathSet.opening(only.read)
    for item in written:
        if (PathSet.opening([item.data]) & readable).is_empty():
            message = f"`{id}` can't read `{item.data}`, so it can't write there either"
            yield _idle(message, item.at, "list it under `only.read` too")


def wrong_patterns(verb: Verb, items: list[Node], *, opening: bool) -> Iterator[Diagnostic]:
    for item in items:
        if found := mistake(verb, item.data, opening=opening):
            yield Diagnostic(code="invalid-pattern", message=found[0], at=item.at, help=found[1])


def _check_count(policy: Policy, path: KeyPath, count: int) -> None:
    if count > MAX_PATTERNS:
        message = f"the policy passes {MAX_PATTERNS:,} patterns here"
        help = "use a wildcard or a folder in place of many names"
        raise refusal("limit-exceeded", message, policy.key_at(*path), help)


def _wrong_gate(policy: Policy, path: KeyPath, gate: Gate) -> Iterator[Diagnostic]:
    verb = gate.verbs[0]
    keys = (key for key in ("tools", "capabilities", *VERBS) if getattr(gate, key))
    if other := next((k for k in keys if k != verb and {k, verb} != {"read", "write"}), None):
        yield Diagnostic(
            code="conflicting-keys",
            message=f"`{path[1]}` has both `{verb}` and `{other}`",
            at=policy.key_at(*path, verb if policy.is_built_in(*path, other) else other),
            help="a gate is about one kind of thing: tools, files, commands or sites. Make it two",
        )
        return
    if gate.action == "select":
        message = f"no selection opens a gate on `{verb}`"
        yield policy.error("invalid-value", (*path, "action"), message, "use `deny` or `ask`")
    for each in gate.verbs:
        yield from wrong_patterns(each, items_at(policy, (*path, each)), opening=False)
    yield from wrong_patterns(verb, items_at(policy, (*path, "except")), opening=True)


def _idle_exceptions(policy: Policy, path: KeyPath, gate: Gate) -> Iterator[Diagnostic]:
    closed = [pattern for verb in gate.verbs for pattern in getattr(gate, verb)]
    if gate.except_ and closes_nothing(gate.verbs[0], closed, gate.except_):
        message = f"`{path[1]}` closes nothing: its exceptions open all of it"
        yield _idle(message, policy.key_at(*path, "except"), "except less, or remove the gate")
    for item in items_at(policy, (*path, "except")):
        if not item.source.built_in and opens_nothing(gate.verbs[0], item.data, closed):
            message = f"`{item.data}` is no exception: `{path[1]}` closes none of it"
            help = "remove it, or spell it so that it lies within what the gate closes"
            yield _idle(message, item.at, help)


def _idle(message: str, at: Position, help: str) -> Diagnostic:
    return Diagnostic(code="idle-pattern", severity="warning", message=message, at=at, help=help)
