"""Holds a policy to a baseline: what the baseline states may only get tighter."""

from pathlib import PurePath

from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Related, in_reading_order
from obagent.passes.baselines import entries, unstated
from obagent.passes.baselines.held import Held
from obagent.passes.grants import Grants
from obagent.plan.model import Plan
from obagent.policy.layers import Layer
from obagent.policy.model import Policy


def check_hubs(policy: Policy, baseline: Layer) -> list[Diagnostic]:
    """The part that must hold before any hub is contacted."""
    held, stated = Held(policy, baseline), baseline.stated.find("hubs")
    return [*held.stated_keys(stated, ("hubs",)), *unstated.hubs(held)] if stated else []


def check_baseline(policy: Policy, plan: Plan, grants: Grants, baseline: Layer) -> list[Diagnostic]:
    held = Held(policy, baseline)
    return [
        *held.stated_keys(baseline.stated, ()),
        *unstated.built_in_gates(held),
        *entries.overrides_of_nothing(held),
        *unstated.checked_tools(held, plan),
        *entries.powers(held, grants),
        *unstated.bindings(held, grants.toolbox.host),
        *unstated.hubs(held),
        *unstated.fixed_prompts(held),
        *unstated.variables(held),
        *entries.select_gates(held, plan),
        *entries.shut_tools(held, plan),
    ]


def check_imposed(policy: Policy, plan: Plan, grants: Grants, imposed: Layer) -> list[Diagnostic]:
    """A policy that does not extend the baseline has one mistake, however many keys show it."""
    layers = (*imposed.baselines, imposed)
    found = in_reading_order(
        d for each in layers for d in check_baseline(policy, plan, grants, each)
    )
    file = imposed.stated.source.name
    extended = (PurePath(name.rpartition("#")[2]).name for name in plan.baselines)
    looser = [each for each in found if each.code == "exceeds-baseline"]
    if not looser or PurePath(file).name in extended:
        return [*found]
    help = f"extend the baseline: name {file}, or its repository, under `extends`"
    one = replace(looser[0], help=f"{help}. Or {looser[0].help}")
    if len(looser) > 1:
        one = Diagnostic(
            code="exceeds-baseline",
            message=f"this policy does not extend {file}, and is looser in {len(looser)} ways",
            at=policy.key_at("extends"),
            related=tuple(Related(each.message) for each in looser),
            help=help,
        )
    return [one, *(each for each in found if each not in looser)]
