"""One session: as the plan has it, or as one host runs it and in that host's names for tools."""

from functools import cached_property
from typing import TYPE_CHECKING

from obagent.diagnostics import refusal
from obagent.judge.decision import Verdict
from obagent.judge.holder import Holder
from obagent.judge.reach import Reach
from obagent.judge.view import SessionView
from obagent.plan.host import Host
from obagent.plan.names import MAIN, label
from obagent.plan.record import Names, names

if TYPE_CHECKING:
    from obagent.guard.offer import Offer


class Sight:
    def __init__(self, view: SessionView, host: Host | None = None) -> None:
        self.host, self.view = host, view
        self.unavailable: dict[str, str] = {}  # The entries that the host can't run, with why.
        self._offer: Offer | None = None
        self._holders: dict[object, Holder] = {}
        self._verdicts: dict[object, dict[str, Verdict]] = {}
        if host:
            from obagent.guard import offer
            from obagent.judge.hosted import on_host

            hosted = on_host(view.plan, host)
            kept = [id for id in view.selected if id in hosted.plan.entries]
            self.view = hosted.plan.view(kept, enabled=view.enabled)
            self.unavailable = hosted.unavailable
            if host.aliases:
                active = None if view.plan.session.locked else view.selected * view.enabled
                self._offer = offer.Offer(view.plan, host, active)
        self.plan = self.view.plan
        self.reach = Reach(self.plan)

    def label(self, agent: str) -> str:
        return label(agent, [self.host.name] if self.host else self.plan.targets)

    @cached_property
    def known_tools(self) -> frozenset[str]:
        if self.host is None or not self.host.aliases:
            return self.view.known_tools
        aliases = self.host.aliases
        return self.view.host_tools.difference(*aliases.values()).union(aliases)

    def stands_for(self, tool: str) -> Names:
        """Return the plan's names for one of the host's tools."""
        return self.host.aliases.get(tool, (tool,)) if self.host else (tool,)

    def verdicts(self, agent: str) -> dict[str, Verdict]:
        """Return the known tools that an agent is offered, by the host's names."""
        key = self._kind(agent)
        if key not in self._verdicts:
            if self._offer:
                every = {t: self._offer.decide(agent, t).verdict for t in self.known_tools}
            elif agent == MAIN:
                every = self.view.verdicts(self.known_tools)
            else:
                every = dict.fromkeys(self.reach.children[agent], "allow")
            self._verdicts[key] = {t: every[t] for t in sorted(every) if every[t] != "deny"}
        return self._verdicts[key]

    def holder(self, agent: str) -> Holder:
        """Agents with the same tools and rules share one."""
        key = self._kind(agent)
        if key not in self._holders:
            tools = frozenset().union(*map(self.stands_for, self.verdicts(agent)))
            self._holders[key] = self.reach.with_tools(agent, tools)
        return self._holders[key]

    def _kind(self, agent: str) -> object:
        return agent if agent == MAIN else self.reach.holder(agent)

    def powers(self, agent: str, tool: str) -> frozenset[str]:
        """Return what the agent's rules leave of the powers of one of the host's tools."""
        return frozenset().union(*map(self.holder(agent).powers, self.stands_for(tool)))

    def offer(self, id: str) -> tuple[Names, str]:
        """Return the tools and the prompt of `main` or of an entry's child, or refuse."""
        if self.host and id in self.unavailable:
            message = f"`{id}` is unavailable on {self.host.title}: {self.unavailable[id]}"
            raise refusal("unknown-entry", message, None, "leave out `--host` to see it as written")
        written = self.view.offer(id)
        return (names(self.verdicts(id)), self._offer.prompt(id, {})) if self._offer else written
