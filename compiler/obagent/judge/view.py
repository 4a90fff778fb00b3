"""What a session gets under one selection. The DSH plugin passes the same test vectors."""

from collections.abc import Collection, Iterable, Mapping, Set
from functools import cached_property

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal, refusal
from obagent.diagnostics.wording import did_you_mean
from obagent.judge.decision import ALLOW, Decision, Verdict
from obagent.judge.gates import Gates
from obagent.plan.model import Audience, Entry, Mode, Plan
from obagent.plan.names import AUTHORING_TOOLS, GROUPS, HOST_CHILDREN, MAIN, MODEL_MADE, REPLY_TOOL
from obagent.plan.record import Names, Text, names


class AgentView(Struct, frozen=True):
    agent: str
    tools: Names  # The known tools that it is offered.
    deny: Names  # The known tools that it is refused.
    prompt: str  # What obagent adds to its system prompt.


class SessionView:
    def __init__(
        self,
        plan: Plan,
        select: Iterable[str] | None,
        enabled: bool | None,
        host_tools: Collection[str] | None,
    ) -> None:
        self.plan = plan
        self.gates = Gates(plan.deny)
        self.host_tools = frozenset(plan.powers if host_tools is None else host_tools)
        default = [id for id, entry in plan.entries.items() if entry.selected]
        self.selected = tuple(sorted(default if select is None else self._ids(select)))
        if enabled is None:
            enabled = plan.session.enabled or select is not None
        self.enabled = enabled
        if plan.session.locked and (enabled, {*self.selected}) != (
            plan.session.enabled,
            {*default},
        ):
            message = "this plan is locked: nobody changes the switch or the selection"
            help = "leave the selection out, or change `session.locked` in the policy"
            raise refusal("session-locked", message, None, help)

    def _ids(self, names: Iterable[str]) -> set[str]:
        presets = self.plan.session.presets
        ids = {id for name in names for id in presets.get(name, (name,))}
        for id in sorted(ids):
            self._entry(id, presets)
        return ids

    def _entry(self, id: str, other_names: Iterable[str]) -> Entry:
        if id in self.plan.entries:
            return self.plan.entries[id]
        known = [*self.plan.entries, *other_names]
        help = did_you_mean(id, known, "`obagent show` lists the entries")
        raise Refusal(
            Diagnostic(code="unknown-entry", message=f"no entry is named `{id}`", help=help)
        )

    def unavailable(self, id: str) -> str | None:
        """Say why this host can't run the entry, if it can't."""
        entry = self.plan.entries[id]
        wanted = entry.child.tools if entry.child else entry.opens
        present = self.host_tools.intersection(wanted)
        for capability in entry.child.requires if entry.child else ():
            if present.isdisjoint(self.plan.bindings.get(capability, ())):
                return f"this host has no tool for {capability}"
        return "this host has none of its tools" if wanted and not present else None

    @cached_property
    def active(self) -> Names:
        """The ids in force: selected, or selected along with those, and available."""
        chosen = {id for id in self.selected if self.enabled and not self.unavailable(id)}
        along = {other for id in chosen for other in self.plan.entries[id].also_selects}
        return tuple(sorted(chosen | {id for id in along if not self.unavailable(id)}))

    @cached_property
    def _opened(self) -> dict[str, Names]:
        """The tools that each active entry gives the main agent on this host."""
        entries = ((id, self.plan.entries[id]) for id in self.active)
        return {
            id: tuple(tool for tool in entry.opens if entry.child or tool in self.host_tools)
            for id, entry in entries
        }

    @cached_property
    def _opened_tools(self) -> frozenset[str]:
        return frozenset().union(*self._opened.values())

    @cached_property
    def _delegation_tools(self) -> frozenset[str]:
        return self.plan.delegation_tools()

    @cached_property
    def _own_tools(self) -> frozenset[str]:
        return self._delegation_tools | AUTHORING_TOOLS

    def verdict(self, tool: str) -> Verdict:
        """Judge a call by the main agent. The tool need not be a known one."""
        return self.verdicts({tool})[tool]

    def verdicts(self, tools: Set[str]) -> dict[str, Verdict]:
        unopened = self.on_selection(tools) - self._opened_tools
        denied = self.gates.closing(MAIN, tools, "deny").keys() | unopened
        asked = self.gates.closing(MAIN, tools, "ask")
        return {
            tool: "deny" if tool in denied else "ask" if tool in asked else "allow"
            for tool in tools
        }

    def on_selection(self, tools: Set[str]) -> set[str]:
        """Return those that the main agent has only while an active entry opens them."""
        # obagent's own tools exist only through an entry, whatever the gates say.
        return self.gates.closing(MAIN, tools, "select").keys() | (tools & self._own_tools)

    def decide(self, tool: str, agent: str = MAIN) -> Decision:
        """Judge a call of a whole tool, and say why."""
        if agent != MAIN:
            if tool in self.children.get(agent, ()):
                return ALLOW
            gates = self.gates.closing(agent, {tool}).get(tool, ())
            own = "allowlists" if agent in GROUPS else f"entries.{agent}"
            rules = tuple(f"gates.{name}" for name in gates) or (own,)
            return Decision("deny", rules, f"`{tool}` is not among this agent's tools")
        if (verdict := self.verdict(tool)) == "allow":
            return ALLOW
        if gates := self.gates.closing(MAIN, {tool}, verdict).get(tool, ()):
            verb = "asks before" if verdict == "ask" else "closes"
            return self._citing(verdict, gates, f"the gate `{{}}` {verb} `{tool}`.")
        cause = "no selected entry opens it" if self.enabled else "the switch is off"
        gates = self.gates.closing(MAIN, {tool}, "select").get(tool, ())
        cited = self._citing("deny", gates, "")
        reason = f"`{tool}` is closed: {cause}. {cited.reason}".strip()
        return Decision("deny", cited.rules or ("session",), reason)

    def _citing(self, verdict: Verdict, gates: Names, sentence: str) -> Decision:
        said = ((sentence.replace("{}", name, 1), self.plan.deny[name].message) for name in gates)
        reason = " ".join(words for pair in said for words in pair if words)
        return Decision(verdict, tuple(f"gates.{name}" for name in gates), reason)

    @cached_property
    def children(self) -> dict[str, Names]:
        """Every kind of child, with its tools."""
        plan = self.plan
        reply = (REPLY_TOOL,) if plan.session.child_reply_to_parent else ()
        children = {
            id: (*child.tools, REPLY_TOOL) if child.replies else child.tools
            for id, entry in sorted(plan.entries.items())
            if (child := entry.child)
        }
        children[HOST_CHILDREN] = (*plan.host_children.tools, *reply)
        # Under a lock nobody can select what a model made.
        if plan.authoring.enabled and plan.authoring.max_entries and not plan.session.locked:
            authorable = plan.authoring.capabilities.values()
            children[MODEL_MADE] = (*names(tool for tools in authorable for tool in tools), *reply)
        return children

    @cached_property
    def known_tools(self) -> frozenset[str]:
        return self.host_tools | self._delegation_tools

    @cached_property
    def offered(self) -> frozenset[str]:
        """The known tools that the main agent may call, if need be after asking."""
        verdicts = self.verdicts(self.known_tools)
        return frozenset(tool for tool, verdict in verdicts.items() if verdict != "deny")

    def agent(
        self, id: str = MAIN, mode: Mode | None = None, variables: Mapping[str, str] | None = None
    ) -> AgentView:
        """Return the main agent, or an entry's child: by default its continuable one, if any."""
        tools, prompt = self.offer(id, mode, variables)
        return AgentView(id, tools, names(self.known_tools.difference(tools)), prompt)

    def offer(
        self, id: str, mode: Mode | None = None, variables: Mapping[str, str] | None = None
    ) -> tuple[Names, str]:
        """Return an agent's tools and prompt, without the work of listing all that it lacks."""
        if id == MAIN:
            tools = {*self.offered}
            parts = [*self._segments("main"), *self._roster(variables)]
        else:
            tools, parts = self._child(id, mode)
        texts = (part if isinstance(part, str) else part.render(variables) for part in parts)
        return names(tools), "\n\n".join(text for text in texts if text)

    def _child(self, id: str, mode: Mode | None) -> tuple[set[str], list[Text | str]]:
        child = self._entry(id, [MAIN]).child
        if child is None:
            message = f"`{id}` opens tools for the main agent; it is no agent itself"
            help = f"look at `{MAIN}` with `{id}` selected"
            raise refusal("unknown-entry", message, None, help)
        tools = {tool for tool in child.tools if tool in self.host_tools}
        parts: list[Text | str] = [child.persona, *self._segments("children")]
        if child.replies and mode != "one-shot" and REPLY_TOOL in self.host_tools:
            return tools | {REPLY_TOOL}, [*parts, self.plan.prompts.reply]
        return tools, parts

    def _segments(self, audience: Audience) -> list[Text]:
        segments = (self.plan.segments[name] for name in sorted(self.plan.segments))
        return [segment.text for segment in segments if segment.applies_to in ("all", audience)]

    def _roster(self, variables: Mapping[str, str] | None) -> list[Text | str]:
        prompts = self.plan.prompts
        entries = {id: self.plan.entries[id] for id, tools in self._opened.items() if tools}
        if not entries:
            return [prompts.idle]
        bullets = (
            f"- {', '.join(self._opened[id])}: {entry.when.render(variables) if entry.when else ''}"
            for id, entry in entries.items()
        )
        children = [entry.child for entry in entries.values() if entry.child]
        parts: list[Text | str] = [prompts.roster, "\n".join(b.rstrip("\n") for b in bullets)]
        if children:
            parts.append(prompts.parallel)
        if REPLY_TOOL in self._opened_tools and any("continuable" in c.modes for c in children):
            parts.append(prompts.follow_up)
        if "agent_create" in self._opened_tools:
            parts.append(self.plan.authoring.guide)
        return parts
