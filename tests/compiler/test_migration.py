from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent import load_plan
from obagent.policy.builtin import current_revision
from obagent.policy.migration import steps
from support import diagnostics, obagent, policy, write


def old(revision, body):
    return write("policy.yml", f"version: 1\ndefaultsRevision: {revision}\n{body}")


def migrated(revision, body):
    """Return the plan of an old file, having seen that `migrate` gives the very same."""
    assert [row["code"] for row in diagnostics(old(revision, body))] == ["stale-defaults"]
    assert obagent("migrate").exit_code == 0
    assert diagnostics("policy.yml", "--check") == []
    return load_plan("policy.plan.json")


OLD_FILE = """\
# Our agents.
entries:
  code_audit:   # the strict one
    limits: {maxTurns: 9}
  fork: {selected: true}

  # Not needed here.
  ralph: {disabled: true}
  scout: {when: Call it., persona: 'You look.'}
session:
  presets:
    all: [fork, code_audit, code_review, scout, ghost]  # everything
checks:
  safe: {agent: code_audit, cannot: [write]}
  forked: {agent: fork, cannot: [write]}
"""


def test_migrate_touches_only_the_lines_that_it_must():
    plan = migrated(0, OLD_FILE)
    assert Path("policy.yml").read_text() == snapshot("""\
version: 1
defaultsRevision: 6
# Our agents.
entries:
  code_review:   # the strict one
    limits: {maxTurns: 9}

  # Not needed here.
  ralph: {disabled: true}
  scout: {when: Call it., persona: 'You look.'}
session:
  presets:
    all: [code_review, scout]  # everything
checks:
  safe: {agent: code_review, cannot: [write]}
""")
    assert plan.session.presets == {"all": ("code_review", "scout")}
    assert plan.entries["code_review"].child.limits.max_turns == 9
    assert not {"fork", "code_audit", "ralph"} & plan.entries.keys()


def test_the_warning_lists_what_changed():
    old(0, OLD_FILE)
    result = obagent("compile")
    assert result.exit_code == 0
    assert result.stderr == snapshot("""\
warning[stale-defaults]: this file is at revision 0 of the defaults, and is read as revision 6
 --> policy.yml:2:19
2 | defaultsRevision: 0
  |                   ^
note: every built-in entry is replaced by its current form
note: `code_audit` is now `code_review`
 --> policy.yml:5:3
5 |   code_audit:   # the strict one
  |   ^^^^^^^^^^
note: `code_audit` is now `code_review`
  --> policy.yml:14:17
14 |     all: [fork, code_audit, code_review, scout, ghost]  # everything
   |                 ^^^^^^^^^^
note: `code_audit` is now `code_review`
  --> policy.yml:16:17
16 |   safe: {agent: code_audit, cannot: [write]}
   |                 ^^^^^^^^^^
note: `fork` is no longer built in, so this override is dropped
 --> policy.yml:7:3
7 |   fork: {selected: true}
  |   ^^^^
note: `fork` is no longer built in, so this check is dropped
  --> policy.yml:17:3
17 |   forked: {agent: fork, cannot: [write]}
   |   ^^^^^^
note: the built-in entries have new texts
note: `code_review` is `readonly` and inherits the model; it was `full` on a fixed model
note: `subagent_native` opens `subagent` and `subagent_fork`; it opened `subagent_hy4`
note: the built-in gates cover DSH 0.2's team tools, `plugin_manager` and `cordis_*`
note: the new gate `secret_files` keeps `.env` files, ssh's keys and credentials from every agent
note: the new gate `agent_files` keeps children from changing the policy and agents' instructions
note: the gate `self_modification` covers `plugin_market`
note: `fork` is no entry, so `all` no longer selects it
  --> policy.yml:14:11
14 |     all: [fork, code_audit, code_review, scout, ghost]  # everything
   |           ^^^^
note: `ghost` is no entry, so `all` no longer selects it
  --> policy.yml:14:49
14 |     all: [fork, code_audit, code_review, scout, ghost]  # everything
   |                                                 ^^^^^
help: run `obagent migrate policy.yml` to write that into the file
""")


def test_a_selection_alone_follows_the_rename():
    plan = migrated(1, "session: {presets: {p: [code_audit]}}")
    assert (len(plan.entries), plan.session.presets) == (8, {"p": ("code_review",)})


def test_two_overrides_are_merged_and_the_current_one_wins():
    plan = migrated(
        0,
        """\
entries:
  code_audit: {selected: true, disabled: true, permission: full, name: Audit, model: a/b}
  code_review: {selected: false, capabilities: [], name: Review}
""",
    )
    entry = plan.entries["code_review"]
    assert (entry.selected, entry.name, entry.child.tools, entry.child.model.route) == (
        True,
        "Review",
        (),
        "a/b",
    )


def test_a_gate_on_a_renamed_entry_still_closes_it():
    assert "code_review" not in migrated(0, "gates: {g: {tools: [subagent_code_audit]}}").entries


@pytest.mark.parametrize("revision", range(5))
def test_the_user_s_own_texts_and_entries_are_kept(revision):
    plan = migrated(
        revision,
        """\
entries:
  code_review: {persona: Mine., model: acme/m1}
  code_audit: {when: Call it., persona: My audit.}
""",
    )
    review = plan.entries["code_review"].child
    assert (review.persona.render(), review.model.route) == ("Mine.", "acme/m1")
    assert "write" not in review.tools
    assert plan.entries["code_audit"].child.persona.render() == "My audit."


def test_an_entry_of_a_baseline_is_no_dead_selection():
    policy("entries: {scout: {when: a, persona: b}}", "org.yml")
    plan = migrated(3, "extends: [org.yml]\nsession: {presets: {p: [scout]}}")
    assert plan.session.presets == {"p": ("scout",)}


def test_a_typo_in_an_old_file_is_still_an_error():
    found = diagnostics(old(2, "entries: {code_reveiw: {disabled: true}}"))
    assert [row["code"] for row in found] == ["stale-defaults", "unknown-entry"]


def test_check_and_errors_leave_the_file_alone():
    for body, flag in (("", "--check"), ("gate: {}", "")):
        before = old(4, body).read_bytes()
        assert obagent(f"migrate {flag}").exit_code == 1
        assert Path("policy.yml").read_bytes() == before
    assert obagent(["migrate", "--check", policy()]).exit_code == 0


@pytest.mark.parametrize(
    ("revision", "code"), [(7, "future-defaults"), (-1, "invalid-value"), ("four", "invalid-value")]
)
def test_a_revision_that_does_not_exist(revision, code):
    assert [row["code"] for row in diagnostics(old(revision, ""))] == [code]


def test_the_steps_lead_to_the_current_revision():
    assert steps()[-1].to == current_revision()


def test_merging_two_overrides_keeps_the_bounds_of_both():
    child = (
        migrated(
            1,
            """\
entries:
  code_audit: {permission: full, denyTools: [bash], limits: {maxTurns: 3}}
  code_review: {denyTools: [write], limits: {maxTokens: 5, maxTurns: 9}}
""",
        )
        .entries["code_review"]
        .child
    )
    assert {"bash", "write", "edit"} & {*child.tools} == {"edit"}
    assert (child.limits.max_turns, child.limits.max_tokens) == (3, 5)


def test_prefixes_and_exceptions_follow_a_rename():
    gates = "gates: {g: {tools: ['subagent_code_audit*'], ifPresent: true}}"
    assert "code_review" not in migrated(0, gates).entries
    gates = "gates: {g: {tools: ['subagent_*'], except: [subagent_code_audit]}}"
    assert "code_review" in migrated(0, gates).entries


FULL = {
    "own": "{when: Call it., persona: Mine., permission: full}",
    "override": "{permission: full}",
    "capabilities": "{capabilities: [shell.execute]}",
}


@pytest.mark.parametrize("other", FULL)
def test_a_selection_does_not_move_to_an_entry_with_more_power(other):
    body = f"entries:\n  code_audit: {{selected: true}}  # note\n  code_review: {FULL[other]}\n"
    audit, review = map(migrated(1, body).entries.get, ("code_audit", "code_review"))
    assert audit.selected and "bash" not in audit.child.tools
    assert not review.selected and "bash" in review.child.tools
    assert "# note" in Path("policy.yml").read_text()


def test_nor_does_a_preset_or_a_check():
    body = "session: {presets: {p: [code_audit]}}\nchecks: {c: {agent: code_audit, cannot: [bash]}}"
    plan = migrated(1, f"entries: {{code_review: {FULL['own']}}}\n{body}")
    assert plan.session.presets == {"p": ("code_audit",)}


def test_nor_does_power_move_to_an_entry_that_is_selected():
    plan = migrated(1, "entries: {code_audit: {permission: full}, code_review: {selected: true}}")
    assert "bash" not in plan.entries["code_review"].child.tools
    assert not plan.entries["code_audit"].selected
