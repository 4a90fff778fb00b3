"""From a policy file to its plan: read, layer, resolve roles, assemble, check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal, has_errors, in_reading_order
from obagent.passes.assemble import assemble
from obagent.passes.children import Roles
from obagent.passes.grants import Grants
from obagent.pipeline.loader import Loader
from obagent.pipeline.options import Options
from obagent.plan.model import Baseline, Plan
from obagent.policy.inventory import host_table, vocabulary
from obagent.policy.layers import Layer, over_defaults, targets_of
from obagent.policy.model import Policy, typed_policy
from obagent.source.write import Vendoring


class Compilation(Struct, frozen=True):
    diagnostics: tuple[Diagnostic, ...]
    plan: Plan | None = None  # Only if no diagnostic is an error.
    # The trace, for saying why: every rule with its line, and what those leave to children.
    draft: Plan | None = None  # The plan, even if a check fails.
    policy: Policy | None = None
    grants: Grants | None = None
    inputs: frozenset[Path] = frozenset()
    vendoring: tuple[Vendoring, ...] = ()  # What was fetched; none of it is on disk yet.
    baseline_names: frozenset[str] = frozenset()  # For `obagent update`.


def compile_policy(path: Path, options: Options | None = None) -> Compilation:
    """Write nothing. A wrong policy is a result; only `BrokenEnvironment` is raised."""
    loader = Loader(path, options or Options())
    try:
        return _compile(loader, path)
    except BrokenEnvironment:
        raise
    except Refusal as refusal:
        return Compilation(in_reading_order([*loader.diagnostics, *refusal.diagnostics]))


def _compile(loader: Loader, path: Path) -> Compilation:
    layer = loader.load()
    diagnostics, vendoring = loader.diagnostics, loader.vendoring
    policy = typed_policy(over_defaults(layer), loader.damaged)
    imposed = _imposed(loader)
    bounds = [*layer.baselines, *((*imposed.baselines, imposed) if imposed else ())]
    roles: Roles = {}
    if any(entry.role for entry in policy.entries.values()) and _hubs_allowed(policy, bounds):
        from obagent.roles.resolution import resolve_roles

        options = loader.options
        roles, refused, fetched = resolve_roles(
            policy, path, options.reader, fetch=options.fetch, update=options.update
        )
        diagnostics += refused
        vendoring += fetched
    baselines = {baseline.name: Baseline(baseline.commit) for baseline in layer.baselines}
    plan, grants, found = assemble(policy, vocabulary(), layer.inventory, roles, baselines)
    plan = replace(
        plan,
        targets=targets_of(layer),
        sources=loader.sources(policy),
        baseline_bounds=_bounds_from_git(layer.baselines),
    )
    diagnostics += found
    if bounds:
        from obagent.passes.baselines import check_baseline, check_imposed

        for baseline in layer.baselines:
            diagnostics += check_baseline(policy, plan, grants, baseline)
        diagnostics += check_imposed(policy, plan, grants, imposed) if imposed else ()
    sound = not has_errors(diagnostics)
    diagnostics += _review(policy, plan, grants, sound=sound)
    return Compilation(
        diagnostics=in_reading_order(_for_this_policy(diagnostics, bounds)),
        plan=None if has_errors(diagnostics) else plan,
        draft=plan if sound else None,
        policy=policy,
        grants=grants,
        inputs=frozenset(loader.files),
        vendoring=(*vendoring,),
        baseline_names=frozenset().union(*(b.origin.names for b in loader.git_baselines.values())),
    )


def _for_this_policy(diagnostics: list[Diagnostic], baselines: list[Layer]) -> list[Diagnostic]:
    """Only its owner can act on a warning about a baseline's line. A policy chooses its hosts."""
    theirs = {baseline.stated.source.name for baseline in baselines}
    return [
        found
        for found in diagnostics
        if found.severity == "error"
        or found.code == "tighter-on-host"
        or not (found.at and found.at.file in theirs)
    ]


def _bounds_from_git(baselines: Sequence[Layer]) -> dict[str, dict[str, Any]]:
    """A pull request shows no more of another repository than its commit, so say what it binds."""
    if not (pinned := [baseline for baseline in baselines if baseline.commit]):
        return {}
    from obagent.passes.baselines.bounds import bounds_of

    return {baseline.name: bounds_of(baseline) for baseline in pinned}


def _imposed(loader: Loader) -> Layer | None:
    """Load `--baseline` apart from the policy, so that the plan does not depend on it."""
    if loader.options.baseline is None:
        return None
    other = Loader(loader.options.baseline, Options())
    try:
        return other.load()
    finally:
        loader.diagnostics += other.diagnostics
        loader.files |= other.files


def _hubs_allowed(policy: Policy, bounds: list[Layer]) -> bool:
    if not bounds:
        return True
    from obagent.passes.baselines import check_hubs

    return not any(check_hubs(policy, baseline) for baseline in bounds)


def _review(policy: Policy, plan: Plan, grants: Grants, *, sound: bool) -> list[Diagnostic]:
    """Judge what agents can reach. Only a sound plan says that truly."""
    if not policy.checks and policy.is_built_in("gates") and plan.targets == (vocabulary().name,):
        return []
    from obagent.passes.review import review  # The matchers are slow to import.

    return review(policy, plan, grants.toolbox, [*map(host_table, plan.targets)], sound=sound)
