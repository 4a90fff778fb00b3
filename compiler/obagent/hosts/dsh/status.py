"""Whether what is installed is whole, in force and up to date. This starts no DSH."""

from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal, Related
from obagent.diagnostics.wording import listed
from obagent.hosts.dsh.conflicts import conflicts
from obagent.hosts.dsh.home import Home
from obagent.hosts.dsh.patch_file import PatchFile
from obagent.hosts.dsh.state import Copy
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
    plans: list[PlanStatus]
    plugin: list[Diagnostic]
    patches: list[Diagnostic]

    @property
    def faults(self) -> list[Diagnostic]:
        """All but the sources that have moved on."""
        return [*self.plugin, *self.patches, *(found for p in self.plans for found in p.damage)]

    @property
    def staleness(self) -> list[Diagnostic]:
        return [found for plan in self.plans for found in plan.staleness]


def status(home: Home) -> Status:
    plans = [_plan_status(home, *item) for item in home.installed().copies.items()]
    patch = PatchFile(home.patch)
    return Status(plans, _plugin_faults(home), [*patch.faults(home.state), *conflicts(home, patch)])


def _plugin_faults(home: Home) -> list[Diagnostic]:
    if not (names := home.state.plugin_differences()):
        return []
    message = (
        f"the plugin's copy was altered, or is from another obagent: see {listed(names, most=4)}"
    )
    help = "run `obagent host install` again"
    return [Diagnostic(code="damaged-install", message=message, help=help)]


def _plan_status(home: Home, folder: Path | None, copy: Copy) -> PlanStatus:
    try:
        return PlanStatus(folder, copy, home.state.read_plan(copy), (), _staleness(folder, copy))
    except Refusal as refusal:
        return PlanStatus(folder, copy, None, refusal.diagnostics, ())


def _staleness(folder: Path | None, copy: Copy) -> tuple[Diagnostic, ...]:
    if copy.source is None:
        return ()
    name = display_name(Path(copy.source))
    scope = f" --workspace {display_name(folder)}" if folder else ""
    help = f"run `obagent host install {name}{scope}`"
    causes: tuple[Related, ...] = ()
    try:
        if Copy.of(encode_plan(plan_of(Path(copy.source)))).sha256 == copy.sha256:
            return ()
        message = f"`{name}` has changed since it was installed"
    except Refusal as refusal:
        message, help = f"`{name}` no longer gives a plan", f"restore or repair it, then {help}"
        causes = tuple(Related(found.message, found.at) for found in refusal.diagnostics[:3])
    return (Diagnostic(code="stale-install", message=message, related=causes, help=help),)
