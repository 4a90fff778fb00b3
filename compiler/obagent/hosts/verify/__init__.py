"""Starts every agent of a plan in a host, tries its rules, and holds what it sees against it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import msgspec
from msgspec import Struct

from obagent.guard.guard import Guard
from obagent.guard.installed import Copy, Setting
from obagent.guard.ticket import VARIABLE, Ticket, ticket_file
from obagent.hosts.adapter import Adapter
from obagent.hosts.runtime import installed_table
from obagent.hosts.trial import Job, Session, Visit
from obagent.hosts.verify import offered
from obagent.hosts.verify.agents import Case, cases
from obagent.hosts.verify.expectations import Finding
from obagent.hosts.verify.pairs import RuleFinding
from obagent.hosts.verify.rules import RuleTrial
from obagent.hosts.verify.stand_in import StandIn
from obagent.judge.hosted import on_host
from obagent.plan.model import Plan
from obagent.plan.record import Names
from obagent.source.write import write_atomically


class Target(Struct, frozen=True):
    plan: Plan
    copy: Copy
    folder: Path  # One that it governs.


class Verification(Struct, frozen=True):
    """One plan in one set-up of a host."""

    preset: str | None
    agents: list[Finding]
    rules: list[RuleFinding]

    @property
    def ok(self) -> bool:
        return not any(found.differences for part in (self.agents, self.rules) for found in part)


def verify(
    host: Adapter, targets: Sequence[Target], run: Callable[[Job], list[Visit]]
) -> list[Verification]:
    """Try all the plans in one run."""
    table = installed_table(host.table.name)
    guard = Guard(table, str(host.state.folder), str(host.user_folder))
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="obagent-"))).resolve()
        trials = [
            _rule_trial(guard, target, StandIn(host.table, scratch / f"project-{n}", cleanup))
            for n, target in enumerate(targets)
        ]
        pairs = [*zip(targets, trials, strict=True)]
        sessions = [s for target, trial in pairs for s in _sessions(host, target, trial)]
        name = cleanup.enter_context(_ticket(guard, trials))
        visits = iter(run(Job(sessions, efforts=_efforts(targets), environment={VARIABLE: name})))
        return [_verification(host, target, trial, visits) for target, trial in pairs]


def _rule_trial(guard: Guard, target: Target, stand_in: StandIn) -> RuleTrial:
    setting = Setting(str(stand_in.folder), str(stand_in.folder), target.copy)
    return RuleTrial(on_host(target.plan, guard.host).plan, guard, setting, stand_in)


def _sessions(host: Adapter, target: Target, trial: RuleTrial) -> Iterator[Session]:
    tried: set[Names] = set()
    yield from (case.session(target.folder, tried) for case in cases(host.table, target.plan))
    yield from trial.sessions()


def _verification(
    host: Adapter, target: Target, trial: RuleTrial, visits: Iterator[Visit]
) -> Verification:
    own = [(case, next(visits)) for case in cases(host.table, target.plan)]
    findings = offered.findings if host.table.aliases else Case.findings
    rules = [found for _ in trial.sessions() for found in trial.findings(next(visits))]
    return Verification(
        own[0][1].preset,
        [found for case, visit in own for found in findings(case, visit)],
        sorted([*rules, *trial.untried(rules)], key=lambda found: found.rule),
    )


def _efforts(targets: Sequence[Target]) -> list[str]:
    children = (e.child for target in targets for e in target.plan.entries.values() if e.child)
    models = (model for child in children for model in (child.model, *child.fallbacks) if model)
    return sorted({model.reasoning_effort for model in models if model.reasoning_effort})


@contextmanager
def _ticket(guard: Guard, trials: Sequence[RuleTrial]) -> Iterator[str]:
    ticket = Ticket(
        {trial.setting.workspace: trial.setting.copy for trial in trials},
        frozenset().union(*(trial.stand_in.shell_lines for trial in trials)),
    )
    file = Path(ticket_file(guard.home, name := uuid4().hex))
    try:
        write_atomically(file, msgspec.json.encode(ticket))
        yield name
    finally:
        file.unlink(missing_ok=True)
