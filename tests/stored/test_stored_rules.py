"""A policy with rules, and its `obagent.plan/2`, still open. Never change the files in 2/project/."""

import shutil
from pathlib import Path

from obagent import load_plan
from obagent.judge.commands.walk import parse
from obagent.judge.paths import Location
from obagent.judge.rules import Fetch, Read, Rules, Run, Write
from support import obagent

PROJECT = Path(__file__).with_name("2") / "project"


def test_a_plan_keeps_its_rules():
    plan = load_plan(PROJECT / "policy.plan.json")
    main, tester = Rules(plan, "main"), Rules(plan, "tester")

    assert main.decide(Read(Location.of("a.key"))).rules == ("gates.keys",)
    assert main.decide(Read(Location.of("test/a.key"))).verdict == "allow"
    assert main.decide(Run(parse("git push"), lambda _: ())).verdict == "ask"
    assert main.decide(Fetch("https://a.example.com")).verdict == "allow"
    assert tester.decide(Write(Location.of("a"))).rules == ("entries.tester.only.write",)
    assert (plan.targets, plan.sources) == (("claude-code", "dsh"), ("tester.md",))


def test_its_policy_compiles_to_no_more():
    shutil.copytree(PROJECT, "project")
    result = obagent("diff project/policy.plan.json project/policy.yml --fail-on widen")
    assert result.exit_code == 0, result.output
