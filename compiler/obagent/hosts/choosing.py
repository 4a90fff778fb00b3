"""Which hosts a command acts on."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import click

from obagent.diagnostics import Refusal, refusal
from obagent.diagnostics.wording import listed
from obagent.hosts.adapter import Adapter, adapters, is_here
from obagent.hosts.install import has_traces
from obagent.plan.model import Plan


class Hosts:
    """Those that the command line names, by `--host` or by an option of their own."""

    def __init__(self, names: Collection[str] = (), options: Mapping[str, Any] = {}) -> None:
        self.all: dict[str, Adapter] = {}
        self.named: list[Adapter] = []
        for name, adapter in adapters().items():
            given = {o: options[o.name] for o in adapter.options if o.name and options.get(o.name)}
            if given and names and name not in names:
                raise click.UsageError(f"{next(iter(given)).opts[0]} needs `--host {name}`")
            self.all[name] = adapter(**{str(option.name): value for option, value in given.items()})
            if given or name in names:
                self.named.append(self.all[name])

    def for_plan(self, plan: Plan) -> list[Adapter]:
        """By default, its targets that this machine has or, where it has none yet, all of them."""
        for name in [host.table.name for host in self.named] or plan.targets:
            if name not in self.all:
                message = f"this obagent can't install a plan in `{name}`"
                raise refusal("unknown-host", message, None, f"it knows {listed(self.all)}")
            if name not in plan.targets:
                message = f"this plan is for {listed(plan.targets)}, and was not held to `{name}`"
                help = f"add `{name}` under `host.targets` in the policy"
                raise refusal("unknown-host", message, None, help)
        return self.named or _here_if_any([self.all[name] for name in plan.targets])

    def with_traces(self) -> list[Adapter]:
        return [host for host in self.named or self.all.values() if has_traces(host)]

    def to_inspect(self) -> list[Adapter]:
        """By default, those with an install, and the targets of their plans that are here."""
        if self.named or not (installed := self.with_traces()):
            return self.at_hand()
        targets = {name for host in installed for name in _targets_in(host)}
        hosts = self.all.items()
        return [h for name, h in hosts if h in installed or (name in targets and is_here(h))]

    def runnable(self, hosts: Sequence[Adapter]) -> Sequence[Adapter]:
        """Unless they were named, leave out those with no program, if that leaves any."""
        return self.named or [host for host in hosts if host.find_program()] or hosts

    def at_hand(self) -> list[Adapter]:
        return self.named or _here_if_any([*self.all.values()])


def _here_if_any(hosts: Sequence[Adapter]) -> list[Adapter]:
    return [*filter(is_here, hosts)] or [*hosts]


def _targets_in(host: Adapter) -> set[str]:
    try:
        index = host.state.read_index()
    except Refusal:
        return set()
    copies = [copy for copy in index.copies.values() if copy.source] if index else []
    return {name for plan in map(host.state.readable_plan, copies) if plan for name in plan.targets}
