"""What a session gets on a host that has its own names for tools, and no dock."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property

from obagent.diagnostics import refusal
from obagent.diagnostics.wording import listed
from obagent.judge.agents import binds
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.hosted import on_host
from obagent.judge.rules import Rules
from obagent.plan.host import Host
from obagent.plan.model import Child, Plan
from obagent.plan.names import CONFINED_TOOLS, HOST_CHILDREN, MAIN, REPLY_TOOL, covered, matches
from obagent.plan.record import Names, Text

OWN_CHILDREN_TOOL = "subagent"  # The host's tool that stands for it starts the entries' too.
_SHELL_TOOLS = ("bash", "job_*")  # What a host's setting for the shell lets us confine.
_IMAGES = (".gif", ".jpeg", ".jpg", ".png", ".webp")


def selection(plan: Plan, environment: Mapping[str, str]) -> list[str] | None:
    """Read `OBAGENT_SELECT`. None leaves the plan's selection."""
    if environment.get("OBAGENT_AGENT", MAIN) != MAIN:
        message = "`OBAGENT_AGENT` works only in DSH"
        raise refusal("invalid-value", message, None, "unset it, and delegate to that entry")
    chosen = [*filter(None, map(str.strip, environment.get("OBAGENT_SELECT", "").split(",")))]
    if chosen and plan.session.locked:
        message = "`OBAGENT_SELECT` is set, but this plan is locked"
        raise refusal("session-locked", message, None, "unset it")
    if unknown := [n for n in chosen if n not in plan.entries and n not in plan.session.presets]:
        message = f"`OBAGENT_SELECT` names `{unknown[0]}`, which is no entry or preset of the plan"
        raise refusal("unknown-entry", message, None, "`obagent show` lists the entries")
    return chosen or None


class Offer:
    """An agent is `MAIN`, an entry's id or `HOST_CHILDREN`. Tools go by the host's names."""

    def __init__(self, plan: Plan, host: Host, select: Iterable[str] | None = None) -> None:
        hosted = on_host(plan, host)
        self.written, self.plan, self.host = plan, hosted.plan, host
        self.unavailable = hosted.unavailable
        if select is not None:
            select = [id for id in plan.view(select).selected if id in self.plan.entries]
        self.view = self.plan.view(select)
        self.confinement = cache(self._confinement)

    def _confinement(self, agent: str) -> Names:
        """The keys of the rules that the agent's shell must be confined to."""
        return (*dict.fromkeys(bound.key for bound in Rules(self.written, agent).sandboxed),)

    @cached_property
    def subagents(self) -> dict[str, Child]:
        """The entries that the main agent can start."""
        children = ((id, self.plan.entries[id].child) for id in self.view.active)
        return {id: child for id, child in children if child and self.start(id).verdict != "deny"}

    def start(self, agent: str) -> Decision:
        """Judge the main agent's starting a child."""
        if agent == HOST_CHILDREN:
            return self.view.decide(OWN_CHILDREN_TOOL)
        if why := self.unavailable.get(agent):
            reason = f"`{agent}` is unavailable on {self.host.title}: {why}."
            return Decision("deny", (f"entries.{agent}",), reason)
        tools = self.plan.entries[agent].opens
        # The host has one way to start it, so each mode that is not closed has a say.
        decisions = [*map(self.view.decide, tools)]
        return strictest([d for d in decisions if d.verdict != "deny"] or decisions)

    def delegating(self, agent: str, others: Iterable[str]) -> Decision:
        """Like `start`, for a model. `others` are the host's names for the `subagents`."""
        if (decision := self.start(agent)).verdict != "deny":
            return decision
        reason = f"{decision.reason} You can start {listed(others) or 'none'}."
        return Decision("deny", decision.rules, reason)

    def tool_for(self, agent: str) -> str | None:
        """The plan's tool that starts an entry's child, as the log should have it."""
        entry = self.written.entries.get(agent)
        return entry.opens[0] if entry and entry.opens else None

    def reading(self, agent: str, path: str) -> Decision:
        """For a host with one tool that reads both text and images."""
        return self.view.decide("read_image", agent) if path.lower().endswith(_IMAGES) else ALLOW

    def resumes(self, agent: str) -> bool:
        """Say whether the main agent may give a child of this kind more work."""
        if agent == HOST_CHILDREN:
            return self.start(agent).verdict != "deny"
        tool = self.subagents[agent].modes.get("continuable") if agent in self.subagents else None
        return tool is not None and self.view.verdict(tool) != "deny"

    def decide(self, agent: str, tool: str) -> Decision:
        """Judge a whole tool. For the one that starts children, `start` has the last word."""
        names = self.host.aliases.get(tool, (tool,))
        if agent == MAIN and OWN_CHILDREN_TOOL in names and self.subagents:
            return ALLOW
        if agent == MAIN and self._is_stranger(tool):
            reason = f"the plan doesn't know `{tool}`. A person can add it to `host.tools`."
            return Decision("deny", ("host.tools",), reason)
        if agent != MAIN and REPLY_TOOL in names:
            reason = f"a child can't send messages on {self.host.title}. Put it in your answer."
            return Decision("deny", ("gates.agents",), reason)
        decision = strictest(self.view.decide(name, agent) for name in names)
        escapes = covered(CONFINED_TOOLS, {*names}) - covered(_SHELL_TOOLS, {*names})
        if decision.verdict != "deny" and escapes and (rules := self.confinement(agent)):
            return Decision("deny", rules, f"`{tool}` can't be confined to this agent's rules.")
        return decision

    def _is_stranger(self, tool: str) -> bool:
        known = tool in self.host.aliases or tool in self.written.powers or tool.startswith("mcp__")
        return "closes-unknown-tools" in self.host.features and not known

    def tools(self, agent: str, among: Iterable[str]) -> Names:
        """Return those that the agent may call, if need be after asking."""
        return (*sorted({tool for tool in among if self.decide(agent, tool).verdict != "deny"}),)

    def routes(self, route: str) -> Names:
        """A model also goes by the host's alias for its family, such as `claude-code/opus`."""
        aliases = (f"{self.host.name}/{word}" for word in route.split("-")[1:])
        return (route, *(alias for alias in aliases if alias in self.host.models))

    def allows_model(self, agent: str, route: str) -> Decision:
        key, allowed = "allowlists.models", self.plan.allowlists.models
        if agent == MAIN:
            key, allowed = "session.models", self.plan.session.models
        if any(matches(name, allowed) for name in self.routes(route)):
            return ALLOW
        reason = f"the model {route} is not in `{key}` ({', '.join(allowed) or 'none'})."
        return Decision("deny", (key,), reason)

    def prompt(self, agent: str, variables: Mapping[str, str]) -> str:
        """What obagent adds to the system prompt. A subagent's `when` is its description."""
        entry, segments = self.plan.entries.get(agent), sorted(self.plan.segments.items())
        parts: list[Text | str] = [entry.child.persona] if entry and entry.child else []
        parts += [segment.text for _, segment in segments if binds(segment.applies_to, agent)]
        if agent == MAIN and (roster := "\n".join(self._roster(variables))):
            parts += [self.plan.prompts.roster, roster]
        elif agent == MAIN and not self.subagents:
            parts.append(self.plan.prompts.idle)
        texts = (part if isinstance(part, str) else part.render(variables) for part in parts)
        return "\n\n".join(filter(None, texts))

    def when(self, id: str, variables: Mapping[str, str]) -> str:
        entry = self.plan.entries[id]
        return entry.when.render(variables).rstrip("\n") if entry.when else entry.name

    def _roster(self, variables: Mapping[str, str]) -> Iterator[str]:
        aliases = self.host.aliases
        for id in self.view.active:
            if (entry := self.plan.entries[id]).child is None:
                opened = self.view.host_tools.intersection(entry.opens)
                own = [tool for tool, names in aliases.items() if opened.intersection(names)]
                own += opened.difference(*aliases.values())
                if tools := self.tools(MAIN, own):
                    yield f"- {', '.join(tools)}: {self.when(id, variables)}"
