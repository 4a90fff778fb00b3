import json
import os
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent import load_plan
from obagent.judge.order import order_of
from obagent.source.schema import load_schema
from support import compiled, diagnostics, errors, obagent, policy, write

EXTENDS = "\nextends: [org.yml]\n"


def scout(keys=""):
    return f"entries: {{scout: {{when: Call it., persona: You look., {keys}}}}}"


def override(keys):
    return f"entries: {{scout: {{{keys}}}}}"


def hub(keys):
    return f"hubs: {{official: {{{keys}}}}}"


# A baseline, something that may be put over it, and something that may not.
CASES = [
    ("authoring: {maxEntries: 4}", "authoring: {maxEntries: 0}", "authoring: {maxEntries: 9}"),
    ("authoring: {scope: own}", "authoring: {maxEntries: 99}", "authoring: {scope: all}"),
    ("session: {locked: true}", "session: {enabled: true}", "session: {locked: false}"),
    ("session: {enabled: false}", "session: {locked: true}", "session: {enabled: true}"),
    (
        "session: {presets: {p: [general]}}",
        "session: {presets: {p: [], q: [ralph]}}",
        "session: {presets: {p: [ralph]}}",
    ),
    (
        "allowlists: {capabilities: [filesystem.read]}",
        "allowlists: {capabilities: []}",
        "allowlists: {capabilities: [web.search]}",
    ),
    (
        "allowlists: {models: ['acme/*']}",
        "allowlists: {models: ['acme/m*', acme/x]}",
        "allowlists: {models: ['ac*']}",
    ),
    (
        "allowlists: {paths: [/opt/docs]}",
        "allowlists: {paths: [/opt/docs/api]}",
        "allowlists: {paths: [/opt/docs/../keys]}",
    ),
    (
        "allowlists: {paths: [/opt/docs]}",
        "allowlists: {paths: [/opt/docs/]}",
        "allowlists: {paths: [/opt/docs2]}",
    ),
    ("allowlists: {paths: [..]}", "allowlists: {paths: [../docs]}", "allowlists: {paths: [/etc]}"),
    ("allowlists: {paths: [..]}", "allowlists: {paths: []}", "allowlists: {paths: ['~/.ssh']}"),
    (
        "gates: {g: {tools: [skill]}}",
        "gates: {g: {action: deny}, h: {tools: [present]}}",
        "gates: {g: {disabled: true}}",
    ),
    (
        "gates: {g: {tools: [skill, present]}}",
        "gates: {g: {tools: [present, skill]}}",
        "gates: {g: {except: [skill]}}",
    ),
    ("", "entries: {code_review: {permission: full}}", "gates: {agents: {except: [workflow]}}"),
    (
        "segments: {s: {text: Be kind.}}",
        "segments: {t: {text: Be brief.}}",
        "segments: {s: {appliesTo: main}}",
    ),
    (
        "checks: {c: {agent: code_review, cannot: [write]}}",
        "entries: {code_review: {disabled: true}}",
        "checks: {c: {cannot: [edit]}}",
    ),
    ("vars: {a: 1.10, b: 2}\nsegments: {s: {text: '{{ a }}'}}", "vars: {b: 3}", "vars: {a: 1.1}"),
    (
        "capabilities: {plan: [skill]}",
        "capabilities: {show: [present]}",
        "capabilities: {plan: [skill, present]}",
    ),
    (
        "allowlists: {capabilities: [issues.read]}",
        "host: {tools: [mcp__a]}",
        "capabilities: {issues.read: [present]}",
    ),
    (
        "entries: {general: {disabled: true}}",
        "entries: {ralph: {selected: true}}",
        "entries: {general: {disabled: false}}",
    ),
    (
        "entries: {code_review: {permission: readonly}}",
        "entries: {code_review: {persona: Mine.}}",
        "entries: {code_review: {permission: full}}",
    ),
    (scout(), override("selected: true, when: Mine."), override("permission: full")),
    (scout(), override("capabilities: [filesystem.read]"), override("capabilities: [web.search]")),
    (
        scout(),
        "allowlists: {readOnlyTools: [read]}",
        "allowlists: {readOnlyTools: [read, web_search]}",
    ),
    (
        scout("capabilities: [filesystem.read]"),
        override("capabilities: []"),
        override("permission: readonly"),
    ),
    (
        scout("permission: full, context: fresh"),
        override("capabilities: [shell.execute]"),
        override("context: fork"),
    ),
    (
        scout("limits: {maxTurns: 5}"),
        override("limits: {maxTokens: 9}"),
        override("limits: {maxTurns: 6}"),
    ),
    (
        scout("denyTools: [read_image]"),
        override("denyTools: ['read_*']"),
        override("denyTools: [grep]"),
    ),
    (scout("modes: [one-shot]"), override("disabled: true"), override("modes: [continuable]")),
    (scout("model: acme/a"), override("model: acme/a"), override("model: acme/b")),
    (hub("trustedPublishers: [com.example]"), hub("revoked: []"), hub("allowCommunityRoles: true")),
    (hub(""), hub("trustedPublishers: []"), hub("catalogUrl: 'https://localhost/c.json'")),
    (scout("model: a/b"), override("model: {provider: a, model: b}"), override("model: a/c")),
    ("segments: {s: {text: hi}}", "segments: {s: {text: {text: hi}}}", "segments: {s: {text: ho}}"),
    (
        "segments: {s: {text: 'Stay in {{ cwd }}.'}}",
        "allowlists: {promptVariables: [cwd]}",
        "vars: {cwd: anywhere}\nallowlists: {promptVariables: []}",
    ),
    (hub(""), "", "hubs: {mine: {path: .}}"),
    (
        "gates: {g: {action: select, tools: [skill]}}\nentries: {ours: {when: a, opens: [skill]}}",
        "entries: {ours: {selected: true}, mine: {when: a, opens: [workflow]}}",
        "entries: {mine: {when: a, opens: [skill]}}",
    ),
    ("gates: {g: {action: select, tools: [skill]}}", "", "entries: {workflow: {opens: [skill]}}"),
]


@pytest.mark.parametrize(("baseline", "within", "beyond"), CASES)
def test_a_baseline_is_a_ceiling(baseline, within, beyond):
    policy(baseline, "org.yml")
    assert errors(within + EXTENDS) == []
    [found] = [row for row in diagnostics(policy(beyond + EXTENDS)) if row["severity"] == "error"]
    assert (found["code"], found["file"], found["line"]) == ("exceeds-baseline", "policy.yml", 3)
    assert found["related"][0]["file"] == "org.yml"


def test_the_error_cites_both_lines():
    policy("authoring: {maxEntries: 4}", "org.yml")
    policy("extends: [org.yml]\nauthoring: {maxEntries: 9}\n")
    assert obagent("compile").stderr == snapshot("""\
error[exceeds-baseline]: `maxEntries` is 9, but the baseline allows 4
 --> policy.yml:4:25
4 | authoring: {maxEntries: 9}
  |                         ^
note: the baseline sets the limit here
 --> org.yml:3:25
3 | authoring: {maxEntries: 4}
  |                         ^
help: use 4 or less, or ask the owner of org.yml to raise it
""")


@pytest.mark.parametrize("child", ["", "authoring: {}", "authoring: {maxEntries: 4}"])
def test_leaving_a_section_out_keeps_the_baseline_s_rule(child):
    policy("authoring: {enabled: false}", "org.yml")
    assert not compiled(child + EXTENDS).authoring.enabled
    assert errors("authoring: {enabled: true}" + EXTENDS) == [("exceeds-baseline", 3)]


@pytest.mark.parametrize("order", ["a.yml, b.yml", "b.yml, a.yml"])
def test_several_baselines_all_apply(order):
    policy(
        """
        allowlists: {capabilities: [filesystem.read, web.search], models: ['acme/*', x/y]}
        authoring: {maxEntries: 2}
        entries: {general: {denyTools: [grep], permission: full}}
    """,
        "a.yml",
    )
    policy(
        """
        allowlists: {capabilities: [filesystem.read, filesystem.write], models: [acme/m, z/y]}
        authoring: {maxEntries: 8}
        entries: {general: {denyTools: [glob], capabilities: [filesystem.read]}}
    """,
        "b.yml",
    )
    plan = compiled(f"extends: [{order}]")
    assert plan.entries["general"].child.tools == ("read", "read_image")
    assert (plan.allowlists.models, plan.authoring.max_entries) == (("acme/m",), 2)
    assert sorted(plan.baselines) == ["a.yml", "b.yml"]


def test_baselines_that_disagree_on_a_gate_are_refused():
    policy("gates: {g: {tools: [skill]}}", "a.yml")
    policy("gates: {g: {tools: [present]}}", "b.yml")
    assert errors("extends: [a.yml, b.yml]") == [("exceeds-baseline", 3)]


def test_a_baseline_s_baseline_binds_too():
    policy("authoring: {maxEntries: 4}", "base/root.yml")
    policy("extends: [base/root.yml]\nauthoring: {maxEntries: 9}", "org.yml")
    assert errors(EXTENDS) == [("exceeds-baseline", 4)]
    policy("extends: [base/root.yml]", "org.yml")
    assert sorted(compiled("extends: [org.yml, base/root.yml]").baselines) == [
        "base/root.yml",
        "org.yml",
    ]


def test_a_baseline_s_paths_are_its_own_and_its_tools_stay_known():
    write("p.md", "The service's.")
    write("org/p.md", "The baseline's.")
    policy("segments: {s: {text: {file: p.md}}}\nhost: {tools: [mcp__a]}", "org/base.yml")
    plan = compiled("extends: [org/base.yml]\nhost: {tools: [mcp__b]}")
    assert plan.segments["s"].text.render() == "The baseline's."
    assert {"mcp__a", "mcp__b"} <= plan.powers.keys()


def test_a_prompt_is_replaced_whole():
    policy("entries: {general: {persona: {text: '{{x}}', literal: true}}}", "org.yml")
    assert errors("entries: {general: {persona: {text: '{{x}}'}}}" + EXTENDS) == [
        ("unknown-variable", 3)
    ]


def test_nothing_leaks_from_one_policy_to_the_next():
    policy("vars: {team: Org}\nentries: {general: {persona: '{{ team }}'}}", "org.yml")
    policy("vars: {team: A}" + EXTENDS, "a.yml")
    policy(EXTENDS, "b.yml")
    plans = set()
    for files in ("b.yml", "a.yml b.yml", "b.yml a.yml"):
        assert obagent(f"compile {files}").exit_code == 0
        plans.add(Path("b.plan.json").read_bytes())
    assert len(plans) == 1
    assert load_plan("a.plan.json").entries["general"].child.persona.render() == "A"


def test_a_baseline_s_hubs_are_the_only_ones():
    os.mkdir("roles")
    policy("hubs: {team: {path: roles}}", "org.yml")
    assert [*compiled(EXTENDS).hubs] == ["team"]


@pytest.mark.parametrize(
    ("name", "closed", "open"),
    [
        ("read-only", ["write", "bash", "workflow"], "web_fetch"),
        ("no-network", ["web_fetch", "web_search", "bash"], "write"),
    ],
)
def test_shipped_baselines(name, closed, open):
    plan = compiled(f"extends: [obagent:{name}]\nchecks: {{c: {{agent: '*', cannot: {closed}}}}}")
    assert diagnostics() == []
    assert open in plan.view().agent().tools
    assert plan.view().verdict("mcp__any__tool") != "allow"
    assert [*plan.baselines] == [f"obagent:{name}"]


class TestImposedBaseline:
    def test_it_leaves_the_plan_alone(self):
        policy("authoring: {maxEntries: 20}\nentries: {scout: {when: a, persona: b}}", "ci/org.yml")
        compiled(path="repo/policy.yml")
        assert diagnostics("repo/policy.yml", "--check", "--baseline", "ci/org.yml") == []

    @pytest.mark.parametrize(
        "rule",
        [
            "authoring: {maxEntries: 4}",
            "allowlists: {capabilities: [filesystem.read]}",
            "gates: {g: {tools: [skill]}}",
            "segments: {s: {text: Be kind.}}",
            "checks: {c: {agent: code_review, cannot: [write]}}",
            "entries: {general: {limits: {maxTurns: 3}}}",
            "entries: {general: {permission: readonly}}",
            "entries: {general: {disabled: true}}",
            "extends: [obagent:read-only]",
        ],
    )
    def test_a_policy_that_says_nothing_is_looser(self, rule):
        policy(rule, "org.yml")
        found = diagnostics(policy(), "--baseline", "org.yml")
        assert {(row["code"], row["file"]) for row in found} == {("exceeds-baseline", "policy.yml")}
        for same in (rule, EXTENDS):
            assert diagnostics(policy(same), "--baseline", "org.yml") == []

    def test_going_without_is_tighter_than_any_setting(self):
        policy(
            "authoring: {maxEntries: 4}\nentries: {general: {permission: readonly, limits: {maxTurns: 3}}}",
            "org.yml",
        )
        policy("authoring: {enabled: false}\nentries: {general: {disabled: true}}")
        assert diagnostics("policy.yml", "--baseline", "org.yml") == []

    def test_a_typo_in_it_is_no_way_out(self):
        policy("entries: {genral: {disabled: true}}", "org.yml")
        [found] = diagnostics(policy(), "--baseline", "org.yml")
        assert (found["file"], found["help"]) == ("org.yml", "did you mean `general`?")

    def test_nor_is_not_knowing_a_checked_tool(self):
        rules = "checks: {c: {agent: main, cannot: ['mcp__*']}}\n"
        policy(rules + "host: {tools: [mcp__a, mcp__b]}", "org.yml")
        policy(rules + "host: {tools: [mcp__a]}\ngates: {g: {tools: [mcp__a]}}")
        assert diagnostics() == []
        [found] = diagnostics("policy.yml", "--baseline", "org.yml")
        assert (found["code"], "`mcp__b`" in found["message"]) == ("exceeds-baseline", True)

    def test_the_plan_never_replaces_it(self):
        before = policy("", "org.yml").read_bytes()
        assert (
            obagent(["compile", policy(), "--baseline", "org.yml", "-o", "org.yml"]).exit_code == 2
        )
        assert Path("org.yml").read_bytes() == before

    def test_a_wrong_one_fails_the_compile(self):
        policy("gate: {}", "org.yml")
        assert [row["code"] for row in diagnostics(policy(), "--baseline", "org.yml")] == [
            "unknown-key"
        ]


def test_every_key_of_the_schema_has_an_order():
    def unordered(schema, path):
        if path and order_of(*path):  # Raises for a key that the table lacks.
            return []
        below = schema.get("properties") or {"name": schema.get("additionalProperties")}
        if not all(below.values()):
            return [path]
        return [found for key, inner in below.items() for found in unordered(inner, (*path, key))]

    schema = json.loads(json.dumps(load_schema("policy")))
    assert unordered(schema, ()) == []
    schema["properties"]["session"]["properties"]["new"] = {"type": "boolean"}
    with pytest.raises(KeyError):
        unordered(schema, ())
