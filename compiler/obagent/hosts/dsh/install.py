"""Putting plans into a DSH home and taking them out.

Each step leaves DSH as it was or with the change complete: files come before the index that
names them, and the patch rows come last and go first.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Refusal, has_errors
from obagent.diagnostics.wording import listed
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.conflicts import conflicts
from obagent.hosts.dsh.home import Home
from obagent.hosts.dsh.patch_file import PatchFile
from obagent.hosts.dsh.state import FORMAT, Copy, Damaged, Installed, State
from obagent.pipeline.plans import default_plan
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from obagent.source.reader import display_name
from obagent.source.write import write_atomically


class Replacement(Struct, frozen=True):
    """A folder is about to go from one plan to another."""

    old: Plan | None  # None if it can't be read any more.
    new: Plan

    @property
    def stranded(self) -> list[str]:
        """The entries whose children can't resume afterwards."""
        digests = {id: entry.digest for id, entry in self.new.entries.items()}
        return [
            id
            for id, entry in (self.old.entries.items() if self.old else ())
            if entry.child
            and "continuable" in entry.child.modes
            and digests.get(id) != entry.digest
        ]


Review = Callable[[Replacement], None]  # It raises to refuse.


class Outcome(Struct, frozen=True):
    changed: bool
    warnings: list[Diagnostic]


def install(
    home: Home, plan: Plan, source: Path, workspace: Path | None, review: Review
) -> Outcome:
    """Make `plan` the default one, or that of `workspace`, and repair the rest of the install."""
    state, data = home.state, encode_plan(plan)
    copy = Copy.of(data, source)
    with _locked(state):
        patch = PatchFile(home.patch)
        if has_errors(found := conflicts(home, patch)):
            raise Refusal(*found)
        faulty = patch.faults(state)
        patched = patch.holding(rows.with_obagent(patch.rows, state)) if faulty else None
        try:
            before = state.read_index()
        except Damaged:
            before = None
            review(Replacement(None, plan))
        old = before.governing(workspace) if before else None
        if old and old.source and old.sha256 != copy.sha256:
            review(Replacement(_readable(state, old), plan))
        intact = old and not state.plugin_differences() and _readable(state, old)

        state.copy_plugin()
        state.drop_stray_plugin_files()
        state.add_plan(data)
        after = before or Installed(FORMAT, copy, {})
        if workspace is None:
            after = replace(after, default=copy)
        else:
            after = replace(after, workspaces={**after.workspaces, str(workspace): copy})
            if before is None or before.default.source is None:
                after = replace(after, default=state.add_plan(encode_plan(default_plan())))
        state.write_index(after)
        if patched:
            write_atomically(home.patch, patched)
        state.drop_unused_plans(after)
    return Outcome(bool(faulty) or not intact or after != before, found)


def remove_workspace(home: Home, workspace: Path, review: Review) -> None:
    """Leave `workspace` to the plan of a folder around it, or to the default plan."""
    state = home.state
    home.installed()  # Before the lock makes any folder.
    with _locked(state):
        before = home.installed()
        others = dict(before.workspaces)
        if (old := others.pop(str(workspace), None)) is None:
            names = listed(display_name(Path(folder)) for folder in others)
            raise Refusal(
                Diagnostic(
                    code="not-installed",
                    message=f"`{display_name(workspace)}` has no plan of its own",
                    help=f"those that have one: {names}" if others else "no workspace has one",
                )
            )
        after = replace(before, workspaces=others)
        if (new := after.governing(workspace)).sha256 != old.sha256:
            review(Replacement(_readable(state, old), state.read_plan(new)))
        state.write_index(after)
        state.drop_unused_plans(after)


def has_traces(home: Home) -> bool:
    """Say whether any part of an install is there, even of a damaged or interrupted one."""
    state, found = home.state, PatchFile(home.patch).rows
    parts = (state.index, state.plugin, state.plans)
    return rows.without_obagent(found) != found or any(part.exists() for part in parts)


def uninstall(home: Home) -> None:
    """Take out the rows, the plugin and every plan. What the plugin has stored stays."""
    with _locked(home.state):
        patch = PatchFile(home.patch)
        if (others := rows.without_obagent(patch.rows)) != patch.rows:
            write_atomically(home.patch, patch.holding(others))
        home.state.remove()


def _readable(state: State, copy: Copy) -> Plan | None:
    try:
        return state.read_plan(copy)
    except Refusal:
        return None


@contextmanager
def _locked(state: State) -> Iterator[None]:
    state.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(state.folder / "install.lock"):
        yield
