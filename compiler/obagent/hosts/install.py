"""Putting plans into hosts and taking them out.

Each step leaves a host as it was or with the change complete: files come before the index that
names them, and the host's own files come last and go first.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, refusal
from obagent.diagnostics.wording import listed
from obagent.guard.installed import FORMAT, Copy, Installed
from obagent.hosts.adapter import Adapter, Wiring, is_wired
from obagent.hosts.consent import Replacement, Review, replacement_of
from obagent.hosts.fit import idleness, lost_shells
from obagent.hosts.state import Damaged
from obagent.hosts.status import installed_in
from obagent.pipeline.plans import default_plan
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from obagent.source.reader import display_name
from obagent.source.write import write_atomically


class Outcome(Struct, frozen=True):
    changed: bool
    warnings: Sequence[Diagnostic]


class _Change(Struct, frozen=True):
    """All that one host is to get. Nothing is written until every host's change is accepted."""

    host: Adapter
    index: Installed
    new_plans: list[bytes]
    wiring: Wiring
    replacement: Replacement | None
    outcome: Outcome


def install(
    hosts: Sequence[Adapter],
    plan: Plan,
    source: Path,
    workspace: Path | None,
    review: Review,
    audit: bool | None = None,
) -> list[Outcome]:
    """Make `plan` the default one, or that of `workspace`, and repair the rest of each install."""
    data = encode_plan(plan)
    with _locked(hosts):
        changes = [_adding(host, plan, data, source, workspace, audit) for host in hosts]
        _apply(changes, review)
    return [change.outcome for change in changes]


def remove_workspace(hosts: Sequence[Adapter], workspace: Path, review: Review) -> None:
    """Leave `workspace` to the plan of a folder around it, or to the default plan."""
    for host in hosts:
        installed_in(host)  # Before the lock makes any folder.
    with _locked(hosts):
        indexes = [(host, installed_in(host)) for host in hosts]
        if not (
            own := [each for each in indexes if _others(each[1], workspace) != each[1].workspaces]
        ):
            others = sorted({folder for _, index in indexes for folder in index.workspaces})
            names = listed(display_name(Path(folder)) for folder in others)
            message = f"`{display_name(workspace)}` has no plan of its own"
            help = f"those that have one: {names}" if others else "no workspace has one"
            raise refusal("not-installed", message, None, help)
        _apply([_removing(*each, workspace) for each in own], review)


def has_traces(host: Adapter) -> bool:
    """Say whether any part of an install is there, even of a damaged or interrupted one."""
    state = host.state
    return any(part.exists() for part in (state.index, state.plugin, state.plans)) or is_wired(host)


def uninstall(host: Adapter) -> None:
    """Take out the wiring, the plugin and every plan. What was stored beside the host stays."""
    with _locked([host]):
        _wire(host.wiring(None))
        host.state.remove()


def _adding(
    host: Adapter, plan: Plan, data: bytes, source: Path, workspace: Path | None, audit: bool | None
) -> _Change:
    state, copy, replacement = host.state, Copy.of(data, source), None
    try:
        before = state.read_index()
    except Damaged:
        before, replacement = None, Replacement(None, plan)
    old = before.governing(workspace) if before else None

    after, new = before or Installed(FORMAT, None, {}), {workspace: (plan, data)}
    after = after if audit is None else replace(after, audit=audit)
    if workspace is None:
        after = replace(after, default=copy)
    else:
        after = replace(after, workspaces={**_others(after, workspace), str(workspace): copy})
        if "governs-everywhere" in host.table.features and not (
            after.default and after.default.source
        ):
            new[None] = (built_in := default_plan(), encode_plan(built_in))
            after = replace(after, default=Copy.of(new[None][1]))
    if before and old and old.source:
        replacement = replacement_of(host.state, before, after, workspace, plan)
    if before is None and (state.unused_plans(after) or is_wired(host)):
        replacement = Replacement(None, plan)  # The index is lost, and other plans may go with it.
    wiring = _wiring(host, after, {folder: each[0] for folder, each in new.items()})
    intact = old and not state.code_differences() and state.readable_plan(old)
    warnings = [*wiring.warnings, *idleness(host.table, plan)]
    warnings += lost_shells(host.table, plan, after, workspace)
    outcome = Outcome(wiring.is_pending() or not intact or after != before, warnings)
    return _Change(host, after, [each[1] for each in new.values()], wiring, replacement, outcome)


def _removing(host: Adapter, before: Installed, workspace: Path) -> _Change:
    after = replace(before, workspaces=_others(before, workspace))
    new = after.governing(workspace)
    takes_over = host.state.read_plan(new) if new else None
    replacement = replacement_of(host.state, before, after, workspace, takes_over)
    return _Change(host, after, [], _wiring(host, after, {}), replacement, Outcome(True, ()))


def _others(index: Installed, workspace: Path) -> dict[str, Copy]:
    """Leave out the workspace's plan, also under a name that the folder had before it moved."""
    own = index.workspaces.items()
    return {name: copy for name, copy in own if not _is_same(Path(name), workspace)}


def _is_same(one: Path, other: Path) -> bool:
    return one == other or (one.exists() and other.exists() and one.samefile(other))


def _wiring(host: Adapter, index: Installed, new: dict[Path | None, Plan]) -> Wiring:
    plans = {
        folder: plan
        for folder, copy in index.copies.items()
        if (plan := new.get(folder) or host.state.readable_plan(copy))
    }
    return host.wiring(plans)


def _apply(changes: Sequence[_Change], review: Review) -> None:
    replacements = [change.replacement for change in changes if change.replacement]
    review([each for n, each in enumerate(replacements) if each not in replacements[:n]])
    for change in changes:
        state = change.host.state
        state.copy_code()
        for data in change.new_plans:
            state.add_plan(data)
        state.write_index(change.index)
        _wire(change.wiring)
        state.drop_unused_plans(change.index)


def _wire(wiring: Wiring) -> None:
    for file, data in wiring.files.items():
        if data is None:
            file.unlink(missing_ok=True)
        else:
            write_atomically(file, data)
            if data.startswith(b"#!"):
                file.chmod(0o755)


@contextmanager
def _locked(hosts: Sequence[Adapter]) -> Iterator[None]:
    with ExitStack() as locks:
        for folder in sorted({host.state.folder for host in hosts}):
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(folder / "install.lock"))
        yield
