"""The Python view and the plugin's give the same answers. The plugin's runs inside DSH."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from obagent.diagnostics import Refusal
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from support.strategies import build, policies, some

HERE = Path(__file__).parent
VECTORS = json.loads((HERE / "view_vectors.json").read_bytes())
each_vector = pytest.mark.parametrize("name", VECTORS["cases"])


def case(name):
    vector = VECTORS["cases"][name]
    plan = VECTORS["plan"] | {"session": VECTORS["plan"]["session"] | vector.get("session", {})}
    return plan, VECTORS["given"] | vector["given"], vector["expected"]


def in_python(plan, question):
    plan = msgspec.convert(plan, Plan)

    def agent(name):
        id, _, mode = name.partition("/")
        found = view.agent(id, mode or None, question["variables"])
        return {"tools": [*found.tools], "prompt": found.prompt}

    try:
        view = plan.view(
            question.get("select"),
            enabled=question.get("enabled"),
            host_tools=question["hostTools"],
        )
        return {
            "enabled": view.enabled,
            "selected": [*view.selected],
            "active": [*view.active],
            "unavailable": {id: why for id in plan.entries if (why := view.unavailable(id))},
            "verdicts": {tool: view.verdict(tool) for tool in question["calls"]},
            "agents": {name: agent(name) for name in question["agents"]},
        }
    except Refusal as refusal:
        return {"refused": refusal.diagnostics[0].code}


def in_plugin(dsh, plan, question):
    source = "return (await ctx.get('loader').import(url)).answer(plan, question)"
    return dsh.js(source, url=(HERE / "view.mjs").as_uri(), plan=plan, question=question)


@each_vector
def test_python_passes_the_vectors(name):
    plan, question, expected = case(name)

    assert in_python(plan, question) == expected


@each_vector
def test_the_plugin_passes_the_vectors(bare, name):
    plan, question, expected = case(name)

    assert in_plugin(bare, plan, question) == expected


@settings(max_examples=60)
@given(policies, st.data())
def test_both_agree_on_random_policies(bare, policy, data):
    plan = build(policy)
    assume(plan)
    known = sorted(plan.powers)
    lacking = data.draw(some(known, most=30))
    children = [id for id, entry in plan.entries.items() if entry.child]
    question = {
        "select": data.draw(st.none() | some([*plan.entries, *plan.session.presets], most=5)),
        "enabled": data.draw(st.none() | st.booleans()),
        "hostTools": [tool for tool in known if tool not in lacking],
        "calls": [*known, "mcp__gh__later", "subagent_scout", "subagent_general_session"],
        "agents": ["main", *children, *(f"{id}/one-shot" for id in children)],
        "variables": {"parent": "P"},
    }
    plan = json.loads(encode_plan(plan))

    assert in_plugin(bare, plan, question) == in_python(plan, question)
