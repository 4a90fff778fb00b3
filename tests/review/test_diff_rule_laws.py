"""`diff` on files, commands and sites, against brute force through the judge."""

from collections import Counter
from functools import cache
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from obagent.judge.commands.walk import parse
from obagent.judge.paths import Location, Roots
from obagent.judge.reach import Reach
from obagent.judge.rules import Fetch, Read, Rules, Run, Write
from obagent.judge.sites import Site
from obagent.plan.model import Only, Rule
from obagent.plan.names import POWER_OF
from obagent.plan.record import names
from obagent.review.diff import diff_plans
from support import compiled
from support.strategies import some

AGENTS = {
    "reader": "[filesystem.read]",
    "writer": "[filesystem.read, filesystem.write, network.fetch]",
    "runner": "[shell.execute]",
}
CLOSING = {
    "read": ["a", "A/", "./a", "a/b", "*.k", "a/*.k", "./**/b", "*", "~/", "~/.c/", "//etc/"],
    "fetch": ["*", "a.org", "*.a.org", "A.org:80", "*:80", "b.a.org", "*.org"],
    "run": ["git", "git push", "git push -f", "rm", "rm -rf", "rm -r", "* --yes", "grep", "*"],
}
OPENING = {
    "read": ["a", "a/", "a/b", "b/", "*.k", "**/b", "./", "a/*", "~/.c/", "//etc/b"],
    "fetch": CLOSING["fetch"],
    "run": ["git", "git push", "git log", "git * -n", "rm -rf a", "env", "uv", "pytest", "py*"],
}
for patterns in (CLOSING, OPENING):
    patterns["write"] = patterns["read"]

ROOTS = Roots("/home/u/work", "/home/u")
NAMES = ["a", "A", "b", "x.k"]
PATHS = [
    ROOTS.locate("/".join((folder, *parts)))
    for folder, depth in (("/home/u/work", 3), ("/home/u", 2), ("/home/u/.c", 1), ("/etc", 1))
    for length in range(1, depth + 1)
    for parts in product(NAMES, repeat=length)
]
HOSTS = ["a.org", "b.a.org", "c.a.org", "c.b.a.org", "c.org", "c.net", "192.0.2.1"]
COMMANDS = [
    *("git", "git log", "git log -n", "git push", "git push -f", "git push -n", "git -C a push"),
    *("rm a", "rm -r a", "rm -rf a", "rm -fr b", "pytest", "python --yes", "ls", "$X push"),
]
LINES = [form % line for line in COMMANDS for form in ("%s", "env %s", "uv run %s", "%s | grep a")]
TARGETS = {
    "read": PATHS,
    "write": PATHS,
    "fetch": [Site(host, port) for host in HOSTS for port in (80, 443)],
    "run": LINES,
}
STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


def rules_on(verb):
    return st.builds(
        Rule,
        action=st.sampled_from(["deny", "deny", "ask"]),
        applies_to=st.sampled_from(["all", "all", "main", "children", ("main", "r*"), ("writer",)]),
        except_=some(OPENING[verb], most=2).map(names),
        sandbox=st.sampled_from([True, True, False]),
        **{verb: some(CLOSING[verb], 1, 2).map(names)},
    )


@st.composite
def edits(draw, verbs):
    """Two settings of the rules that differ in one gate, one field of a gate, or one list."""
    verb = st.sampled_from(verbs)
    rule = verb.flatmap(rules_on)
    lists = verb.flatmap(lambda v: st.tuples(st.just(v), some(OPENING[v], most=2).map(names)))
    old = draw(
        st.fixed_dictionaries({"g": rule}, optional={"h": rule} | dict.fromkeys(AGENTS, lists))
    )
    key = draw(st.sampled_from(["g", "g", "h", *AGENTS]))
    new = old | {key: draw(lists if key in AGENTS else rule)}
    if key == "g":
        [own] = (each for each in verbs if getattr(old["g"], each))
        field = draw(st.sampled_from(["action", "applies_to", "except_", "sandbox", own]))
        new["g"] = replace(old["g"], **{field: getattr(draw(rules_on(own)), field)})
    if draw(st.booleans()) and key != "g":
        del new["g"]
    return old, new


def plans():
    entries = ", ".join(
        f"{id}: {{when: W., persona: P., capabilities: {capabilities}}}"
        for id, capabilities in AGENTS.items()
    )
    unused = "general: {disabled: true}, code_review: {disabled: true}"
    base = compiled(f"entries: {{{entries}, {unused}}}")

    def plan_of(setting):
        entries = dict(base.entries)
        for id in setting.keys() & AGENTS.keys():
            child = replace(entries[id].child, only=Only(**dict([setting[id]])))
            entries[id] = replace(entries[id], child=child)
        rules = {name: setting[name] for name in sorted(setting.keys() - AGENTS.keys())}
        return replace(base, rules=rules, entries=entries)

    return plan_of


@cache
def action(verb, target):
    if verb == "run":
        return Run(parse(target), lambda operand: ())
    return {"read": Read, "write": Write, "fetch": Fetch}[verb](target)


class Oracle:
    """How tightly one agent is held, target by target. It compares no patterns."""

    def __init__(self, plan, agent):
        self.rules = Rules(plan, agent)
        self.holder = Reach(plan).ways(agent)[0][1]
        self.shell = agent in ("main", "runner")
        self.powers = {power for tool in self.holder.tools for power in plan.powers.get(tool, ())}

    def holds(self, verb, target):
        """Return the verdict on a call, and what is held against a program."""
        astray = verb in ("read", "write") and not self.shell and target.anchor != "./"
        if POWER_OF[verb] not in self.powers or astray:
            return 2, True, True
        verdict = STRICTNESS[self.rules.decide(action(verb, target)).verdict]
        if verb == "run" or not self.shell:
            return verdict, True, True
        bounds = [bound for bound in self.rules.on(verb) if bound.sandbox]
        if verb == "fetch":
            return verdict, any(bound.sites.matches(target) for bound in bounds), True
        declared = any(bound.paths.matches(target) for bound in bounds)
        return verdict, declared, not self.holder.paths(verb, "shell").matches(target)


def loosens(was, now, verb, target):
    return any(a > b for a, b in zip(was.holds(verb, target), now.holds(verb, target), strict=True))


def target_of(verb, example):
    return Site.of(f"https://{example}") if verb == "fetch" else Location.of(example)


def compare(old, new, verbs, seen):
    changes = diff_plans(old, new)
    gains = [change for change in changes if change.effect == "widen"]
    for freed in [gain for gain in gains if gain.summary.endswith(("a sandbox", "'s proxy"))]:
        agent = freed.subject.split(", ")[0]
        assert Oracle(old, agent).rules.sandboxed != Oracle(new, agent).rules.sandboxed
        gains.remove(freed)  # It is no gain of a path or a site, and must not stand in for one.
    seen[bool(gains)] += 1
    assert changes or old == new
    for agent in ("main", *AGENTS):
        was, now = Oracle(old, agent), Oracle(new, agent)
        own = [gain for gain in gains if agent in gain.subject.split(", ")]
        if not own:
            assert not [(v, str(t)) for v in verbs for t in TARGETS[v] if loosens(was, now, v, t)]
        for _, verb, example in (e for gain in own for e in gain.examples if e[0] == agent):
            assert loosens(was, now, verb, target_of(verb, example)), (agent, verb, example)
            seen["examples"] += 1
        # An agent that is named with others gains something too.
        sure = [gain for gain in own if gain.examples and "nothing shows" not in str(gain.details)]
        for gain in sure:
            assert any(loosens(was, now, v, target_of(v, t)) for _, v, t in gain.examples)
    return gains


def holds_for(verbs, examples):
    plan_of, seen = plans(), Counter()

    @settings(max_examples=examples)
    @given(edits(verbs))
    def check(pair):
        one, other = map(plan_of, pair)
        for old, new in ((one, other), (other, one)):
            for gain in compare(old, new, verbs, seen):
                # Only a gate on `~/` can close the project in a way that no example shows.
                shown = gain.examples or "nothing shows" in "".join(gain.details)
                assert shown or verbs == ["run"]

    check()
    assert min(seen[True], seen[False]) > examples / 4
    return seen


def test_no_gain_of_a_path_is_missed_and_each_example_is_one():
    assert holds_for(["read", "write"], 120)["examples"] > 100


def test_no_gain_of_a_site_is_missed_and_each_example_is_one():
    assert holds_for(["fetch"], 120)["examples"] > 50


def test_no_gain_of_a_command_is_missed():
    holds_for(["run"], 200)


def test_a_rewrite_that_keeps_the_set_is_neutral():
    plan_of = plans()
    respelled = {"a": "**/A", "a/b": "./A/b/", "*.k": "**/*.K", "a.org": "A.ORG."}
    inside = {"a": "b/a", "a/b": "a/b/c", "~/": "~/.c/", "*.org": "a.org", "git": "git push"}

    @settings(max_examples=80)
    @given(st.sampled_from([*CLOSING]).flatmap(lambda v: st.tuples(st.just(v), rules_on(v))))
    def check(drawn):
        verb, rule = drawn
        patterns = getattr(rule, verb)
        split = {
            f"part_{n}": replace(rule, **{verb: (respelled.get(pattern, pattern),)})
            for n, pattern in enumerate(patterns)
        }
        # A sandbox holds a named path better than a bare name that covers it.
        more = names(inside.get(p, p) for p in patterns if p != "a")
        padded = {"g": replace(rule, **{verb: names(patterns + more)})}
        for rewritten in (split, padded):
            old, new = plan_of({"g": rule}), plan_of(rewritten)
            changes = diff_plans(old, new) + diff_plans(new, old)
            assert {change.effect for change in changes} <= {"neutral"}

    check()
