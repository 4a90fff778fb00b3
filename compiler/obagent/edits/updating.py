"""Moves the pins of a policy's roles and git baselines."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.edits.transaction import editing
from obagent.pipeline.plans import plan_path
from obagent.plan.codec import load_plan
from obagent.plan.model import Plan
from obagent.roles.selector import role_entries, update_names


class Update(Struct, frozen=True):
    before: Plan | None
    after: Plan
    warnings: tuple[Diagnostic, ...]
    written: bool  # Whether the plan's file changed.

    def moves(self) -> list[tuple[str, str | None, str]]:
        """Return each pin that moved: its name, where it was, and where it is."""
        old = _pins(self.before) if self.before else {}
        new = _pins(self.after)
        return [(name, old.get(name), new[name]) for name in new if old.get(name) != new[name]]


def update_pins(path: Path, names: Collection[str]) -> Update:
    """Move the named pins, or all. Write the plan; or, if there is an error, nothing."""
    with editing(path) as edit:
        # The plan on disk may be stale, and would show changes that the update did not make.
        before = edit.compile().plan
        with suppress(Refusal):
            before = before or load_plan(plan_path(path))
        result = edit.compile(fetch=True, update=frozenset(names))
        if result.plan is None or result.policy is None:
            raise Refusal(*result.diagnostics)
        entries = role_entries(result.policy).items()
        known = result.baseline_names.union(*(update_names(id, role) for id, role in entries))
        if unknown := [name for name in names if name not in known]:
            raise Refusal(*(_unknown(name, known) for name in unknown))
        written = bool(edit.write(result, plan=True))
        return Update(before, result.plan, result.diagnostics, written)


def _pins(plan: Plan) -> dict[str, str]:
    roles = {
        id: f"{role.hub}/{role.name}@{role.version} ({role.bundle_digest[:12]})"
        for id, entry in sorted(plan.entries.items())
        if (role := entry.role)
    }
    return roles | {name: each.commit[:12] for name, each in plan.baselines.items() if each.commit}


def _unknown(name: str, known: Collection[str]) -> Diagnostic:
    choice = f"use {listed(sorted(known), 'or')}" if known else "this policy has none"
    message = f"no role or git baseline is named `{name}`"
    return Diagnostic(code="unknown-pin", message=message, help=did_you_mean(name, known, choice))
