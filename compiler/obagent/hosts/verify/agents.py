"""Which agents to start, and what the plan says that each should be given."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from obagent.hosts.trial import Observation, Session, Start, Visit
from obagent.hosts.verify.expectations import Expectation, Finding, compare
from obagent.hosts.verify.powers import unknown_powers
from obagent.judge.view import SessionView
from obagent.plan.host import Host
from obagent.plan.model import Child, Mode, Plan
from obagent.plan.names import MAIN, REPLY_TOOL, matches

_PLUGIN_TOOLS = {"git_read"}
_ROLE_TOOLS = {"skill"}  # A role brings its own, whether the host has one or not.


class Case(Struct, frozen=True):
    """A state that a session can be in."""

    host: Host
    plan: Plan
    label: str
    select: tuple[str, ...] | None = None
    switch_off: bool = False
    starts_children: bool = False

    def session(self, folder: Path) -> Session:
        return Session(
            str(folder),
            self.select,
            self.switch_off,
            children=[*self._starts(), Start()] if self.starts_children else [],
            delegation=sorted(self.plan.delegation_tools()),
        )

    def _starts(self) -> Iterator[Start]:
        offered = self.plan.view(self.select).offered
        for id, child, mode in _children(self.plan):
            tool = child.modes[mode]
            yield Start(id, mode, tool, closed=tool is not None and tool not in offered)

    def findings(self, visit: Visit) -> Iterator[Finding]:
        plan, label = self.plan, f"{MAIN}, {self.label}"
        if (sight := visit.main.sight) is None:
            yield _unjudged(label, visit.main)
            return
        added = _PLUGIN_TOOLS & self.host.tools
        host_tools = ({*sight.known} | added) - plan.delegation_tools()
        enabled = False if self.switch_off else None
        view = plan.view(self.select, enabled=enabled, host_tools=host_tools)
        main = view.agent(variables=sight.live_variables)
        asks = {tool for tool, verdict in view.verdicts(view.offered).items() if verdict == "ask"}
        unknown = unknown_powers(plan, {*main.tools})
        yield compare(
            label, Expectation({*main.tools}, main.prompt, asks, unknown_powers=unknown), sight
        )
        if self.starts_children and not visit.has_children:
            yield Finding("children", skipped="this profile can't start any")
        elif self.starts_children:
            *children, own = visit.children
            for child, seen in zip(_children(plan), children, strict=True):
                yield _child_finding(view, *child, seen, sight.route)
            yield _host_child_finding(f"{self.host.title}'s own children", view, own, sight.route)


def cases(host: Host, plan: Plan) -> list[Case]:
    if plan.session.locked or not plan.entries:
        return [Case(host, plan, "in a new session", starts_children=True)]
    has_switch = plan.session.enabled and "dock" in host.features
    return [
        Case(host, plan, "in a new session"),
        *([Case(host, plan, "switched off", switch_off=True)] if has_switch else []),
        Case(host, plan, "with all selected", tuple(plan.entries), starts_children=True),
    ]


def _children(plan: Plan) -> list[tuple[str, Child, Mode]]:
    children = ((id, entry.child) for id, entry in plan.entries.items() if entry.child)
    return [(id, child, mode) for id, child in children for mode in sorted(child.modes)[::-1]]


def _child_finding(
    view: SessionView, id: str, child: Child, mode: Mode, seen: Observation, parents_route: str
) -> Finding:
    is_role = view.plan.entries[id].role is not None
    label = f"{id}, {'role' if is_role else mode}"
    tool = child.modes[mode]
    is_closed = tool and tool not in view.offered and not view.unavailable(id)
    closed = f"`{tool}` is closed in every session" if is_closed else ""
    if not tool and view.plan.session.locked and id not in view.active:
        closed = "the plan is locked without it"
    route = child.model.route if child.model else parents_route
    barred = closed or view.unavailable(id) or _model_bar(view.plan, route)
    if (
        barred
        and not closed
        and view.plan.entries[id].selected
        and not (seen.sight or seen.skipped)
    ):
        return Finding(label, differences=[f"it is selected, but can't start: {barred}"])
    if barred or seen.sight is None:
        return _unjudged(label, seen, barred)
    planned, prompt = view.offer(id, mode, seen.sight.live_variables)
    most = child.limits.max_tokens if child.limits else None
    tools = {*planned, *_ROLE_TOOLS.intersection(child.tools if is_role else ())}
    expected = Expectation(tools, prompt, model=child.model, max_tokens=most)
    return compare(label, expected, seen.sight)


def _host_child_finding(label: str, view: SessionView, seen: Observation, route: str) -> Finding:
    plan, barred = view.plan, _model_bar(view.plan, route)
    if barred or seen.sight is None:
        return _unjudged(label, seen, barred)
    tools = {*plan.host_children.tools, *([REPLY_TOOL] * plan.session.child_reply_to_parent)}
    segments = (segment for _, segment in sorted(plan.segments.items()))
    texts = (s.text.render(seen.sight.live_variables) for s in segments if s.applies_to != "main")
    expected = Expectation(tools & view.host_tools, "\n\n".join(text for text in texts if text))
    return compare(label, expected, seen.sight)


def _model_bar(plan: Plan, route: str) -> str:
    allowed = matches(route, plan.allowlists.models)
    return "" if allowed else f"`allowlists.models` lacks {route}, which it would inherit"


def _unjudged(label: str, seen: Observation, barred: str = "") -> Finding:
    """Report on an agent that didn't start, or that the plan bars for the reason given."""
    if seen.skipped:
        return Finding(label, skipped=seen.skipped)
    if not barred:
        return Finding(label, differences=[f"it didn't start: {seen.error}"])
    if seen.sight:
        return Finding(label, differences=[f"it started, though {barred}"])
    return Finding(label, skipped=barred)
