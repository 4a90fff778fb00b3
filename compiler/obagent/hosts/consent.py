"""What a person is shown, and may have to accept, before a folder changes its plan."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from obagent.guard.installed import Installed
from obagent.hosts.state import State
from obagent.plan.model import Plan


class Replacement(Struct, frozen=True):
    """A folder is about to go from one plan to another."""

    old: Plan | None  # None if it can't be read any more.
    new: Plan | None  # None if the folder is left with no plan.
    new_root: str | None = (
        None  # Where patterns will start, if that moves and the old plan has any.
    )

    @property
    def stranded(self) -> list[str]:
        """The entries whose children can't resume afterwards."""
        digests = {id: entry.digest for id, entry in self.new.entries.items()} if self.new else {}
        return [
            id
            for id, entry in (self.old.entries.items() if self.old else ())
            if entry.child
            and "continuable" in entry.child.modes
            and digests.get(id) != entry.digest
        ]


Review = Callable[[Sequence[Replacement]], None]  # It raises to refuse.


def replacement_of(
    state: State, before: Installed, after: Installed, folder: Path | None, new: Plan | None
) -> Replacement | None:
    was, will_be = before.governing(folder), after.governing(folder)
    old = state.readable_plan(was) if was else None
    settings = [index.setting_of(folder) for index in (before, after)] if folder else []
    roots = [setting.root for setting in settings if setting]
    if old and len({*roots}) > 1 and _has_file_rules(old):
        return Replacement(old, new, roots[1])
    return None if was and will_be and was.sha256 == will_be.sha256 else Replacement(old, new)


def _has_file_rules(plan: Plan) -> bool:
    onlies = (entry.child.only for entry in plan.entries.values() if entry.child)
    return any(each and (each.read or each.write) for each in (*plan.rules.values(), *onlies))
