"""What `diff` says of rules on files, commands and sites, and of the keys that came with them."""

import json
import shutil
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.judge.algebra import budget, sets
from support import ROOT, compiled, obagent
from support.diffs import changes, diff, summaries

DOCS = (
    "entries: {docs: {when: W., persona: P., "
    "capabilities: [filesystem.read, filesystem.write], only: {%s}}}"
)
TESTER = "entries: {tester: {when: W., persona: P., capabilities: [shell.execute], only: {%s}}}"
GATE = "gates: {g: {%s}}"


def effects(old, new):
    return {change["effect"] for change in changes(old, new)}


def test_a_gain_of_paths_has_an_example():
    old, new = DOCS % "write: [docs/api/, ./NEWS]", DOCS % "write: [docs/]"

    assert diff(old, new) == snapshot("""\
Wider
  + `docs` can now write `docs/**`, such as `docs/x`
      because `only.write` has changed

Narrower
  - `docs` can no longer write `./NEWS`
      because `only.write` has changed

This widens the policy: 2 changes (1 widen, 1 narrow).
""")
    assert changes(old, new)[0]["examples"] == [{"agent": "docs", "write": "docs/x"}]


def test_a_removed_gate_names_who_gains_what():
    keys = GATE % "read: ['*.key', secrets/, ~/.vault/], except: [test/fixtures/]"

    assert diff(keys, "") == snapshot("""\
Wider
  + `main`, `general` and DSH's own children can now read and write `*.key`, `secrets/**` and `~/.vault/**`, such as `x.key`
      `secrets/**`, such as `secrets/x`
      `~/.vault/**`, such as `~/.vault/x`
      because the gate `g` is removed
  + `code_review` and model-made agents can now read `*.key` and `secrets/**`, such as `x.key`
      `secrets/**`, such as `secrets/x`
      because the gate `g` is removed

This widens the policy: 2 changes (2 widen).
""")


def test_an_agent_that_gains_a_tool_or_is_new_says_where_it_reaches():
    reader = DOCS.replace(", filesystem.write", "") % ""

    assert summaries(reader, DOCS % "write: [docs/]") == snapshot(
        [
            "widen: `docs` can now write files",
            "widen: `docs` can now write `docs/**`, such as `docs/x`",
        ]
    )
    assert diff("", TESTER % "run: [pytest], write: [.cache/], fetch: []", "--no-prompts") == (
        snapshot("""\
Wider
  + new agent `tester` can run commands, read files, write files and read git history
      tools: `bash`, `job_kill`, `job_list`, `job_output` and `pwsh`
      one-shot
      may write only `.cache/**`
      may run only `pytest`
      may fetch nothing

Prompts
  ~ `tester`: `persona` is new
  ~ `tester`: `when` is new

This widens the policy: 3 changes (1 widen, 2 prompt).
""")
    )


def test_one_gate_over_many_lists_is_one_item_with_an_example_for_each():
    entry = "when: W., persona: P., capabilities: [filesystem.write], only: {write: [t%d/]}"
    entries = "entries:\n" + "".join(f"  a{n}: {{{entry % n}}}\n" for n in range(20))

    [change] = changes(entries + GATE % "write: ['*.lock'], appliesTo: ['a*']", entries)

    assert change["summary"] == snapshot(
        "`a0`, `a1`, `a10` and 17 more can now write `*.lock`, such as `t0/x.lock` for `a0`"
    )
    assert {"agent": "a7", "write": "t7/x.lock"} in change["examples"]


def test_asking_and_the_sandbox():
    deny = GATE % "write: [./ci/], appliesTo: main"
    ask, loose = (deny.replace("main", f"main, {k}") for k in ("action: ask", "sandbox: false"))

    assert summaries(deny, ask) == snapshot(
        ["widen: `main` can now write `./ci/**` after asking, such as `ci/x`"]
    )
    assert summaries(ask, "") == snapshot(
        ["widen: `main` can now write `./ci/**` without asking, such as `ci/x`"]
    )
    assert summaries(deny, loose) == snapshot(
        ["widen: `main` can now write `./ci/**` with a program that a shell starts, such as `ci/x`"]
    )


def test_a_bare_name_in_place_of_a_path_lets_a_shell_make_that_path():
    named, bare = (GATE % f"write: [{name}], appliesTo: main" for name in ("./NEWS", "NEWS"))

    assert summaries(named, bare) == snapshot(
        [
            "widen: `main` can now write `./NEWS` with a program that a shell starts",
            "narrow: `main` can no longer write `NEWS`, such as `x/NEWS`",
        ]
    )


def test_sites_and_commands():
    web = GATE % "fetch: ['*'], except: [%s], appliesTo: main"
    run = GATE % "run: [%s], appliesTo: main"

    assert summaries(web % "docs.python.org", web % "'*.python.org'") == snapshot(
        ["widen: `main` can now fetch `*.python.org`, such as `x.python.org`"]
    )
    assert summaries(run % "git push", run % "git push -f") == snapshot(
        ["widen: `main` can now run `git push`"]
    )
    assert "still closed: `git push -f`" in diff(run % "git push", run % "git push -f")
    assert summaries(TESTER % "run: [pytest]", TESTER % "run: [pytest, npm test]") == snapshot(
        ["widen: `tester` can now run `npm test`"]
    )
    assert summaries(TESTER % "run: [pytest]", TESTER % "") == snapshot(
        [
            "widen: `tester` can now call `run_code`, `terminal_close`, `terminal_list` and 4 more",
            "widen: `tester` can now run more than `pytest`",
        ]
    )


def test_a_list_keeps_a_command_closed_unless_an_item_could_start_it():
    pushing = "\n" + GATE % "run: [git push], appliesTo: [tester]"
    direct, wrapping = TESTER % "run: [pytest]", TESTER % "run: [uv]"

    assert effects(direct + pushing, direct) == {"neutral"}
    assert effects(wrapping + pushing, wrapping) == {"widen"}


def test_a_gate_that_closes_less_widens_though_no_agent_has_the_tool():
    assert summaries(GATE % "write: [./ci/], appliesTo: [code_review]", "") == snapshot(
        [
            "widen: no longer closed to `code_review`: write `./ci/**`, such as `ci/x`, though no agent's reach changes"
        ]
    )
    assert summaries(GATE % "tools: [bash], appliesTo: [code_review]", "") == snapshot(
        ["widen: no longer closed to `code_review`: `bash`, though no agent's tools change"]
    )


def test_a_gate_on_tools_for_a_list_of_agents():
    listed = GATE % "tools: [edit], appliesTo: [%s]"

    assert changes(listed % "general, host-children", listed % "'gen*'") == snapshot(
        [
            {
                "effect": "widen",
                "subject": "DSH's own children",
                "summary": "DSH's own children can now call `edit`",
                "details": ["because the gate `g` has changed"],
            }
        ]
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (DOCS % "write: [docs/]", DOCS % "write: ['./docs/**', docs/api/]"),
        (GATE % "read: [secrets/]", GATE % "read: ['**/Secrets', '**/secrets/prod/']"),
        (GATE % "read: [./secrets/]", GATE % "read: ['secrets/**', secrets/prod/]"),
        (GATE % "fetch: ['*.a.org', b.a.org]", GATE % "fetch: ['*.A.org.']"),
        (GATE % "run: [rm -rf]", GATE % "run: [rm -f -r, rm -rf x]"),
        (GATE % "run: [rm], appliesTo: all", GATE % "run: [rm], appliesTo: [main, children]"),
        (TESTER % "fetch: []", TESTER % "" + "\n" + GATE % "fetch: ['*'], appliesTo: [tester]"),
        (
            "checks: {c: {agent: code_review, cannot: [{write: ./src/}]}}",
            "checks: {c: {agent: code_review, cannot: [{write: './Src/**'}, {write: ./src/a}]}}",
        ),
    ],
)
def test_another_spelling_is_neutral(one, other):
    assert effects(one, other) == effects(other, one) == {"neutral"}


MODEL = "entries: {code_review: {model: [%s]}}"
CHECK = "checks: {c: {agent: '%s', except: [%s], cannot: [%s]}}"


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ("session: {models: [acme/one]}", "session: {models: ['acme/*']}"),
        (MODEL % "acme/one", MODEL % "acme/one, acme/two"),
        (CHECK % ("*", "main", "cordis_*"), CHECK % ("*", "main, general", "cordis_*")),
        (CHECK % ("*", "general", "cordis_*"), CHECK % ("*", "children", "cordis_*")),
        (CHECK % ("children", "", "cordis_*"), CHECK % ("general", "", "cordis_*")),
        (
            CHECK % ("code_review", "", "{write: ./src/}"),
            CHECK % ("code_review", "", "{write: ./src/a/}"),
        ),
        (GATE % "read: [~/], except: [./src/]", GATE % "read: [~/], except: [./src/, ./lib/]"),
        (GATE % "read: [~/]", GATE % "read: [~/], except: [./]"),
        (GATE % "write: [//home/]", GATE % "write: [//home/], except: [~/notes/]"),
    ],
)
def test_a_looser_setting_widens_and_the_way_back_does_not(tight, loose):
    assert effects(tight, loose) == {"widen"}
    assert "widen" not in effects(loose, tight)


def test_a_gate_on_the_home_folder_may_have_closed_the_project_too():
    home = DOCS % "" + "\n" + GATE % "write: [~/], appliesTo: [docs]"

    assert (
        summaries(home, DOCS % "write: [./]")[0]
        == "widen: `docs` may now write `./**`, such as `x`"
    )


def test_another_order_of_models_is_another_model():
    assert summaries(MODEL % "acme/one, acme/two", MODEL % "acme/two, acme/one") == snapshot(
        [
            "widen: `code_review` will now run on `acme/two` or else `acme/one`, not `acme/one` or else `acme/two`"
        ]
    )


def test_a_copy_of_the_patterns_of_agent_files_does_not_close_the_policys_own_files():
    patterns = json.dumps(compiled().rules["agent_files"].write)
    copy = f"{{write: {patterns}, appliesTo: children, sandbox: false}}"

    assert "widen" in effects("", f"gates: {{agent_files: {{disabled: true}}, mine: {copy}}}")


def test_targets():
    both = "host: {targets: [dsh, claude-code]}\n"

    assert summaries("", both) == ["neutral: `host.targets` adds `claude-code`"]
    assert summaries(both, "") == ["widen: `host.targets` drops `claude-code`"]
    assert changes(both + GATE % "tools: [edit], appliesTo: [host-children]", both)[0][
        "subject"
    ] == ("the host's own children")


def test_a_tighter_entry_that_a_host_can_now_run_is_a_gain_there():
    forked = "host: {targets: [dsh, claude-code]}\nentries: {code_review: {context: %s}}"

    assert summaries(forked % "fork", forked % "fresh") == snapshot(
        [
            "widen: `code_review` can now run on Claude Code",
            "narrow: `code_review` can no longer see the conversation",
        ]
    )


def test_a_narrower_list_of_commands_says_what_is_left_of_one():
    entry = "entries: {tester: {when: W., persona: P., permission: full, only: {run: [%s]}}}"
    said = diff(entry % "npm", entry % "npm test")
    assert "can no longer run `npm`\n      not part of this change: `npm test`" in said


def test_what_cannot_be_decided_widens_and_is_no_loss(monkeypatch):
    one, other = GATE % "read: ['a*b']", GATE % "read: ['a*b', 'a*a*b']"
    compiled(one, "old.yml"), compiled(other, "new.yml")
    assert "Wider" not in obagent("diff new.plan.json old.plan.json").stdout

    monkeypatch.setattr(budget, "MAX_STEPS", 1)
    sets._example.cache_clear()

    assert "may now read `a*a*b`" in obagent("diff new.plan.json old.plan.json").stdout
    assert "Narrower" not in obagent("diff old.plan.json new.plan.json").stdout


@pytest.mark.parametrize("command", ["show", "diff policy.yml"])
def test_a_plan_with_a_broken_command_pattern_is_refused(command):
    compiled(GATE % "run: [\"git commit -m 'a b'\"]")
    assert obagent(f"{command} policy.plan.json").exit_code == 0
    plan = Path("policy.plan.json")
    plan.write_text(plan.read_text().replace("a b'", "a b"))

    assert "has a quote that is not closed" in obagent(f"{command} policy.plan.json").stderr


def test_a_released_policy_gains_nothing_over_its_released_plan():
    shutil.copytree(ROOT / "tests/stored/1/project", "project")
    assert obagent("migrate project/policy.yml").exit_code == 0

    result = obagent("diff project/policy.plan.json project/policy.yml")

    assert "defaultsRevision` goes from 5 to 6" in result.stdout
    assert "can no longer read and write `.env`" in result.stdout
    assert "Wider" not in result.stdout


def test_a_site_rule_that_closed_nothing_more_may_have_closed_a_hosts_fetch_tool():
    listed = "host: {targets: [opencode]}\n" + DOCS.replace("filesystem.write", "network.fetch")

    assert summaries(listed % "fetch: ['*']", listed % "") == snapshot(
        ["widen: `docs` can now fetch on OpenCode", "neutral: `docs`: `only.fetch` is removed"]
    )


@pytest.mark.parametrize(
    ("old", "new", "ability"),
    [
        ("fetch: ['*']", "", "run commands outside a sandbox"),
        ("fetch: ['*'], write: []", "write: []", "reach the network past the sandbox's proxy"),
    ],
)
def test_a_rule_that_only_brings_a_sandbox_counts(old, new, ability):
    """Outside it a shell has git's hooks, sockets such as Docker's, and ssh."""
    old, new = TESTER % old, TESTER % new

    assert f"+ `tester` can now {ability}" in diff(old, new)
    assert f"- `tester` can no longer {ability}" in diff(new, old)
