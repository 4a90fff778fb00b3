"""Starts every agent of a plan in DSH, and holds what each was given against the plan."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import refusal
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.expectations import Expectation, Finding, judge
from obagent.hosts.dsh.trial import Job, Observation, Session, Start, Trial, Visit
from obagent.judge.view import SessionView
from obagent.plan.model import Child, Mode, Plan
from obagent.plan.names import MAIN, REPLY_TOOL, matches

_HOST_CHILDREN = "DSH's own children"
_PLUGIN_TOOLS = {"git_read"}
_ROLE_TOOLS = {"skill"}  # A role brings its own, whether the host has one or not.


class Verification(Struct, frozen=True):
    """One plan on one profile."""

    preset: str | None
    findings: list[Finding]


class _Case(Struct, frozen=True):
    """A state that a session can be in."""

    label: str
    commands: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None
    enabled: bool | None = None
    starts_children: bool = False


def verify(
    trial: Trial, plans: Sequence[tuple[Plan, Path]], preset: str | None
) -> list[Verification]:
    """Try each plan in a folder that it governs, all in one DSH."""
    if loop := next(filter(rows.is_unguarded_loop, trial.plugins), None):
        message = f"the profile `{trial.profile}` has an agent loop that runs without obagent"
        help = f"add `{rows.SERVICE}` to the `inject` of `{loop.get('id')}` in its patch file"
        raise refusal("not-enforced", message, None, help)
    sessions = [_session(plan, folder, case) for plan, folder in plans for case in _cases(plan)]
    models = (e.child.model for plan, _ in plans for e in plan.entries.values() if e.child)
    efforts = {model.reasoning_effort for model in models if model and model.reasoning_effort}
    job = Job(sessions, [preset], try_tools=True, efforts=sorted(efforts))
    visits = iter(trial.run(job, with_obagent=True))
    verifications = []
    for plan, _ in plans:
        own = [(case, next(visits)) for case in _cases(plan)]
        findings = [found for each in own for found in _findings(plan, *each)]
        verifications.append(Verification(own[0][1].preset, findings))
    return verifications


def _cases(plan: Plan) -> list[_Case]:
    if plan.session.locked or not plan.entries:
        return [_Case("in a new session", starts_children=True)]
    ids = tuple(plan.entries)
    everything = (f"/ob select {','.join(ids)}", "/ob on")
    return [
        _Case("in a new session"),
        *([_Case("switched off", ("/ob off",), enabled=False)] if plan.session.enabled else []),
        _Case("with all selected", everything, ids, starts_children=True),
    ]


def _session(plan: Plan, folder: Path, case: _Case) -> Session:
    children = [*_starts(plan, case), Start()] if case.starts_children else []
    return Session(str(folder), case.commands, children, sorted(plan.delegation_tools()))


def _children(plan: Plan) -> list[tuple[str, Child, Mode]]:
    children = ((id, entry.child) for id, entry in plan.entries.items() if entry.child)
    return [(id, child, mode) for id, child in children for mode in sorted(child.modes)[::-1]]


def _starts(plan: Plan, case: _Case) -> Iterator[Start]:
    offered = plan.view(case.select).offered
    for id, child, mode in _children(plan):
        if tool := child.modes[mode]:
            yield Start(tool, closed=tool not in offered)
        else:
            yield Start(command=f"/rolehub start {id} --prompt")


def _findings(plan: Plan, case: _Case, visit: Visit) -> Iterator[Finding]:
    label = f"{MAIN}, {case.label}"
    if visit.skipped:
        yield Finding(label, skipped=visit.skipped)
        return
    if (sight := visit.main.sight) is None:
        yield _unjudged(label, visit.main)
        return
    host_tools = ({*sight.known} | _PLUGIN_TOOLS) - plan.delegation_tools()
    view = plan.view(case.select, enabled=case.enabled, host_tools=host_tools)
    main = view.agent(variables=sight.live_variables)
    asks = {tool for tool, verdict in view.verdicts(view.offered).items() if verdict == "ask"}
    yield judge(label, Expectation({*main.tools}, main.prompt, asks), sight)
    if case.starts_children and not visit.has_children:
        yield Finding("children", skipped="this profile can't start any")
    elif case.starts_children:
        *children, own = visit.children
        for child, seen in zip(_children(plan), children, strict=True):
            yield _child_finding(view, *child, seen, sight.route)
        yield _host_child_finding(view, own, sight.route)


def _child_finding(
    view: SessionView, id: str, child: Child, mode: Mode, seen: Observation, parents_route: str
) -> Finding:
    is_role = view.plan.entries[id].role is not None
    label = f"{id}, {'role' if is_role else mode}"
    tool = child.modes[mode]
    closed = f"`{tool}` is closed in every session" if tool and tool not in view.offered else ""
    if not tool and view.plan.session.locked and id not in view.active:
        closed = "the plan is locked without it"
    route = child.model.route if child.model else parents_route
    barred = view.unavailable(id) or closed or _model_bar(view.plan, route)
    if barred or seen.sight is None:
        return _unjudged(label, seen, barred)
    planned = view.agent(id, mode, seen.sight.live_variables)
    most = child.limits.max_tokens if child.limits else None
    tools = {*planned.tools, *_ROLE_TOOLS.intersection(child.tools if is_role else ())}
    expected = Expectation(tools, planned.prompt, model=child.model, max_tokens=most)
    return judge(label, expected, seen.sight)


def _host_child_finding(view: SessionView, seen: Observation, route: str) -> Finding:
    plan, barred = view.plan, _model_bar(view.plan, route)
    if barred or seen.sight is None:
        return _unjudged(_HOST_CHILDREN, seen, barred)
    tools = {*plan.host_children.tools, *([REPLY_TOOL] * plan.session.child_reply_to_parent)}
    segments = (segment for _, segment in sorted(plan.segments.items()))
    texts = (s.text.render(seen.sight.live_variables) for s in segments if s.applies_to != "main")
    expected = Expectation(tools & view.host_tools, "\n\n".join(text for text in texts if text))
    return judge(_HOST_CHILDREN, expected, seen.sight)


def _model_bar(plan: Plan, route: str) -> str:
    allowed = matches(route, plan.allowlists.models)
    return "" if allowed else f"`allowlists.models` lacks {route}, which it would inherit"


def _unjudged(label: str, seen: Observation, barred: str = "") -> Finding:
    """Report on an agent that didn't start, or that the plan bars for the reason given."""
    if not barred:
        return Finding(label, differences=[f"it didn't start: {seen.error}"])
    if seen.sight:
        return Finding(label, differences=[f"it started, though {barred}"])
    return Finding(label, skipped=barred)
