"""Laws that hold for every policy."""

import json
from itertools import chain, combinations
from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from obagent.edits.migrating import migrate_file
from obagent.pipeline.compiling import compile_policy
from obagent.plan.codec import decode_plan, encode_plan
from support import strategies, write
from support.strategies import BASE, build, keys, policies, some

STRENGTH = {"deny": 0, "ask": 1, "allow": 2}


def shuffled(data, random):
    if isinstance(data, dict):
        return {key: shuffled(data[key], random) for key in random.sample([*data], len(data))}
    return random.sample(data, len(data)) if isinstance(data, list) else data


def child_tools(plan):
    view = plan.view()
    tools = {id: {*view.agent(id).tools} for id, entry in plan.entries.items() if entry.child}
    authorable = {*chain(*plan.authoring.capabilities.values())}
    return tools | {"(host)": {*plan.host_children.tools}, "(authored)": authorable}


def widest(plan):
    return plan.view(None if plan.session.locked else plan.entries)


def assert_no_gain(before, after):
    for id, tools in child_tools(after).items():
        assert tools <= child_tools(before)[id], id
    for tool in [*widest(before).known_tools, "mcp__gh__later"]:
        assert STRENGTH[widest(after).verdict(tool)] <= STRENGTH[widest(before).verdict(tool)] or (
            tool.startswith("subagent_") and tool not in widest(after).known_tools
        ), tool


@given(policies, st.randoms(use_true_random=False))
def test_the_order_of_keys_gates_and_lists_never_changes_the_bytes(data, random):
    assume(plan := build(data))
    assert encode_plan(build(shuffled(data, random))) == encode_plan(plan)
    assert decode_plan(encode_plan(plan), "plan") == plan


@given(policies, strategies.gates)
def test_adding_a_gate_never_adds_a_tool(data, gate):
    before, after = build(data), build(data | {"gates": data.get("gates", {}) | {"added": gate}})
    assume(before and after)
    assert_no_gain(before, after)


@given(policies, st.sampled_from(["capabilities", "readOnlyTools"]), st.integers(0, 8))
def test_narrowing_an_allowlist_never_adds_a_tool(data, key, index):
    assume(before := build(data))
    default = before.allowlists.capabilities if key == "capabilities" else ["read", "glob", "grep"]
    names = [*data.get("allowlists", {}).get(key, default)]
    del names[index % len(names)]
    assume(after := build(data | {"allowlists": data.get("allowlists", {}) | {key: names}}))
    assert_no_gain(before, after)


def spelled_out(data, plan):
    """Make a baseline state what it left to the defaults, so that all of it is a ceiling."""
    entries = {
        id: {"disabled": id not in plan.entries, **data.get("entries", {}).get(id, {})}
        for id in (
            "code_review",
            "general",
            "workflow",
            "subagent_native",
            "agent_authoring",
            "agents_control",
        )
    }
    for id, permission in (("code_review", "readonly"), ("general", "full")):
        if "capabilities" not in entries[id]:
            entries[id].setdefault("permission", permission)
    allowlists = {"capabilities": [*plan.allowlists.capabilities], "paths": [], "models": ["*"]}
    authoring = {"maxEntries": 16, "capabilities": [*plan.authoring.capabilities]}
    return data | {
        "entries": data.get("entries", {}) | entries,
        "allowlists": allowlists | data.get("allowlists", {}),
        "authoring": authoring | data.get("authoring", {}),
        "session": {"childReplyToParent": True} | data.get("session", {}),
    }


one_section = st.sampled_from([*strategies.sections]).flatmap(
    lambda name: st.fixed_dictionaries({name: strategies.sections[name]})
)


@settings(max_examples=300)
@given(policies, one_section)
def test_a_layer_never_gets_more_than_its_baseline(data, layer):
    assume(plain := build(data))
    assume(baseline := build(spelled_out(data, plain), "org.yml"))
    plan = build({"version": 1, "defaultsRevision": 6, "extends": ["org.yml"], **layer})
    assume(plan)
    ceilings = child_tools(baseline)
    for id, tools in child_tools(plan).items():
        # A new entry may have what any child may; a new mode brings the reply with it.
        assert tools - {"send_message"} <= ceilings.get(id, ceilings["(host)"]), id
    for name, gate in baseline.deny.items():
        assert plan.deny[name] == gate
    for id in plan.entries.keys() & baseline.entries:
        old, new = baseline.entries[id].child, plan.entries[id].child
        if old and old.limits and old.limits.max_turns:
            assert new.limits.max_turns <= old.limits.max_turns
    assert plan.authoring.max_entries * plan.authoring.enabled <= baseline.authoring.max_entries
    assert plan.session.locked >= baseline.session.locked
    assert plan.session.child_reply_to_parent <= baseline.session.child_reply_to_parent
    assert {*plan.allowlists.capabilities} <= {*baseline.allowlists.capabilities}
    for folder in plan.allowlists.paths:
        assert any(f"{folder}/".startswith(f"{listed}/") for listed in baseline.allowlists.paths)


NATIVES = ["workflow", "ralph", "subagent_native", "agent_authoring", "agents_control"]
OPENABLE = ["workflow", "ralph", "subagent", "subagent_fork", "agent_create", "send_message"]


@settings(max_examples=60)
@given(some(NATIVES, 1), some(OPENABLE, 1, 2))
def test_a_tool_that_a_baseline_shuts_by_disabling_its_entry_stays_shut(disabled, opens):
    baseline = build(BASE | {"entries": {id: {"disabled": True} for id in disabled}}, "org.yml")
    own = {"entries": {"mine": {"when": "W.", "opens": opens}}}
    plan = build(BASE | own | {"extends": ["org.yml"]})

    assert (plan is not None) == ({*opens} <= widest(baseline).offered)
    assert plan is None or widest(plan).offered <= widest(baseline).offered


old_ids = ["code_audit", "fork", "code_review", "general"]
old_files = keys(
    entries=keys(**dict.fromkeys(old_ids, strategies.child_keys)),
    session=keys(presets=keys(work=some([*old_ids, "ghost"], most=5))),
    checks=keys(safe=st.sampled_from([{"agent": id, "cannot": ["present"]} for id in old_ids])),
)


@given(old_files, st.integers(0, 3), st.sampled_from([None, 2]))
def test_migrating_twice_equals_migrating_once(data, revision, indent):
    file = write("old.yml", json.dumps(BASE | data | {"defaultsRevision": revision}, indent=indent))
    in_memory = compile_policy(file).plan
    migrate_file(file, write=True)
    once = file.read_bytes()
    assert migrate_file(file, write=True) is None
    assert compile_policy(file).plan == in_memory
    file.write_bytes(once.replace(b'"defaultsRevision": 6', b'"defaultsRevision": %d' % revision))
    assert migrate_file(file, write=True)
    assert file.read_bytes() == once


def reached_by_brute_force(plan):
    """Try every selection, and follow each open tool to the child that it starts."""
    children, reached = child_tools(plan), set()
    ids = [*plan.entries]
    every = chain.from_iterable(combinations(ids, size) for size in range(len(ids) + 1))
    views = (
        [plan.view()] if plan.session.locked else [plan.view(enabled=False), *map(plan.view, every)]
    )
    for tools in {view.offered for view in views}:
        started = {
            id for id in children if id in plan.entries and tools & {*plan.entries[id].opens}
        }
        if tools & {"subagent", "subagent_fork", "workflow", "ralph", "spawn_teammate"}:
            started.add("(host)")
        if "agent_create" in tools and plan.authoring.max_entries and not plan.session.locked:
            started.add("(authored)")
        reached |= tools | {
            tool for id in started for tool in children[id] if tool != "send_message"
        }
    return reached


@settings(max_examples=40)
@given(policies, some(strategies.CAPABILITIES, 1))
def test_checks_agree_with_trying_every_selection(data, closed):
    gate = {"closed": {"capabilities": closed, "appliesTo": "main"}}
    data = data | {"gates": data.get("gates", {}) | gate}
    assume(plan := build(data))
    reached = reached_by_brute_force(plan)
    reached |= {power for tool in reached for power in plan.powers.get(tool, ())}
    claims = [*strategies.CAPABILITIES, *plan.powers]
    checks = {f"c{n}": {"agent": "main", "cannot": [claim]} for n, claim in enumerate(claims)}
    write("policy.yml", json.dumps(data | {"checks": checks}))
    found = compile_policy(Path("policy.yml")).diagnostics
    failed = {each.message.split("`")[5] for each in found if each.code == "check-failed"}
    assert failed == reached & {*claims}
