"""Laws of the rules on files, commands and sites, held to the judge's verdict on samples."""

import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from obagent.judge.commands.walk import parse
from obagent.judge.paths import Location, PathSet
from obagent.judge.reach import Reach
from obagent.judge.rules import Fetch, Read, Rules, Run, Write
from obagent.judge.sites import Site, SiteSet
from obagent.pipeline.compiling import compile_policy
from obagent.plan.names import HOST_CHILDREN, MAIN
from support import write
from support.strategies import BASE, PATHS, SITES, build, keys, only, rules

FILES = [
    Location.of(folder + name)
    for folder in ("", "docs/", "docs/api/", "Docs/", "secrets/", "src/", "src/tmp/", "~/notes/")
    for name in ("a.py", "a.key", ".env")
]
URLS = [f"https://{host}/" for host in ("example.com", "docs.example.com", "example.org", "x.test")]
LINES = ["git status", "git -C a push", "npm test", "rm -r -f a", "ls"]
ACTIONS = [
    *map(Read, FILES),
    *map(Write, FILES),
    *map(Fetch, URLS),
    *(Run(parse(line), lambda operand: ()) for line in LINES),
]
AGENTS = [MAIN, "general", "code_review", HOST_CHILDREN]
STRENGTH = {"deny": 0, "ask": 1, "allow": 2}
NO_SHELL = {"no_shell": {"capabilities": ["shell.execute"], "tools": ["create_worktree"]}}

ruled = st.fixed_dictionaries(
    {
        "gates": keys(one=rules, two=rules),
        "entries": keys(general=st.fixed_dictionaries({"only": only})),
    }
)


def assert_no_gain(before, after):
    for agent in AGENTS:
        old, new = Rules(before, agent), Rules(after, agent)
        for action in ACTIONS:
            assert STRENGTH[new.decide(action).verdict] <= STRENGTH[old.decide(action).verdict]


@settings(max_examples=40)
@given(ruled, rules)
def test_adding_a_rule_never_opens_anything(data, rule):
    assert_no_gain(
        build(BASE | data), build(BASE | data | {"gates": data["gates"] | {"added": rule}})
    )


@settings(max_examples=80)
@given(ruled, ruled)
def test_a_layer_never_touches_more_than_its_baseline(data, layer):
    baseline = build(BASE | data, "org.yml")
    own = {f"own_{name}": gate for name, gate in layer["gates"].items()}
    assume(plan := build(BASE | layer | {"extends": ["org.yml"], "gates": own}))
    assert_no_gain(baseline, plan)


@settings(max_examples=40)
@given(ruled)
def test_what_cannot_be_read_cannot_be_written_and_a_child_never_asks(data):
    plan = build(BASE | data)
    for agent in AGENTS:
        judge = Rules(plan, agent)
        for at in FILES:
            assert (
                STRENGTH[judge.decide(Write(at)).verdict]
                <= STRENGTH[judge.decide(Read(at)).verdict]
            )
        assert agent == MAIN or all(judge.decide(each).verdict != "ask" for each in ACTIONS)


@settings(max_examples=40)
@given(ruled, st.booleans())
def test_reach_has_all_that_the_judge_lets_through(data, shell):
    plan = build(BASE | data | {"gates": data["gates"] | ({} if shell else NO_SHELL)})
    reach = Reach(plan)
    for agent in (MAIN, "general"):
        judge = Rules(plan, agent)
        for verb, action in (("read", Read), ("write", Write)):
            for at in (at for at in FILES if at.anchor == "./"):
                allowed = judge.decide(action(at)).verdict != "deny"
                reached = reach.paths(agent, verb).matches(at)
                assert reached >= allowed
                assert reached == allowed or shell or agent == MAIN  # Those have further ways.
        for url in URLS:
            assert reach.sites(agent).matches(Site.of(url)) >= (
                judge.decide(Fetch(url)).verdict != "deny"
            )


@settings(max_examples=40)
@given(ruled, st.sampled_from([MAIN, "general"]))
def test_a_cannot_that_passes_is_refused_on_every_sample(data, agent):
    claims = [{verb: path} for verb in ("read", "write") for path in PATHS]
    claims += [{"fetch": site} for site in SITES]
    checks = {f"c{n}": {"agent": agent, "cannot": [claim]} for n, claim in enumerate(claims)}
    result = compile_policy(write("policy.yml", json.dumps(BASE | data | {"checks": checks})))
    failed = {d.message.split("`")[1] for d in result.diagnostics if d.code == "check-failed"}
    judge = Rules(result.draft, agent)
    for name, check in checks.items():
        [(verb, pattern)] = check["cannot"][0].items()
        if verb == "fetch":
            tried = [Fetch(u) for u in URLS if SiteSet.closing([pattern]).matches(Site.of(u))]
        else:
            covered = (at for at in FILES if PathSet.closing([pattern]).matches(at))
            tried = [(Read if verb == "read" else Write)(at) for at in covered if at.anchor == "./"]
        assert name in failed or all(judge.decide(each).verdict == "deny" for each in tried)
