"""Which agents to start, and what the plan says that each should be given."""

from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from obagent.hosts.trial import Observation, Session, Sight, Start, Visit
from obagent.hosts.verify.expectations import Expectation, Finding, compare, own_children
from obagent.hosts.verify.powers import unknown_powers
from obagent.judge.view import SessionView
from obagent.plan.host import Host
from obagent.plan.model import Child, Mode, Model, Plan
from obagent.plan.names import MAIN, REPLY_TOOL, matches
from obagent.plan.record import Names

# Each child costs a host more, the more entries its parent has selected and has started.
_BATCH = 50
_PLUGIN_TOOLS = {"git_read"}
_ROLE_TOOLS = {"skill"}  # A role brings its own, whether the host has one or not.


class Case(Struct, frozen=True):
    """A state that a session can be in, and the children to start from it."""

    host: Host
    plan: Plan
    label: str = ""  # With none, the main agent is there only to start the children.
    select: tuple[str, ...] | None = None
    switch_off: bool = False
    entries: tuple[str, ...] = ()
    host_child: bool = False

    def session(self, folder: Path, tried: set[Names]) -> Session:
        """`tried` gathers the lists of tools with which a child has called every closed one."""
        starts = [*self._starts(tried), *([Start()] if self.host_child else [])]
        delegation = sorted(self.plan.delegation_tools()) if self.label else []
        return Session(
            str(folder),
            self.select,
            self.switch_off,
            brief=not self.label,
            children=starts,
            delegation=delegation,
        )

    def _starts(self, tried: set[Names]) -> Iterator[Start]:
        offered = self.plan.view(self.select).offered
        for id, child, mode in self.children():
            tool = child.modes[mode]
            closed = tool is not None and tool not in offered
            yield Start(id, mode, tool, closed, brief=not self.label and child.tools in tried)
            tried.update([] if closed else [child.tools])

    def children(self) -> list[tuple[str, Child, Mode]]:
        children = ((id, child) for id in self.entries if (child := self.plan.entries[id].child))
        return [(id, child, mode) for id, child in children for mode in sorted(child.modes)[::-1]]

    def findings(self, visit: Visit) -> Iterator[Finding]:
        plan, label = self.plan, f"{MAIN}, {self.label or 'with some selected'}"
        if (sight := visit.main.sight) is None:
            yield unjudged(label, visit.main)
            return
        added = _PLUGIN_TOOLS & self.host.tools
        host_tools = ({*sight.known} | added) - plan.delegation_tools()
        enabled = False if self.switch_off else None
        view = plan.view(self.select, enabled=enabled, host_tools=host_tools)
        if self.label:
            yield compare(self.host, label, _main_expectation(view, sight), sight)
        if (self.entries or self.host_child) and not visit.has_children:
            yield Finding("children", skipped="this profile can't start any")
            return
        for child, seen in zip(self.children(), visit.children, strict=False):
            yield _child_finding(self.host, view, *child, seen, sight)
        if self.host_child:
            yield _host_child_finding(self.host, view, visit.children[-1], sight.route)


def cases(host: Host, plan: Plan) -> list[Case]:
    ids, is_fixed = tuple(plan.entries), plan.session.locked or not plan.entries
    found = [Case(host, plan, "in a new session")]
    if not is_fixed:
        if plan.session.enabled and "dock" in host.features:
            found.append(Case(host, plan, "switched off", switch_off=True))
        found.append(Case(host, plan, "with all selected", ids))
    if len(ids) <= _BATCH:
        found[-1] = replace(found[-1], entries=ids)
    else:
        batches = (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
        found += (Case(host, plan, select=None if is_fixed else b, entries=b) for b in batches)
    return [*found[:-1], replace(found[-1], host_child=True)]


def _main_expectation(view: SessionView, sight: Sight) -> Expectation:
    tools, prompt = view.offer(MAIN, None, sight.live_variables)
    asks = {tool for tool, verdict in view.verdicts(view.offered).items() if verdict == "ask"}
    return Expectation({*tools}, prompt, asks, unknown_powers=unknown_powers(view.plan, {*tools}))


def _child_finding(
    host: Host,
    view: SessionView,
    id: str,
    child: Child,
    mode: Mode,
    seen: Observation,
    parent: Sight,
) -> Finding:
    is_role = view.plan.entries[id].role is not None
    label = f"{id}, {'role' if is_role else mode}"
    tool = child.modes[mode]
    is_closed = tool and tool not in view.offered and not view.unavailable(id)
    closed = f"`{tool}` is closed in every session" if is_closed else ""
    if not tool and view.plan.session.locked and id not in view.active:
        closed = "the plan is locked without it"
    model = first_served(child, parent.providers or ())
    route = model.route if model else parent.route
    barred = closed or view.unavailable(id) or _model_bar(view.plan, route)
    if (
        barred
        and not closed
        and view.plan.entries[id].selected
        and not (seen.sight or seen.skipped)
    ):
        return Finding(label, differences=[f"it is selected, but can't start: {barred}"])
    if barred or seen.sight is None:
        return unjudged(label, seen, barred)
    planned, prompt = view.offer(id, mode, seen.sight.live_variables)
    most = child.limits.max_tokens if child.limits else None
    tools = {*planned, *_ROLE_TOOLS.intersection(child.tools if is_role else ())}
    expected = Expectation(tools, prompt, model=model, max_tokens=most)
    return compare(host, label, expected, seen.sight)


def _host_child_finding(host: Host, view: SessionView, seen: Observation, route: str) -> Finding:
    label = own_children(host)
    plan, barred = view.plan, _model_bar(view.plan, route)
    if barred or seen.sight is None:
        return unjudged(label, seen, barred)
    tools = {*plan.host_children.tools, *([REPLY_TOOL] * plan.session.child_reply_to_parent)}
    segments = (segment for _, segment in sorted(plan.segments.items()))
    texts = (s.text.render(seen.sight.live_variables) for s in segments if s.applies_to != "main")
    expected = Expectation(tools & view.host_tools, "\n\n".join(text for text in texts if text))
    return compare(host, label, expected, seen.sight)


def _model_bar(plan: Plan, route: str) -> str:
    allowed = matches(route, plan.allowlists.models)
    return "" if allowed else f"`allowlists.models` lacks {route}, which it would inherit"


def first_served(child: Child, providers: Collection[str]) -> Model | None:
    models = (child.model, *child.fallbacks)
    return next((each for each in models if not each or each.provider in providers), child.model)


def unjudged(label: str, seen: Observation, barred: str = "") -> Finding:
    """Report on an agent that didn't start, or that the plan bars for the reason given."""
    if seen.skipped:
        return Finding(label, skipped=seen.skipped)
    if not barred:
        return Finding(label, differences=[f"it didn't start: {seen.error}"])
    if seen.sight:
        return Finding(label, differences=[f"it started, though {barred}"])
    return Finding(label, skipped=barred)
