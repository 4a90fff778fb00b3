"""The powers that the installed plans give, and that no logged call used."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from obagent.diagnostics import Refusal
from obagent.guard.installed import Copy
from obagent.hosts.adapter import Adapter
from obagent.judge.hosted import on_host
from obagent.judge.reach import Reach
from obagent.plan.names import GROUPS, MAIN
from obagent.review.audit.logs import is_folder_name
from obagent.review.audit.summary import Summary
from obagent.review.powers import all_powers, powers_of


class Unused(Struct):
    """Of one policy, on every host and in every project that it governs."""

    held: dict[str, dict[str, None]] = {}  # Each agent's powers, in the order of `show`.
    used: dict[str, set[str]] = {}  # Of the agents that called.

    def powers(self) -> dict[str, list[str]]:
        left = {
            agent: [power for power in self.held.get(agent, ()) if power not in used]
            for agent, used in sorted(self.used.items())
        }
        return {agent: powers for agent, powers in left.items() if powers}

    def idle(self) -> list[str]:
        return [agent for agent in self.held if agent not in self.used]


def unused_powers(
    hosts: Iterable[Adapter], summary: Summary, only: str | None
) -> dict[str | None, Unused]:
    """By the plan's source. A call counts as using every power of its tool, as a shell might."""
    found: dict[str | None, Unused] = {}
    for host in hosts:
        for copy, projects in _governed(host, summary).items():
            if not (whole := host.state.readable_plan(copy)):
                continue
            reach = Reach(on_host(whole, host.table).plan)
            unused = found.setdefault(copy.source, Unused())
            for agent, powers in _held(reach):
                if only in (None, agent):
                    unused.held.setdefault(agent, {}).update(dict.fromkeys(powers))
            for project in projects:
                for agent, tools in summary.used[host.table.name, project].items():
                    known = (name for t in tools for name in host.table.aliases.get(t, (t,)))
                    unused.used.setdefault(agent, set()).update(powers_of(whole, known))
    return found


def _governed(host: Adapter, summary: Summary) -> dict[Copy, list[str]]:
    """Group the logged projects by the plan that governs them today."""
    projects: dict[Copy, list[str]] = {}
    with suppress(Refusal):  # `host status` reports a damaged install.
        index = host.state.read_index()
        for name, project in summary.used:
            is_here = name == host.table.name and is_folder_name(project)
            if index and is_here and (setting := index.setting_of(project)):
                projects.setdefault(setting.copy, []).append(project)
    return projects


def _held(reach: Reach) -> Iterator[tuple[str, list[str]]]:
    order = all_powers(reach.plan)
    for agent in (MAIN, *reach.children):
        _, holder = reach.ways(agent)[0]
        powers = {power for tool in holder.tools for power in holder.powers(tool)}
        yield GROUPS.get(agent, agent), [power for power in order if power in powers]
