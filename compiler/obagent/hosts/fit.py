"""What a user should know about a plan on this host and this machine."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic
from obagent.hosts.adapter import Adapter
from obagent.judge.hosted import on_host
from obagent.plan.model import Plan


def warnings_for(host: Adapter, plan: Plan) -> Iterator[Diagnostic]:
    if "dock" not in host.table.features and not on_host(plan, host.table).plan.view().active:
        yield Diagnostic(
            severity="warning",
            code="no-active-entry",
            message=f"no entry is active, and {host.table.title} has no dock to select one",
            help="set `session.enabled` and an entry's `selected` in the policy, "
            "or start the host with `OBAGENT_SELECT=ID`",
        )
