"""What a reviewer needs to know of an import, in a few lines."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Related, in_reading_order
from obagent.diagnostics.wording import counted, listed
from obagent.edits.importers.draft import Agent, Draft
from obagent.plan.model import Plan

_MOST_ALIKE = 3


class Outcome(Struct, kw_only=True, rename="camel"):
    """Each list holds ids or names that are new to the policy."""

    changed: bool = False
    entries: list[str] = []
    gates: list[str] = []
    present: int = 0  # Entries that the policy had already.
    numbered: list[str] = []  # Their name was taken.
    with_shell: list[str] = []
    with_write_access: list[str] = []  # Through a tool or a shell.
    without_tools: list[str] = []
    rules_carried: int = 0
    rules_lost: int = 0
    rules_that_only_approve: int = 0
    notes: list[str] = []
    diff: str = ""

    def lines(self) -> Iterator[str]:
        if self.entries:
            counts = (
                f"{len(self.with_shell):,} with a shell, {len(self.with_write_access):,} with "
                f"write access, {len(self.without_tools):,} with no tools"
            )
            yield f"New agents: {counts}"
        if self.numbered:
            yield f"Numbered, as the name was taken: {listed(self.numbered, most=5)}"
        if total := self.rules_carried + self.rules_lost:
            yield f"Deny and ask rules: {self.rules_carried:,} of {total:,} carried over"
        yield from self.notes


def outcome_of(draft: Draft, added: Mapping[Agent, str], plan: Plan) -> Outcome:
    children = {id: child for id in added.values() if (child := plan.entries[id].child)}

    def having(*tools: str) -> list[str]:
        return [id for id, child in children.items() if any(t in child.tools for t in tools)]

    outcome = Outcome(
        entries=[*added.values()],
        with_shell=having("bash", "pwsh"),
        with_write_access=having("bash", "pwsh", "edit", "write"),
        without_tools=[id for id, child in children.items() if not child.tools],
        rules_carried=len({rule.at for rule in draft.rules} - draft.rules_lost),
        rules_lost=len(draft.rules_lost),
        rules_that_only_approve=draft.approving.total(),
        notes=[*dict.fromkeys(draft.notes)],
    )
    for host, count in (+draft.approving).items():
        outcome.notes.append(
            f"Left with {host.title}, as they only approve: {counted(count, 'rule')}"
        )
    requests = {id: agent.request for agent, id in added.items() if agent.request}
    if asked := [id for id, request in requests.items() if request.asked]:
        outcome.notes.append(
            f"Under their `permissionMode` a person was asked first, and a policy never asks for a "
            f"child; only the host's own prompts remain: {listed(asked, most=5)}"
        )
    if softened := [id for id, request in requests.items() if request.softened]:
        outcome.notes.append(
            "Claude Code takes a whole tool away for `disallowedTools: Tool(…)`, but these keep "
            f"it under a gate: {listed(softened, most=5)}"
        )
    return outcome


def grouped(losses: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Show a warning once for many files, and a few of those that differ only in names."""
    groups: dict[str, list[Diagnostic]] = {}
    kinds: dict[str, list[str]] = {}
    for loss in losses:
        key = loss.message
        if key not in groups:
            alike = kinds.setdefault(re.sub("`.*`", "", key), [])
            alike += [key] * (len(alike) < _MOST_ALIKE)
            key = alike[-1]
        groups.setdefault(key, []).append(loss)
    return [*in_reading_order(loss for group in groups.values() for loss in _folded(group))]


def _folded(group: list[Diagnostic]) -> list[Diagnostic]:
    files = {loss.at.file for loss in group if loss.at}
    # Each rule of a settings file that is lost needs a decision of its own.
    if len(files) < _MOST_ALIKE or any(file.endswith((".json", ".jsonc")) for file in files):
        return group
    others = counted(len(files) - 1, "other file")
    note = Related(f"and the like in {others}, which `--format json` lists")
    return [replace(group[0], related=(*group[0].related, note))]
