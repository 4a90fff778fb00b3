"""Whether what is installed is whole, in force and up to date. This starts no host."""

from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal, Related, refusal
from obagent.diagnostics.wording import listed
from obagent.guard.installed import Copy, Installed
from obagent.hosts.adapter import Adapter, is_wired
from obagent.hosts.fit import lost_shells
from obagent.pipeline.plans import plan_of
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from obagent.source.reader import display_name


class PlanStatus(Struct, frozen=True):
    folder: Path | None  # None for the default plan.
    copy: Copy
    plan: Plan | None  # None if the copy is damaged.
    damage: tuple[Diagnostic, ...]
    staleness: tuple[Diagnostic, ...]


class Status(Struct, frozen=True):
    index: Installed
    plans: list[PlanStatus]
    code: list[Diagnostic]  # What is wrong with obagent's copy of its own code.
    wiring: dict[str, list[Diagnostic]]
    shells: list[Diagnostic]

    @property
    def faults(self) -> list[Diagnostic]:
        """All but the sources that have moved on."""
        parts = [self.code, *self.wiring.values(), *(p.damage for p in self.plans), self.shells]
        return [found for part in parts for found in part]

    @property
    def staleness(self) -> list[Diagnostic]:
        return [found for plan in self.plans for found in plan.staleness]

    def governing(self, folder: Path) -> PlanStatus | None:
        scope = self.index.scope_of(folder)
        return next((plan for plan in self.plans if plan.folder == scope), None)


def installed_in(host: Adapter) -> Installed:
    if installed := host.state.read_index():
        return installed
    if is_wired(host):
        raise host.state.lost_index()
    message = f"no plan is installed in {host.table.title}, in `{display_name(host.folder)}`"
    raise refusal("not-installed", message, None, "run `obagent host install`")


def status(host: Adapter) -> Status:
    index = installed_in(host)
    plans = [_plan_status(host, *item) for item in index.copies.items()]
    whole = {each.folder: each.plan for each in plans if each.plan}
    shells = (d for at, plan in whole.items() for d in lost_shells(host.table, plan, index, at))
    return Status(index, plans, _code_faults(host), host.faults(whole), [*dict.fromkeys(shells)])


def _code_faults(host: Adapter) -> list[Diagnostic]:
    if not (names := host.state.code_differences()):
        return []
    message = f"obagent's code was altered, or is from another release: see {listed(names, most=4)}"
    help = "run `obagent host install` again"
    return [Diagnostic(code="damaged-install", message=message, help=help)]


def _plan_status(host: Adapter, folder: Path | None, copy: Copy) -> PlanStatus:
    try:
        return PlanStatus(
            folder, copy, host.state.read_plan(copy), (), _staleness(host, folder, copy)
        )
    except Refusal as refused:
        return PlanStatus(folder, copy, None, refused.diagnostics, ())


def _staleness(host: Adapter, folder: Path | None, copy: Copy) -> tuple[Diagnostic, ...]:
    if copy.source is None:
        return ()
    name = display_name(Path(copy.source))
    scope = f" --workspace {display_name(folder)}" if folder else ""
    if folder and not folder.is_dir():
        message = f"`{display_name(folder)}` is gone; if it was moved, it has lost its plan"
        help = f"install the plan for the new place, and run `obagent host uninstall{scope}`"
        return (Diagnostic(code="stale-install", message=message, help=help),)
    help = f"run `obagent host install {name}{scope}`"
    causes: tuple[Related, ...] = ()
    try:
        if Copy.of(encode_plan(plan := plan_of(Path(copy.source)))).sha256 == copy.sha256:
            return ()
        message = f"`{name}` has changed since it was installed"
        if host.table.name not in plan.targets:
            message = f"`{name}` is no longer for {host.table.title}"
            help = f"run `obagent host uninstall --host {host.table.name}{scope}`"
    except Refusal as refused:
        message, help = f"`{name}` no longer gives a plan", f"restore or repair it, then {help}"
        causes = tuple(Related(found.message, found.at) for found in refused.diagnostics[:3])
    return (Diagnostic(code="stale-install", message=message, related=causes, help=help),)
