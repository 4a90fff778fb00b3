"""Starts every agent of a plan in a host, and holds what it sees against the plan."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from obagent.hosts.trial import Job, Visit
from obagent.hosts.verify import offered
from obagent.hosts.verify.agents import Case, cases
from obagent.hosts.verify.expectations import Finding
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.record import Names


class Verification(Struct, frozen=True):
    """One plan in one set-up of a host."""

    preset: str | None
    findings: list[Finding]


def verify(
    host: Host, plans: Sequence[tuple[Plan, Path]], run: Callable[[Job], list[Visit]]
) -> list[Verification]:
    """Try each plan in a folder that it governs, all in one run."""
    sessions = []
    for plan, folder in plans:
        tried: set[Names] = set()
        sessions += [case.session(folder, tried) for case in cases(host, plan)]
    models = (e.child.model for plan, _ in plans for e in plan.entries.values() if e.child)
    efforts = {model.reasoning_effort for model in models if model and model.reasoning_effort}
    visits = iter(run(Job(sessions, efforts=sorted(efforts))))
    verifications = []
    for plan, _ in plans:
        own = [(case, next(visits)) for case in cases(host, plan)]
        judge = offered.findings if host.aliases else Case.findings
        findings = [found for case, visit in own for found in judge(case, visit)]
        verifications.append(Verification(own[0][1].preset, findings))
    return verifications
