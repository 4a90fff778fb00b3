import json
import re
from pathlib import Path

from obagent import load_plan
from obagent.source.schema import load_schema
from support import diagnostics, obagent, write


def test_a_first_policy_compiles_with_review_on():
    assert obagent("init").exit_code == 0
    assert diagnostics() == []
    assert "subagent_code_review" in load_plan("policy.plan.json").view().agent().tools


def test_its_comments_show_things_that_work():
    obagent("init")
    text = Path("policy.yml").read_text()
    write(
        "policy.yml", re.sub(r"^( *)# (?=(docs_writer|gates):|  )", r"\1", text, flags=re.MULTILINE)
    )
    assert diagnostics() == []
    plan = load_plan("policy.plan.json")
    assert ("docs_writer" in plan.entries, plan.view().verdict("web_search")) == (True, "ask")


def test_it_lists_the_hosts_that_are_here():
    obagent("init")
    assert re.search(r"^host:\n  targets: \[.*\bdsh\b", Path("policy.yml").read_text(), re.M)


def test_editors_find_the_schema():
    obagent("init team/agents.yml")
    named = re.search(r"\$schema=(\S+)", Path("team/agents.yml").read_text())[1]
    assert json.loads(Path("team", named).read_text()) == json.loads(obagent("schema").stdout)


def test_it_overwrites_nothing():
    write("policy.yml", "Mine.")
    assert obagent("init").exit_code == 1
    assert Path("policy.yml").read_text() == "Mine."


def test_every_key_has_a_description_for_editors():
    def undescribed(schema):
        if not isinstance(schema, dict):
            return []
        bare = [
            key for key, rule in schema.get("properties", {}).items() if "description" not in rule
        ]
        return bare + [key for inner in schema.values() for key in undescribed(inner)]

    assert undescribed(load_schema("policy")) + undescribed(load_schema("inventory")) == []
