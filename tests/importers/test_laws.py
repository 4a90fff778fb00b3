"""Import never gives more than the source, by a plain model of what each host does."""

import json
import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.edits.importers.importing import import_into
from obagent.judge.commands.walk import parse
from obagent.judge.paths import Location
from obagent.judge.rules import Read, Rules, Run, Write
from obagent.pipeline.compiling import compile_policy
from support import write

STRICTNESS = ["allow", "ask", "deny"].index
LINES = [
    f"{program} {words}".strip()
    for program in ("git", "gitk", "rm")
    for words in ("", "push", "push -f", "push a main", "log", "-rf a", "a -f b", "pushy main")
]
PATHS = ["a.env", ".env", "x/.env", "src/a.ts", "src/x/a.ts", "x/src/a.ts", "src.ts", "sa/b.ts"]
commands = st.one_of(
    st.just("*"),
    st.builds(
        lambda line, cut, length, end: (
            (line[:cut] + "*" * bool(length) + line[cut + length :]) + end
        ),
        st.sampled_from(LINES),
        st.integers(0, 12),
        st.integers(0, 6),
        st.sampled_from(["", "*", " *"]),
    ),
)
paths = st.sampled_from(
    [
        "*",
        "*.env",
        ".env",
        "src/*",
        "src/*.ts",
        "*/a.ts",
        "s*.ts",
        "**/src/**",
        "src",
        "src*",
        "*x*",
    ]
)
actions = st.sampled_from(["allow", "ask", "deny"])


def matches(pattern, text):
    regex = ".*".join(map(re.escape, pattern.split("*")))
    return re.fullmatch(re.sub(r"\\ \.\*$", "( .*)?", regex), text)


def plan_of(name, text):
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "policy.yml")
        import_into(policy, [write(Path(folder, name), text)], None)
        return compile_policy(policy).plan if policy.exists() else None


def verdict(plan, agent, tool, action):
    if plan is None:
        return "allow"
    if agent == "main":
        whole = plan.view().verdict(tool)
    else:
        whole = "allow" if tool in plan.entries[agent].child.tools else "deny"
    return max(whole, Rules(plan, agent).decide(action).verdict, key=STRICTNESS)


def running(line):
    return Run(parse(line), lambda _: ())


@settings(max_examples=150)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "*": actions,
            "bash": actions | st.dictionaries(commands, actions, max_size=4),
            "read": actions | st.dictionaries(paths, actions, max_size=3),
            "edit": actions | st.dictionaries(paths, actions, max_size=3),
            "ed*": actions,
        },
    ).flatmap(lambda rules: st.permutations([*rules.items()])),
    st.sampled_from(["main", "scout"]),
)
def test_opencode_s_rules_are_never_loosened(rules, agent):
    config = {"permission": dict(rules)}
    if agent == "scout":
        config = {"agent": {agent: {"description": "Looks.", "prompt": "Look.", **config}}}
    plan = plan_of("opencode.json", json.dumps(config))
    calls = [("bash", "bash", line, running(line)) for line in LINES]
    calls += [("read", "read", path, Read(Location.of(path))) for path in PATHS]
    calls += [("edit", "write", path, Write(Location.of(path))) for path in PATHS]
    for permission, tool, text, action in calls:
        source = "allow"
        for name, value in rules:
            for pattern, each in value.items() if isinstance(value, dict) else [("*", value)]:
                source = each if matches(name, permission) and matches(pattern, text) else source
        assert STRICTNESS(verdict(plan, agent, tool, action)) >= STRICTNESS(source), text


@settings(max_examples=100)
@given(st.lists(commands, max_size=3), st.lists(commands, max_size=3))
def test_claude_code_s_rules_are_never_loosened(deny, ask):
    rules = {"deny": deny, "ask": ask}
    stated = {action: [f"Bash({rule})" for rule in some] for action, some in rules.items()}
    plan = plan_of("settings.json", json.dumps({"permissions": stated}))
    for line in LINES:
        met = (action for action, some in rules.items() if any(matches(r, line) for r in some))
        got = verdict(plan, "main", "bash", running(line))
        assert STRICTNESS(got) >= STRICTNESS(next(met, "allow")), line


GIVES = {"Read": "read", "Grep": "grep", "Write": "write", "WebFetch": "web_fetch", "Bash": "bash"}
DAMAGE = ["*", "!", "(", ")", "(x)", " except ", "not ", "\n* ", "\n- ", '"', "[", "|", "$(", ": "]
names = st.lists(st.sampled_from([*GIVES]), min_size=1, max_size=3, unique=True)


@settings(max_examples=150)
@given(names, names, st.lists(st.tuples(st.integers(0, 5), st.sampled_from(DAMAGE)), max_size=2))
def test_a_damaged_list_gives_no_tool_that_it_did_not_name_or_that_it_denied(
    allowed, denied, damage
):
    lists = [[*allowed], [*denied]]
    for place, text in damage:
        some = lists[place % 2]
        some[place // 2 % len(some)] = text + some[place // 2 % len(some)]
    fields = f"tools: {', '.join(lists[0])}\ndisallowedTools: {', '.join(lists[1])}"
    plan = plan_of("scout.md", f"---\ndescription: Looks.\n{fields}\n---\nLook.\n")
    got = {name for name, tool in GIVES.items() if tool in plan.entries["scout"].child.tools}
    assert got <= {*allowed} - {*denied} if damage else got == {*allowed} - {*denied}
