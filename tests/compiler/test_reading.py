"""What a policy file may look like, and what is said when it is wrong."""

import os
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from support import HEADER, compiled, diagnostics, errors, git, obagent, policy, write

SCOUT = "entries:\n  scout:\n    when: Call it.\n    persona: You look.\n"
BUILT_INS = [
    *("agent_authoring", "agents_control", "agents_list", "code_review"),
    *("general", "ralph", "subagent_native", "workflow"),
]


def plan_bytes():
    assert obagent("compile").exit_code == 0
    return Path("policy.plan.json").read_bytes()


def test_an_empty_policy_has_the_built_ins_with_the_switch_off():
    plan = compiled()
    assert sorted(plan.entries) == BUILT_INS
    assert (plan.defaults_revision, plan.session.enabled) == (6, False)
    assert plan.view().selected == ("agent_authoring", "agents_control", "agents_list", "general")
    assert diagnostics() == []


def test_three_typos_give_three_errors_with_the_likely_words():
    policy("""
        gate: {}
        entries:
          code_reveiw: {disabled: true}
          general:
            denyTool: [bash]
    """)
    result = obagent("compile")
    assert result.exit_code == 1
    assert not Path("policy.plan.json").exists()
    assert result.stderr == snapshot("""\
error[unknown-key]: `gate` is not a key of this file
 --> policy.yml:3:1
3 | gate: {}
  | ^^^^
help: did you mean `gates`?

error[unknown-entry]: there is no entry `code_reveiw` to override
 --> policy.yml:5:3
5 |   code_reveiw: {disabled: true}
  |   ^^^^^^^^^^^
help: did you mean `code_review`?

error[unknown-key]: `denyTool` is not a key of `general`
 --> policy.yml:7:5
7 |     denyTool: [bash]
  |     ^^^^^^^^
help: did you mean `denyTools`?
""")


def test_a_wrong_shape_does_not_hide_other_mistakes():
    assert errors("""
        session: {enabled: yes}
        entries:
          scout: {when: Go., when: Again., persona: "{{ tema }}", capabilities: [filesystem.reed]}
        gates:
          no_bash: {tools: [bsh]}
    """) == [
        ("invalid-value", 3),
        ("duplicate-key", 5),
        ("unknown-variable", 5),
        ("unknown-capability", 5),
        ("unknown-tool", 7),
    ]


def test_one_mistake_is_one_error():
    assert errors("entries:\n  scout: {when: Go., persna: You look.}") == [("unknown-key", 4)]
    assert errors("entries:\n  scout: {when: Go., persona: {fiel: p.md}}") == [("unknown-key", 4)]


def test_overriding_one_key_of_a_gate_keeps_the_others():
    before = compiled().deny["agents"]
    after = compiled("gates: {agents: {except: [workflow]}}").deny["agents"]
    assert (after.tools, after.action, after.except_) == (before.tools, "select", ("workflow",))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('session: {childReplyToParent: "no"}', "invalid-value"),
        ("entries: {Night Owl: {when: a, persona: b}}", "invalid-name"),
        ("entries: {general: {modes: [continuable, batch]}}", "invalid-value"),
        ("entries: {general: {modes: []}}", "invalid-value"),
        ("entries: {general: {impl: cron}}", "unknown-key"),
        ("entries: {general: {permission: read-only}}", "invalid-value"),
        ("entries: {general: {model: }}", "invalid-value"),
        ("entries: {general: {model: {provider: acme}}}", "missing-key"),
        ("entries: {general: {permission: full, capabilities: []}}", "conflicting-keys"),
        ("entries: {general: {persona: '  '}}", "invalid-value"),
        ("entries: {general: {persona: {text: a, file: b}}}", "invalid-value"),
        ("entries: {general: {persona: {}}}", "invalid-value"),
        ("entries: {general: {opens: [workflow]}}", "misplaced-key"),
        ("entries: {general: {approve: [web.search]}}", "misplaced-key"),
        ("entries: {workflow: {limits: {maxTurns: 3}}}", "misplaced-key"),
        ("entries: {workflow: {denyTools: [bash]}}", "misplaced-key"),
        ("entries: {scout: {persona: You look.}}", "missing-key"),
        ("entries: {tools: {when: Use them., opens: []}}", "invalid-value"),
        ("entries: {main: {when: a, persona: b}}", "name-collision"),
        ("entries: {fork: {when: a, persona: b}}", "name-collision"),
        ("entries: {general_session: {when: a, persona: b}}", "name-collision"),
        ("entries: [{id: scout}]", "invalid-value"),
        ("entries:", "invalid-value"),
        ("sessions: {a: {enabled: false, selected: []}}", "unknown-key"),
        ("session: {presets: {work: [ghost]}}", "unknown-entry"),
        ("session: {presets: {general: [general]}}", "name-collision"),
        ("gates: {push: {tools: ['bash(git push*)']}}", "invalid-value"),
        ("gates: {agents: {tools: ['(oops']}}", "invalid-value"),
        ('gates: {shell: {tools: ["bash\\n"]}}', "invalid-value"),
        ("gates: {agent: {disabled: true}}", "missing-key"),
        ("segments: {rules: {appliesTo: main}}", "missing-key"),
        ("vars: {team: }", "invalid-value"),
        ("hubs: {offical: {allowCommunityRoles: true}}", "missing-key"),
        ("hubs: {team: {path: ., maxArchiveBytes: 2000}}", "misplaced-key"),
    ],
)
def test_nothing_wrong_falls_back_to_a_default(body, code):
    assert {*errors(body)} == {(code, 3)}


@pytest.mark.parametrize("id", ["qa", "a" * 24, "a" * 47, "q_9"])
def test_good_ids(id):
    assert id in compiled(f"entries: {{{id}: {{when: a, persona: b}}}}").entries


@pytest.mark.parametrize("id", ["q", "a" * 48, "Qa", "9qa", "q-a", "12"])
def test_bad_ids(id):
    assert errors(f"entries: {{{id}: {{when: a, persona: b}}}}") == [("invalid-name", 3)]


@pytest.mark.parametrize(("key", "most"), [("name", 60), ("description", 300)])
def test_texts_for_people_are_short(key, most):
    assert errors(f"entries: {{general: {{{key}: {'x' * most}}}}}") == []
    assert errors(f"entries: {{general: {{{key}: {'x' * (most + 1)}}}}}") == [("invalid-value", 3)]


def test_prompts_may_be_long_and_the_quota_does_not_count_built_ins():
    plan = compiled(
        f"authoring: {{maxEntries: 7}}\nentries: {{general: {{persona: {'x' * 4001}}}}}"
    )
    assert len(plan.entries["general"].child.persona.render()) == 4001


def test_the_two_required_keys():
    write("policy.yml", "session: {}\n")
    assert [row["help"] for row in diagnostics()] == [
        "add `defaultsRevision: 6`",
        "add `version: 1`",
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
    ],
    ids=["byte-order mark", "CRLF", "CR"],
)
def test_how_a_file_was_saved_does_not_matter(save):
    files = [
        policy(
            "vars: {a: b}\nentries:\n  general:\n    when: |\n      One\n      {{ a }}\n    persona: {file: p.md}\n"
        ),
        write("p.md", "你好\n{{ a }}\n"),
    ]
    clean = plan_bytes()
    for file in files:
        file.write_bytes(save(file.read_bytes()))
    assert plan_bytes() == clean


@pytest.mark.parametrize("text", ["---\n{}...\n", "{}---\n", "# a\n\n{}\n\n", "%YAML 1.2\n---\n{}"])
def test_document_markers_do_not_matter(text):
    policy(SCOUT)
    clean = plan_bytes()
    write("policy.yml", text.format(HEADER + SCOUT))
    assert plan_bytes() == clean


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("entries:\n\tgeneral: {}", "tabs"),
        ("session:\n\xa0\xa0enabled: true", "non-breaking"),
        ("session:\n  enabled:\xa0true", "non-breaking"),
        ("session：\n  enabled: true", "full-width"),
        ("entries: {general: {permission: “full”}}", "curly"),
        ("gates: {a: {tools: [‘bash’]}}", "curly"),
        ("entries:\n  general:\n    when: Note: call it", "quotes"),
        ("entries:\n  general:\n    when: {{ team }} first", "quotes"),
        ("entries:\n  general:\n    when: {{ team }}", "quotes"),
        ("allowlists: {models: [*]}", "quotes"),
        ("session: {enabled:true}", "space after the colon"),
        ("entries: {general: {when: Call it, then wait}}", "comma"),
        ("entries: {general: {modes: continuable}}", "write `[continuable]`"),
        ("entries: {general: {capabilities: [bash]}}", "use `shell.execute`"),
        ("gates: {a: {tools: [shell.execute]}}", "is a capability"),
        ("<<<<<<< HEAD\nsession: {}\n=======\n>>>>>>> other", "merge conflict"),
        ("# harmless\u2028session: {enabled: true}", "delete it"),
        ("session: !!js process.exit()", "remove the tag"),
        ("```yaml\nsession: {}\n```", "fence"),
        ("---\nsession: {}", "remove the `---`"),
    ],
)
def test_a_slip_is_named_by_its_cause(body, cause):
    found = diagnostics(policy(body))
    assert any(cause in row["help"] for row in found), found


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_another_encoding_is_named(encoding):
    Path("policy.yml").write_bytes((HEADER + "# 中文\n").encode(encoding))
    [found] = diagnostics()
    assert "UTF-8" in found["help"]


def test_anchors_and_merge_keys():
    plan = compiled("""
        entries:
          one: &shared {when: Call it., persona: You look., permission: full}
          two: {<<: *shared, permission: readonly}
    """)
    assert "bash" in plan.entries["one"].child.tools
    assert plan.entries["two"].child.tools == plan.entries["code_review"].child.tools


def test_a_caret_stands_under_wide_characters_and_escapes_stay_text():
    policy('entries: {general: {name: 中文, "\\e[2J": 1}}')
    assert obagent("compile").stderr == snapshot("""\
error[unknown-key]: `<U+001B>[2J` is not a key of `general`
 --> policy.yml:3:31
3 | entries: {general: {name: 中文, "\\e[2J": 1}}
  |                                 ^^^^^^^
help: the keys here are `when`, `persona`, `opens`, `role`, `name`, `description`, `selected`, `disabled`, `modes`, `context`, `model`, `permission`, `capabilities`, `denyTools`, `only`, `limits`, `digest`, `approve` and `fixed`
""")
    assert diagnostics()[0]["column"] == 31


class TestNamedFiles:
    NAMES = "entries: {{general: {{persona: {{file: {}}}}}}}"

    def test_they_stay_under_the_policy_s_folder(self):
        write("secret.md", "Secret.")
        write("project/fine.md", "Fine.")
        os.symlink("../secret.md", "project/link.md")
        for name in ("../secret.md", "link.md", Path("secret.md").absolute()):
            assert errors(self.NAMES.format(name), "project/policy.yml") == [("outside-project", 3)]
        assert errors(self.NAMES.format("fine.md"), "project/policy.yml") == []

    def test_or_in_its_work_tree_but_not_in_git_s_own_folder(self):
        git("init")
        write("common.md", "Shared.")
        assert errors(self.NAMES.format("../common.md"), "project/policy.yml") == []
        assert errors(self.NAMES.format(".git/config")) == [("outside-project", 3)]

    def test_a_missing_one_is_reported_where_it_is_named(self):
        assert errors(self.NAMES.format("gone.md")) == [("unreadable-file", 3)]
        assert errors("extends: [gone.yml]") == [("unreadable-file", 3)]

    def test_a_scanned_inventory_adds_names(self):
        write("host.yml", "format: obagent.inventory/1\ntools: [mcp__db__query]\n")
        plan = compiled("host: {inventory: host.yml}\ngates: {db: {tools: [mcp__db__query]}}")
        assert {"mcp__db__query", "bash"} <= plan.powers.keys()
        write("host.yml", "format: obagent.inventory/1\ntools: []\nbindings: {}\n")
        assert ("host.yml", 3) in [(row["file"], row["line"]) for row in diagnostics()]
