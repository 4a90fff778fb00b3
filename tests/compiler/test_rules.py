"""Gates on files, commands and sites, `only`, and the checks that name patterns."""

from pathlib import Path

import pytest

from obagent.judge.commands.walk import parse
from obagent.judge.paths import Location
from obagent.judge.rules import Fetch, Read, Rules, Run, Write
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE
from support import compiled, diagnostics, errors, obagent, policy, write

WRITER = "{when: W., persona: P., capabilities: [filesystem.read, filesystem.write], %s}"
TESTER = "{when: W., persona: P., capabilities: [filesystem.read, shell.execute], %s}"


def decision(plan, agent, verb, text):
    if verb == "run":
        action = Run(parse(text), lambda operand: [Location.of(operand.path)])
    else:
        action = (
            Fetch(text)
            if verb == "fetch"
            else {"read": Read, "write": Write}[verb](Location.of(text))
        )
    return Rules(plan, agent).decide(action)


def verdict(*question):
    return decision(*question).verdict


def found(body):
    return [(row["code"], row["severity"]) for row in diagnostics(policy(body))]


def failure(body):
    return next(
        (r["message"] for r in diagnostics(policy(body)) if r["code"] == "check-failed"), None
    )


@pytest.mark.parametrize(
    ("gate", "verb", "closed", "open"),
    [
        ("read: ['*.key'], except: [test/]", "read", "a/B.KEY", "test/b.key"),
        ("read: [secrets/]", "write", "app/secrets/a", "secrets.md"),
        ("write: [./src/]", "write", "src/a", "docs/src/a"),
        ("write: [./src/]", "run", "echo x > src/a", "cat src/a"),
        ("read: [a.key]", "run", "cat a.key", "echo a.key >> .gitignore"),
        ("run: [git push]", "run", "git -C app push", "git stash push"),
        (
            "fetch: ['*'], except: ['*.example.com']",
            "fetch",
            "https://example.com",
            "https://WWW.example.com./",
        ),
        ("fetch: [example.com]", "run", "curl https://example.com/a", "curl https://example.org/"),
    ],
)
def test_a_gate_closes_its_patterns_and_leaves_the_tools(gate, verb, closed, open):
    plan = compiled(f"gates: {{g: {{{gate}}}}}")

    for agent in (MAIN, "general", HOST_CHILDREN, MODEL_MADE):
        assert decision(plan, agent, verb, closed).rules == ("gates.g",)
        assert verdict(plan, agent, verb, open) == "allow"
    assert plan.view().offered == compiled().view().offered


def test_the_strictest_gate_wins_and_a_child_cannot_ask():
    plan = compiled(
        "gates: {a: {action: ask, run: [git]}, b: {run: [git push], message: Ask Kim.}}"
    )

    assert verdict(plan, MAIN, "run", "git log") == "ask"
    assert verdict(plan, "general", "run", "git log") == "deny"
    refused = decision(plan, MAIN, "run", "git push")
    assert (refused.rules, refused.reason) == (
        ("gates.b",),
        "the gate `b` closes running `git push`. Ask Kim.",
    )


def test_only_binds_one_entry_and_says_what_would_work():
    only = "only: {run: [pytest, npm test], write: [.coverage], fetch: []}"
    plan = compiled(f"entries: {{tester: {TESTER % only}}}")

    assert verdict(plan, "tester", "run", "cd app && pytest -q > /dev/null") == "allow"
    assert (
        verdict(plan, "tester", "read", "src/a")
        == verdict(plan, "general", "write", "a")
        == "allow"
    )
    assert (
        verdict(plan, "tester", "write", "a")
        == verdict(plan, "tester", "fetch", "http://a.b")
        == "deny"
    )
    assert decision(plan, "tester", "run", "pytest; pip list").reason == (
        "`tester` may run only `npm test` and `pytest`, and this line runs `pip list`. Report what is missing."
    )
    tools = plan.entries["tester"].child.tools
    assert "bash" in tools and not {"run_code", "terminal_open"} & {*tools}


@pytest.mark.parametrize(
    ("whom", "bound"),
    [
        ("[test*]", {"tester"}),
        ("[main, general]", {MAIN, "general"}),
        ("[host-children]", {HOST_CHILDREN}),
        ("[children]", {"tester", "general", HOST_CHILDREN}),
    ],
)
def test_a_gate_can_list_its_agents(whom, bound):
    plan = compiled(f"""
        gates:
          files: {{read: [a], appliesTo: {whom}}}
          tools: {{tools: [todo_write], appliesTo: {whom}}}
        entries: {{tester: {{when: W., persona: P., permission: full}}}}
        """)

    for agent in (MAIN, "tester", "general", HOST_CHILDREN):
        expected = "deny" if agent in bound else "allow"
        assert verdict(plan, agent, "read", "a") == expected
        assert plan.view().decide("todo_write", agent).verdict == expected


@pytest.mark.parametrize(
    ("body", "code", "advice"),
    [
        ("gates: {g: {read: [/etc/]}}", "invalid-pattern", "//etc/"),
        ("gates: {g: {read: ['!a']}}", "invalid-pattern", "`except`"),
        ("gates: {g: {fetch: ['https://a.com/b']}}", "invalid-pattern", "a.com"),
        ("gates: {g: {write: [a], except: [/a]}}", "invalid-pattern", "./a"),
        ("entries: {general: {only: {write: [/docs]}}}", "invalid-pattern", "./docs"),
        ("checks: {c: {agent: main, cannot: [{read: /a}]}}", "invalid-pattern", "./a"),
        ("checks: {c: {agent: main, cannot: [{run: rm}]}}", "invalid-value", "shell.execute"),
        (
            "checks: {c: {agent: general, except: [general], cannot: [bash]}}",
            "unknown-entry",
            "fewer",
        ),
        ("gates: {g: {read: [a], run: [rm]}}", "conflicting-keys", "Make it two"),
        ("gates: {secret_files: {tools: [bash]}}", "conflicting-keys", "Make it two"),
        ("gates: {secret_files: {read: []}}", "invalid-value", "`disabled: true`"),
        ("gates: {g: {run: [rm], action: select}}", "invalid-value", "`deny` or `ask`"),
        ("gates: {g: {run: [rm], sandbox: false}}", "misplaced-key", "remove it"),
        ("gates: {g: {run: [rm], appliesTo: [genral]}}", "unknown-entry", "`general`"),
        ("gates: {g: {tools: [skill], except: [docs/]}}", "invalid-value", "`read`"),
        ("entries: {workflow: {only: {write: [a]}}}", "misplaced-key", "a gate"),
        ("gates: {g: {read: [./secrets/], except: [docs/]}}", "idle-pattern", "within"),
        ("gates: {g: {fetch: [a.com], except: [b.com]}}", "idle-pattern", "within"),
        ("gates: {g: {run: [git push], except: [npm test]}}", "idle-pattern", "within"),
        ("gates: {g: {fetch: [a.com], except: ['*']}}", "idle-pattern", "except less"),
        ("entries: {general: {only: {read: [a/], write: [b/]}}}", "idle-pattern", "`only.read`"),
        ("entries: {code_review: {only: {write: [docs/]}}}", "idle-pattern", "filesystem.write"),
    ],
)
def test_a_mistake_is_reported_at_its_place_with_the_remedy(body, code, advice):
    [row] = diagnostics(policy(body))
    assert (row["code"], row["line"]) == (code, 3)
    assert advice in row["help"]


def test_too_many_patterns_are_refused():
    assert errors(f"gates: {{g: {{read: {[f'a{n}' for n in range(20_001)]}}}}}") == [
        ("limit-exceeded", 3)
    ]


def test_closing_the_networks_tools_points_to_the_rule_that_keeps_the_shell():
    body = f"gates: {{g: {{capabilities: [network.fetch]}}}}\nentries: {{tester: {TESTER % 'name: T'}}}"
    assert 'fetch: ["*"]' in diagnostics(policy(body))[0]["help"]


@pytest.mark.parametrize(
    ("gate", "claim", "way"),
    [
        ("read: [secrets/]", "{read: secrets/prod/}", None),
        ("read: [secrets/], except: [secrets/prod/a]", "{read: secrets/prod/}", "→ secrets/prod/a"),
        ("read: [secrets/], sandbox: false", "{read: secrets/}", "main → bash"),
        ("read: [secrets/], action: ask", "{read: secrets/}", "main → "),
        ("read: [secrets/], appliesTo: main", "{read: secrets/}", "main → subagent_"),
        ("read: [~/.aws/]", "{read: ~/.aws/}", None),
        ("read: [.aws/]", "{read: ~/.aws/}", "main → bash"),
        ("write: [.github/workflows/]", "{write: .github/workflows/}", None),
        ("write: ['*.lock']", "{write: '*.lock'}", "main → bash"),
        ("fetch: ['*'], except: [a.com]", "{fetch: b.com}", None),
        ("fetch: [b.com]", "{fetch: b.com}", "main → bash"),
        ("fetch: ['*']", "network.fetch", None),
        ("fetch: ['*'], except: [a.com]", "network.fetch", "network.fetch"),
        ("write: [./]", "source-control.write", "main → bash"),
        ("write: [./]}, h: {fetch: ['*']", "source-control.write", None),
    ],
)
def test_a_check_counts_every_gap_as_open(gate, claim, way):
    said = failure(f"gates: {{g: {{{gate}}}}}\nchecks: {{c: {{agent: main, cannot: [{claim}]}}}}")
    assert said is None if way is None else way in said


def test_a_tool_that_no_rule_holds_is_a_way():
    body = "gates: {g: {read: [a]}}\nchecks: {c: {agent: main, cannot: [{read: a}]}}\n"
    labelled = "host: {tools: [mcp__fs__get]}\ncapabilities: {filesystem.read: [mcp__fs__get]}"
    assert failure(body) is None and "main → mcp__fs__get" in failure(body + labelled)


@pytest.mark.parametrize(
    ("paths", "holds"),
    [("[]", True), ("[~/notes]", True), ("[~/]", False), ("[/home/kim]", False), ("[..]", False)],
)
def test_a_childs_file_tools_reach_the_project_and_the_listed_folders(paths, holds):
    check = "checks: {c: {agent: code_review, cannot: [{read: ~/.config/}]}}"
    assert (failure(f"allowlists: {{paths: {paths}}}\n{check}") is None) == holds


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("agent: docs, can: [{write: docs/index.md}], cannot: [{write: ./src/}]", True),
        ("agent: docs, can: [{write: README.md}]", False),
        ("agent: docs, can: [{write: docs/}]", False),  # It has `docs/.env`.
        ("agent: docs, cannot: [{write: src/}]", False),  # It has `docs/src/`.
        ("agent: children, cannot: [{write: ./src/}]", False),
        ("agent: children, except: [general, host-children], cannot: [{write: ./src/}]", True),
        ("agent: '*', except: [children], can: [{read: src/a.py}, {fetch: a.com}]", True),
    ],
)
def test_can_needs_all_of_a_pattern_and_cannot_none(check, holds):
    entries = f"entries: {{docs: {WRITER % 'only: {write: [docs/]}'}}}"
    assert (failure(f"{entries}\nchecks: {{c: {{{check}}}}}") is None) == holds


@pytest.mark.parametrize(
    ("bound", "own", "allowed"),
    [
        ("write: [docs/]", "write: [docs/api/]", True),
        ("write: [docs/]", "write: [docs/, src/]", False),
        ("write: [docs/]", "read: [docs/]", True),
        ("run: [git]", "run: [git log]", True),
        ("run: [git log]", "run: [git]", False),
        ("fetch: ['*.a.com']", "fetch: [b.a.com]", True),
        ("fetch: []", "fetch: [a.com]", False),
    ],
)
def test_under_a_baseline_only_may_only_shrink(bound, own, allowed):
    policy(f"entries: {{general: {{only: {{{bound}}}}}}}", "org.yml")
    body = f"extends: [org.yml]\nentries: {{general: {{only: {{{own}}}}}}}"
    assert errors(body) == ([] if allowed else [("exceeds-baseline", 4)])
    assert diagnostics(policy(), "--baseline", "org.yml")[0]["code"] == "exceeds-baseline"


class TestDefaults:
    @pytest.mark.parametrize(
        "path", [".env", "app/.env.local", "deploy/id_rsa", "~/.aws/credentials", "~/.ssh/work"]
    )
    def test_nobody_reads_a_secret(self, path):
        assert decision(compiled(), MAIN, "read", path).rules == ("gates.secret_files",)

    @pytest.mark.parametrize(
        "path",
        [
            ".env.example",
            "a/.env.local.sample",
            ".env/bin/python",
            ".envrc",
            "ca.pem",
            "~/.ssh/a.pub",
        ],
    )
    def test_what_only_looks_like_one_is_open(self, path):
        assert verdict(compiled(), "code_review", "read", path) == "allow"

    @pytest.mark.parametrize(
        "path", ["policy.yml", "policy.plan.json", ".obagent/a", "a/AGENTS.md", ".claude/a"]
    )
    def test_only_the_main_agent_changes_what_governs_agents(self, path):
        plan = compiled()
        assert (
            verdict(plan, MAIN, "write", path) == verdict(plan, "general", "read", path) == "allow"
        )
        assert decision(plan, "general", "write", path).rules == ("gates.agent_files",)

    @pytest.mark.parametrize(
        ("agent", "claim", "holds"),
        [
            ("code_review", ".env", True),
            ("code_review", "./app/.env.local", True),
            ("code_review", ".env/", False),
            ("code_review", ".env.example", False),
            ("general", ".env", False),
        ],
    )
    def test_a_check_proves_it_for_agents_with_no_shell(self, agent, claim, holds):
        assert (
            failure(f"checks: {{c: {{agent: {agent}, cannot: [{{read: {claim}}}]}}}}") is None
        ) == holds

    def test_the_plan_names_the_files_that_the_policy_names(self):
        write("prompts/a.md", "A."), policy("", "org/base.yml")
        plan = compiled(
            "extends: [org/base.yml, obagent:recommended]\nentries: {general: {persona: {file: prompts/a.md}}}"
        )
        assert plan.sources == ("org/base.yml", "prompts/a.md")

    @pytest.mark.parametrize("body", ["", "extends: [obagent:recommended]"])
    def test_they_need_no_sandbox(self, body):
        assert found(body) == []
        plan = compiled(body)
        assert not Rules(plan, MAIN).sandboxed and not Rules(plan, "general").sandboxed

    def test_the_recommended_baseline_asks(self):
        plan = compiled("extends: [obagent:recommended]")
        for line in (
            "git push",
            "rm -fr a",
            "npm publish",
            "git clean -fd",
            "touch .github/workflows/a",
        ):
            assert verdict(plan, MAIN, "run", line) == "ask", line
        for line in ("git commit -m push", "rm a", "git branch -d a", "git checkout main"):
            assert verdict(plan, MAIN, "run", line) == "allow", line

    def test_they_are_overridden_key_by_key(self):
        plan = compiled(
            "gates: {secret_files: {except: [.env.test]}, agent_files: {disabled: true}}"
        )
        assert (
            verdict(plan, "general", "write", ".env.test")
            == verdict(plan, "general", "write", "AGENTS.md")
            == "allow"
        )
        assert verdict(plan, MAIN, "read", ".env") == "deny"

    def test_a_gate_of_the_same_name_survives_migration(self):
        write(
            "policy.yml",
            "version: 1\ndefaultsRevision: 5\ngates:\n  secret_files: {tools: [skill]}  # Ours.\n",
        )
        assert obagent("migrate").exit_code == 0
        assert (
            Path("policy.yml")
            .read_text()
            .endswith("  own_secret_files: {tools: [skill]}  # Ours.\n")
        )
        plan = compiled(Path("policy.yml").read_text().split("\n", 2)[2])
        assert plan.view().verdict("skill") == verdict(plan, MAIN, "read", ".env") == "deny"


@pytest.mark.parametrize(
    ("gate", "held", "open_"),
    [
        ("write: [./makefile]", "write: ./makefile", "write: ./Makefile"),
        ("write: [./Docs/]", "write: ./Docs/api/", "write: ./docs/api/"),
        ("read: [//proc/, //sys/]", "read: //sys/", "read: //proc/self/environ"),
    ],
)
def test_a_check_fails_on_what_no_mount_holds(gate, held, open_):
    body = "gates: {g: {%s}}\nchecks: {c: {agent: main, cannot: [{%s}]}}"

    assert failure(body % (gate, held)) is None
    assert "main → bash" in failure(body % (gate, open_))


def test_a_line_in_doubt_is_told_to_be_plain_and_not_what_the_gate_advises():
    plan = compiled("gates: {wiping: {run: [rm -rf], message: Ask a person.}}")

    assert decision(plan, MAIN, "run", "$PY -V").reason == (
        "the gate `wiping` closes running `rm -rf`, which this line might do: "
        "the program `$PY` is not known until it runs; spell it out."
    )
