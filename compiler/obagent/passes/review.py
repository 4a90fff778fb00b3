"""Holds a finished plan to its checks and its hosts."""

from obagent.diagnostics import Diagnostic
from obagent.judge.hosted import on_host
from obagent.judge.reach import Reach
from obagent.passes.checks import Checks
from obagent.passes.detours import ineffective_gates
from obagent.passes.targets import tighter_on
from obagent.passes.toolbox import Toolbox
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.policy.model import Policy


def review(
    policy: Policy, plan: Plan, toolbox: Toolbox, targets: list[Host], *, sound: bool
) -> list[Diagnostic]:
    checks, reach = Checks(policy, toolbox), Reach(plan)
    if (mistakes := [*checks.mistakes()]) or not sound:
        return mistakes
    lacking = [*checks.lacking(reach)]
    found = [*checks.reached(reach), *lacking, *ineffective_gates(policy, toolbox, reach)]
    if targets == [toolbox.host]:
        return found
    for host in targets:
        hosted = on_host(plan, host)
        found += tighter_on(policy, host, hosted)
        # A host only tightens, so a `cannot` that holds for the plan holds there.
        found += () if lacking else checks.lacking(Reach(hosted.plan), f" on {host.title}")
    return found
