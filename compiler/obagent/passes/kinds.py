"""The three kinds of entry, and the keys that each takes."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Literal

from obagent.diagnostics import Diagnostic, Related
from obagent.diagnostics.wording import did_you_mean
from obagent.plan.model import Mode
from obagent.plan.names import CHILDREN, GROUPS, MAIN, covered, delegation_tool
from obagent.policy.model import Entry, Policy
from obagent.source.node import Node

Kind = Literal["subagent", "native", "role"]

_COMMON = {"when", "name", "description", "selected", "disabled", "fixed"}
_OF_A_CHILD = {"model", "denyTools", "limits", "only"}
_KEYS: dict[Kind, set[str]] = {
    "subagent": {
        "persona",
        "modes",
        "context",
        "permission",
        "capabilities",
        *_OF_A_CHILD,
        *_COMMON,
    },
    "native": {"opens", *_COMMON},
    "role": {"role", "digest", "approve", *_OF_A_CHILD, *_COMMON},
}
_MARKS: dict[str, Kind] = {"persona": "subagent", "opens": "native", "role": "role"}


def kind_of(entry: Entry) -> Kind | None:
    if entry.opens is not None:
        return "native"
    return "subagent" if entry.persona is not None else "role" if entry.role else None


def delegation_tools(id: str, entry: Entry) -> dict[Mode, str | None]:
    """Return each mode of an entry's child, with the tool that starts it, if any does."""
    kind = kind_of(entry)
    if kind == "role":
        return {"continuable": delegation_tool(id, "continuable") if entry.when else None}
    return {mode: delegation_tool(id, mode) for mode in entry.modes if kind != "native"}


def tools_of_entries(policy: Policy) -> set[str]:
    """Return every delegation tool that the policy names, those of disabled entries too."""
    each = (delegation_tools(id, entry).values() for id, entry in policy.entries.items())
    return {tool for tools in each for tool in tools if tool}


def agents_of(policy: Policy) -> list[str]:
    """Disabled agents count too, so that tightening a policy breaks nothing that names them."""
    return [MAIN, *(id for id, entry in policy.entries.items() if kind_of(entry) != "native")]


def unknown_agents(policy: Policy, items: list[Node], advice: str = "") -> Iterator[Diagnostic]:
    agents = {*agents_of(policy)} if items else set()
    known = agents | {CHILDREN, *GROUPS.values()}
    for item in items:
        if item.data not in known and not covered([item.data], agents):
            help = f"name `main`, `children`, a subagent or a role{advice}"
            message = f"`{item.data}` matches no agent"
            help = did_you_mean(item.data, known, help)
            yield Diagnostic(code="unknown-entry", message=message, at=item.at, help=help)


def check_shapes(policy: Policy) -> Iterator[Diagnostic]:
    nodes = policy.tree.fields["entries"].fields

    @cache
    def inherited() -> list[str]:
        marks = ((id, node.fields.get(mark)) for id, node in nodes.items() for mark in _MARKS)
        return [*{id: None for id, mark in marks if mark and mark.source is not policy.tree.source}]

    for id in nodes:
        yield from _check_shape(policy, id, nodes[id].fields, inherited)


def _check_shape(
    policy: Policy, id: str, fields: dict[str, Node], inherited: Callable[[], Collection[str]]
) -> Iterator[Diagnostic]:
    path = ("entries", id)
    if id == MAIN:
        message = f"`{MAIN}` is the session's own agent, so no entry can have that id"
        help = "give the entry another id; `segments` and `gates` are what bind the main agent"
        yield Diagnostic(code="name-collision", message=message, at=policy.key_at(*path), help=help)
        return
    mark = next((key for key in fields if key in _MARKS), None)
    if mark is None:
        if path not in policy.damaged:
            yield overrides_nothing(policy, id, inherited())
        return
    kind = _MARKS[mark]
    for key in fields.keys() - _KEYS[kind]:
        yield Diagnostic(
            code="misplaced-key",
            message=f"`{key}` does nothing in a {kind} entry",
            at=fields[key].key_at,
            related=(Related(f"`{mark}` makes `{id}` a {kind} entry", fields[mark].key_at),),
            help="remove it"
            + ("; a gate is what restricts host tools" if kind == "native" else ""),
        )
    if "when" not in fields and kind != "role":
        yield from policy.missing(path, "`when`", "say when the main agent should call it")


def overrides_nothing(policy: Policy, id: str, inherited: Collection[str]) -> Diagnostic:
    return Diagnostic(
        code="unknown-entry",
        message=f"there is no entry `{id}` to override",
        at=policy.key_at("entries", id),
        help=did_you_mean(
            id, inherited, "to make a new entry, give it `persona`, `opens` or `role`"
        ),
    )
