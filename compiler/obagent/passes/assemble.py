"""Chains the passes."""

from typing import TypeVar

from obagent.diagnostics import Diagnostic
from obagent.judge.gates import Gates
from obagent.passes.allowlists import check_allowlists
from obagent.passes.children import Roles
from obagent.passes.entries import Entries
from obagent.passes.gates import compile_gates
from obagent.passes.grants import Grants
from obagent.passes.kinds import check_shapes, tools_of_entries
from obagent.passes.prompts import Prompts
from obagent.passes.rules import compile_rules
from obagent.passes.settings import (
    compile_allowlists,
    compile_authoring,
    compile_check,
    compile_hubs,
    compile_session,
    own_prompts,
)
from obagent.passes.toolbox import bind
from obagent.plan.host import Host
from obagent.plan.model import FORMAT, Baseline, HostChildren, Plan, Segment
from obagent.plan.names import HOST_CHILDREN, covered
from obagent.plan.record import names
from obagent.policy.builtin import current_revision
from obagent.policy.inventory import Inventory, united
from obagent.policy.model import Policy

T = TypeVar("T")


def assemble(
    policy: Policy, host: Host, added: Inventory, roles: Roles, baselines: dict[str, Baseline]
) -> tuple[Plan, Grants, list[Diagnostic]]:
    """Return the plan, which is sound only if no diagnostic is an error."""
    diagnostics: list[Diagnostic] = []

    def take(result: tuple[T, list[Diagnostic]]) -> T:
        diagnostics.extend(result[1])
        return result[0]

    inventory = united([host, added])
    toolbox = take(bind(policy, host, inventory.tools))
    diagnostics += check_allowlists(policy, toolbox)
    diagnostics += check_shapes(policy)
    entry_tools = tools_of_entries(policy)
    gates = take(compile_gates(policy, toolbox, entry_tools))
    grants = Grants(policy, toolbox, Gates(gates))
    prompts = Prompts(policy, inventory)
    entries = take(Entries(policy, grants, prompts, roles, entry_tools).compile())
    for name, segment in policy.segments.items():
        if segment.text is None:
            diagnostics += policy.missing(("segments", name), "`text`", "write what it adds")
    plan = Plan(
        format=FORMAT,
        defaults_revision=current_revision(),
        session=take(compile_session(policy, grants, entries)),
        segments={
            name: Segment(
                applies_to=segment.applies_to, text=prompts.text("segments", name, "text")
            )
            for name, segment in policy.segments.items()
        },
        prompts=own_prompts(gates),
        deny=gates,
        rules=take(compile_rules(policy)),
        bindings={name: tools for name, tools in toolbox.bindings.items() if tools},
        powers={tool: names(powers) for tool, powers in toolbox.powers.items()},
        allowlists=compile_allowlists(policy, grants),
        entries=entries,
        host_children=HostChildren(
            started_by=names(covered(host.starts_children, inventory.tools)),
            tools=names(grants.of(HOST_CHILDREN).full),
        ),
        authoring=take(compile_authoring(policy, grants, entries)),
        hubs=take(compile_hubs(policy, toolbox)),
        checks={name: compile_check(check) for name, check in policy.checks.items()},
        baselines=baselines,
    )
    return plan, grants, diagnostics + prompts.diagnostics
