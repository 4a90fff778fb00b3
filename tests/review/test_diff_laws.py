"""What must hold for every pair of plans."""

import json
import types
import typing
from collections import Counter
from itertools import combinations
from pathlib import PurePosixPath

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, fields, replace

from obagent.plan.model import Limits, Plan
from obagent.review.diff import diff_plans
from obagent.review.diff.words import word_diff
from support import compiled, obagent, write
from support.hub import path_hub, role
from support.strategies import MODELS, build, gates, grafted, leaves, policies

# No inventory has these, so only a prefix can match them.
STRANGERS = {"mcp__gh__new", "mcp__other", "web_new", "job_new", "subagent_generic", "stranger"}
ROUTES = [*MODELS, "acme/new", "third/one"]
FILES = ["/opt/a", "/opt/docs/a", "~/notes/a", "../common/a", "/etc/a"]
AMOUNTS = range(6)


def facts(plan, ids):
    """List all that the plan allows, by trying every selection. This shares no logic with diff."""
    host = {*plan.powers, *STRANGERS}
    sessions = {"new": plan.view(host_tools=host)}
    if not plan.session.locked:
        sessions["off"] = plan.view(enabled=False, host_tools=host)
        for name in plan.session.presets:
            sessions[name] = plan.view([name], host_tools=host)
        for size in range(len(ids) + 1):
            for selection in combinations(ids, size):
                present = [id for id in selection if id in plan.entries]
                sessions[selection] = plan.view(present, host_tools=host)
    children = {id: {*child_facts(plan, id)} for id in plan.entries if plan.entries[id].child}
    found = {}
    for name, view in sessions.items():
        verdicts = view.verdicts(view.known_tools)
        tools = {tool for tool, verdict in verdicts.items() if verdict != "deny"}
        allowed = found[name] = {("main", tool) for tool in tools}
        allowed |= {("unasked", tool) for tool in tools if verdicts[tool] == "allow"}
        allowed = allowed.union(*(children.get(id, ()) for id in view.active))
        if tools & {*plan.host_children.started_by}:
            allowed |= {("host's", what) for what in (*plan.host_children.tools, *common(plan))}
        if "agent_create" in tools:
            allowed |= {("model-made", what) for what in authoring_facts(plan)}
        found[name] = allowed
    return found


def child_facts(plan, id):
    child = plan.entries[id].child
    for mode in child.modes:
        yield from ((id, mode, tool) for tool in (None, *plan.view().agent(id, mode).tools))
    yield from ((id, "history") for _ in range(child.context == "fork"))
    yield id, "model", child.model
    for key, bound in asdict(child.limits or Limits()).items():
        yield from ((id, key, amount) for amount in AMOUNTS if bound is None or amount <= bound)
    yield from ((id, what) for what in common(plan) if what != "reply")


def authoring_facts(plan):
    authoring = plan.authoring
    yield from ((name, tool) for name, tools in authoring.capabilities.items() for tool in tools)
    yield from (amount for amount in AMOUNTS if amount <= authoring.max_entries)
    yield from ["proposes"] * (authoring.scope == "all")
    yield from common(plan)


def common(plan):
    for pattern in plan.allowlists.models:
        for route in ROUTES:
            if route == pattern or (pattern[-1] == "*" and route.startswith(pattern[:-1])):
                yield route
    for folder in plan.allowlists.paths:
        yield from (file for file in FILES if PurePosixPath(folder) in PurePosixPath(file).parents)
    yield from ["reply"] * plan.session.child_reply_to_parent


def gains(old, new):
    ids = sorted({*old.entries, *new.entries})
    before, after = facts(old, ids), facts(new, ids)
    # A new preset only names a selection; under a lock, every attempt gives the new session.
    renamed = {*new.session.presets} - {*old.session.presets}
    return {
        fact
        for name in after.keys() - renamed
        for fact in after[name] - before.get(name, before["new"])
    }


def small(data):
    """Leave out two built-ins that are like others, for a quarter of the selections."""
    unused = dict.fromkeys(["ralph", "agents_list"], {"disabled": True})  # noqa: RUF024
    return build(data | {"entries": data.get("entries", {}) | unused})


def widens(old, new):
    return any(change.effect == "widen" for change in diff_plans(old, new))


def test_whatever_gains_is_called_a_widening():
    seen = Counter()

    # Two unrelated policies nearly always widen each other, so most pairs differ in one key.
    @settings(max_examples=110)
    @given(policies, policies, gates, st.randoms(use_true_random=False))
    def check(one, donor, gate, random):
        paths = sorted({*leaves(one), *leaves(donor)})
        others = [grafted(one, donor, path) for path in random.sample(paths, min(8, len(paths)))]
        # A gate on the main agent alone leaves no trace in any child's tools.
        donor_gate = {"gates": {"three": gate | {"appliesTo": "main"}}}
        others.append(grafted(one, donor_gate, ("gates", "three")))
        listed = {"gates": {"three": gate | {"appliesTo": ["code_review", "host-children"]}}}
        others.append(grafted(one, listed, ("gates", "three")))
        if (plan := small(one)) is None:
            return
        for other in filter(None, (small(data) for data in [donor, *others] if data != one)):
            for old, new in ((plan, other), (other, plan)) if other != plan else ():
                assert diff_plans(old, new)
                seen[wider := widens(old, new)] += 1
                assert wider or gains(old, new) == set()

    check()
    assert min(seen[True], seen[False]) > 100


SHUT = "gates: {g: %s}"
SHELL = "gates: {g: {action: select, tools: [bash]}}\nentries: {sh: {when: W., opens: [bash], %s}}"
REVIEW = "entries: {code_review: {%s}}"


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        (SHUT % "{tools: ['mcp__*'], ifPresent: true}", ""),
        (SHUT % "{tools: ['web_*']}", SHUT % "{tools: [web_fetch, web_search]}"),
        (
            SHUT % "{tools: ['mcp__*'], ifPresent: true}",
            SHUT % "{tools: ['mcp__*'], except: ['mcp__gh__*'], ifPresent: true}",
        ),
        (SHUT % "{action: ask, tools: [bash], appliesTo: main}", ""),
        (SHUT % "{action: ask, tools: ['subagent_gen*']}", ""),
        (SHUT % "{tools: [bash]}", SHUT % "{tools: [bash], action: ask}"),
        (SHUT % "{tools: [bash]}", SHUT % "{tools: [bash], appliesTo: main}"),
        (SHUT % "{tools: [bash]}", SHUT % "{tools: [bash], appliesTo: children}"),
        (SHELL % "selected: true", SHUT % "{tools: [bash], appliesTo: children}"),
        ("", "gates: {self_modification: {disabled: true}}"),
        ("session: {locked: true}", ""),
        ("", "session: {enabled: true}"),
        ("session: {childReplyToParent: false}", ""),
        ("session: {presets: {p: []}}", "session: {presets: {p: [general]}}"),
        (
            "session: {enabled: true, locked: true}",
            "session: {enabled: true, locked: true}\n" + REVIEW % "selected: true",
        ),
        ("entries: {agents_control: {disabled: true}}", ""),
        ("entries: {workflow: {disabled: true}}", ""),
        (REVIEW % "denyTools: [grep]", ""),
        ("", REVIEW % "context: fork"),
        ("", REVIEW % "modes: [one-shot, continuable]"),
        (REVIEW % "model: acme/large", REVIEW % "model: acme/small"),
        (REVIEW % "limits: {maxTurns: 2}", REVIEW % "limits: {maxTurns: 3}"),
        (REVIEW % "limits: {maxTokens: 2}", ""),
        ("allowlists: {models: [acme/small]}", "allowlists: {models: ['acme/*']}"),
        ("allowlists: {paths: [/opt/docs]}", "allowlists: {paths: [/opt]}"),
        ("authoring: {enabled: false}", ""),
        ("authoring: {maxEntries: 1}", ""),
        ("", "authoring: {scope: all}"),
        ("", "authoring: {capabilities: [filesystem.read, web.search]}"),
    ],
)
def test_each_kind_of_gain_is_seen_by_both_and_undoing_it_is_not_one(tight, loose):
    old, new = compiled(tight), compiled(loose)

    assert gains(old, new)
    assert widens(old, new)
    assert widens(new, old) == ("model: " in tight)  # Models have no order.


def shuffled(data, random):
    if isinstance(data, dict):
        return {key: shuffled(data[key], random) for key in random.sample([*data], len(data))}
    return random.sample(data, len(data)) if isinstance(data, list) else data


@settings(max_examples=40)
@given(policies, st.randoms(use_true_random=False))
def test_order_layout_and_comments_are_no_change(data, random):
    if build(data, "old.yml"):
        lines = yaml.safe_dump(shuffled(data, random), sort_keys=False, indent=4).splitlines()
        write("new.yml", "\r\n".join(["\ufeff# A comment.", "", *lines, "# Another."]))

        result = obagent("diff old.yml new.yml --format json --fail-on widen")

        assert (result.exit_code, json.loads(result.stdout)) == (0, {"changes": []})


@pytest.fixture
def whole_plan():
    """A plan with a value of every record type."""
    write("org.yml", "version: 1\ndefaultsRevision: 6\n")
    return compiled(
        path_hub(role("scribe", files={"skills/take-notes/a.png": b"\x89PNG\r\n\x1a\n"}))
        + "extends: [org.yml]\n"
        "entries:\n"
        "  scribe: {role: team/scribe, when: W., model: [acme/small, acme/large]}\n"
        "  code_review: {only: {read: [src/]}}\n"
        "segments: {rules: {text: 'In {{ cwd }}.'}}\n"
        "session: {presets: {work: [general]}}\n"
        "allowlists: {capabilities: [filesystem.read, filesystem.write, source-control.read]}\n"
        "checks: {reads: {agent: scribe, can: [read]}}\n"
    )


def records(value, path=()):
    """Yield each record in a plan, with the way to it."""
    if isinstance(value, msgspec.Struct):
        yield path, value
        value = asdict(value)
    for key, part in value.items() if isinstance(value, dict) else ():
        yield from records(part, (*path, key))


def put(value, path, new):
    if not path:
        return new
    if isinstance(value, dict):
        return value | {path[0]: put(value.get(path[0]), path[1:], new)}
    return replace(value, **{path[0]: put(getattr(value, path[0]), path[1:], new)})


def record_types(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return {annotation}.union(*(record_types(field.type) for field in fields(annotation)))
    return set().union(*map(record_types, typing.get_args(annotation)))


def other_values(value, annotation):
    """Yield values for a field that differ from `value`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        yield from other_values(value, arguments[0])
        yield from [None] * (value is not None and type(None) in arguments)
    elif origin is typing.Literal:
        yield from (each for each in arguments if each != value)
    elif origin is dict:
        for key, part in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: other} for other in other_values(part, arguments[1]))
    elif origin is tuple:
        if arguments[0] is str:
            yield (*(value or ()), "present")  # A known tool that no list has.
        elif value:
            yield value[:-1]
    elif annotation in (bool, int, str):
        yield {bool: lambda: not value, int: lambda: (value or 0) + 1, str: lambda: f"{value}x"}[
            annotation
        ]()


def test_a_change_to_any_field_is_shown(whole_plan):
    found = [*records(whole_plan)]
    assert {type(record) for _, record in found} == record_types(Plan)
    unseen = set()
    for path, record in found:
        for field in fields(record):
            for other in other_values(getattr(record, field.name), field.type):
                if field.name == "also_selects":
                    other = ("workflow",)
                changed = put(whole_plan, (*path, field.name), other)
                if changed == whole_plan or (field.name, other) == ("entries", without(whole_plan)):
                    continue
                if not (diff_plans(whole_plan, changed) and diff_plans(changed, whole_plan)):
                    unseen.add(f"{type(record).__name__}.{field.name}")

    # A digest follows from the rest, and whatever a policy is made of is closed on both sides.
    assert unseen == {"Entry.digest", "Plan.sources"}


def without(plan):
    """Other entries select this one, so no plan lacks it alone."""
    return {id: entry for id, entry in plan.entries.items() if id != "agents_control"}


def with_later_field(record, value):
    later = msgspec.defstruct(
        "Later", [("later", int, 0)], bases=(type(record),), frozen=True, kw_only=True
    )
    return later(**asdict(record), later=value)


def test_a_field_that_is_added_later_widens_when_it_changes(whole_plan):
    missed = []
    for path, record in records(whole_plan):
        old, new = (put(whole_plan, path, with_later_field(record, value)) for value in (1, 2))
        if not (widens(old, new) and widens(new, old)):
            missed.append(path)

    assert missed == []


@pytest.mark.parametrize("section", ["deny", "rules", "segments", "checks", "baselines"])
def test_so_does_one_in_a_part_that_is_new(whole_plan, section):
    record = next(iter(getattr(whole_plan, section).values()))

    assert not widens(whole_plan, put(whole_plan, (section, "new"), with_later_field(record, 0)))
    assert widens(whole_plan, put(whole_plan, (section, "new"), with_later_field(record, 1)))


texts = st.lists(st.sampled_from(["a", "ab", "b", " ", " ", "\n", ".", "字"]), max_size=12).map(
    "".join
)


@settings(max_examples=500)
@given(texts, texts)
def test_a_word_diff_holds_both_texts(old, new):
    pieces = word_diff(old, new)

    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new
