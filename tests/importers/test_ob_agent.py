from hashlib import sha256
from pathlib import Path

import pytest
import yaml
from inline_snapshot import snapshot

from obagent.edits.importers.ob_agent.table import FACTORY
from obagent.pipeline.plans import default_plan
from support import obagent, write

PATCH = "home/profiles/web/cordis.patch.yml"
LOOK = {"read", "read_image", "glob", "grep"}


def row(config):
    return yaml.safe_dump([{"id": "dsh-ob-agent", "config": config}], allow_unicode=True)


@pytest.fixture
def settings(imported):
    def run(**config):
        Path(write(PATCH, "")).write_text(row(config), "utf-8")
        return imported("--dsh-home home")

    return run


def own(id="scout", **keys):
    texts = {"name": id.title(), "whenPrompt": "Call it.", "identityPrompt": "You scout."}
    return {"id": id, "source": "user", "modes": ["one-shot"], **texts, **keys}


def built_in(id, **keys):
    return {"id": id, "source": "builtin", "name": "Old name", **keys}


def verdicts(done, *tools):
    view = done.plan.view()
    return [view.verdict(tool) for tool in tools]


def test_no_settings_give_the_defaults(settings):
    done = settings()
    assert (done.policy, done.losses, done.plan) == ({}, [], default_plan())


def test_a_home_with_neither_plugin_says_so(imported):
    write(PATCH, "[]\n")
    assert "no settings of dsh-ob-agent" in imported("--dsh-home home").losses[0]


def test_only_what_differs_is_written(settings):
    done = settings(
        masterEnabledDefault=True,
        childReplyToParent=False,
        readOnlyTools=["read", "grep"],
        promptVariables=["model", "cwd"],
        authoring={"enabled": True, "scope": "all", "maxEntries": 12},
        gate={"allow": ["workflow"], "reprovide": []},
    )
    assert (Path("policy.yml").read_text(), done.losses) == (
        snapshot("""\
version: 1
defaultsRevision: 6
allowlists:
  readOnlyTools: [read, grep]
gates:
  agents:
    except: [workflow]
session:
  enabled: true
  childReplyToParent: false
authoring:
  scope: all
  maxEntries: 4
"""),
        [],
    )


def test_an_entry_keeps_all_its_fields(settings):
    model = {"provider": "acme", "model": "m1", "reasoningEffort": "low"}
    scout = own(modes=["continuable", "one-shot"], provider="fork", model=model)
    done = settings(entries=[scout | {"defaultEnabled": True, "description": "Finds."}])
    assert done.policy["entries"]["scout"] == {
        "name": "Scout",
        "description": "Finds.",
        "when": "Call it.",
        "persona": "You scout.",
        "selected": True,
        "modes": ["one-shot", "continuable"],
        "context": "fork",
        "model": model,
        "permission": "full",
    }
    assert [*done.plan.entries] == ["scout"]


def test_factory_texts_give_way_and_edited_ones_stay(settings, monkeypatch):
    digests = [sha256(text.encode()).hexdigest()[:12] for text in ("出厂", "Old name")]
    monkeypatch.setitem(FACTORY["texts"], "general", digests)
    general = built_in("general", whenPrompt="出厂", identityPrompt="我的", defaultEnabled=True)
    done = settings(entries=[general | {"modes": ["continuable"], "permission": "full"}])
    assert done.policy["entries"]["general"] == {"persona": "我的"}


@pytest.mark.parametrize(
    ("keys", "shared", "tools"),
    [
        ({"permission": "readonly"}, None, LOOK),
        ({"permission": "read-only"}, None, LOOK),
        ({"permission": "readonly"}, ["grep", "edit"], {"grep", "edit"}),
        ({"permission": "readonly"}, [], set()),
        ({"permission": "readonly", "readOnlyAllow": ["glob", "edit"]}, None, {"glob", "edit"}),
        ({"permission": "readonly", "readOnlyAllow": ["mcp__a__b", "*"]}, None, {"mcp__a__b"}),
        ({"permission": "readonly", "readOnlyAllow": []}, None, set()),
    ],
)
def test_a_read_only_entry_gets_exactly_its_list(settings, keys, shared, tools):
    assert settings(entries=[own(**keys)], readOnlyTools=shared).tools("scout") == tools


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("{{model}} {x} }}\n", "M {x} }}\n"),
        ("{{team}} {% if", "{{team}} {% if"),
        (
            "{{model}} {{ model }} {{Model}} x {{ y {% z {#",
            "M {{ model }} {{Model}} x {{ y {% z {#",
        ),
        ("{{{model}}} {{{{", "{M} {{{{"),
    ],
)
def test_only_listed_variables_stay_live(settings, text, rendered):
    child = settings(entries=[own(identityPrompt=text)]).plan.entries["scout"].child
    assert child.persona.render({"model": "M", "team": "T"}) == rendered


def test_what_the_plugin_passed_over_is_reported(settings):
    done = settings(
        childReplyToParent="no",
        promptVariables=["model", "team"],
        modelGuide={"inject": "inline"},
        colour="red",
        entries=[
            {"id": "Night Owl"},
            own("mute", identityPrompt=" "),
            own("wordy", name="N" * 61, modes=["continuable", "batch"], model={"model": "m"}),
        ],
    )
    assert [*done.plan.entries] == ["wordy"] and done.plan.session.child_reply_to_parent
    assert done.losses == snapshot(
        [
            "home/profiles/web/cordis.patch.yml:2: `childReplyToParent` is not true or false, so it is ignored",
            "home/profiles/web/cordis.patch.yml:3: `colour` has no counterpart in a policy",
            "home/profiles/web/cordis.patch.yml:5: dsh-ob-agent ignored this entry: it needs a `name`, and an `id` like `my_agent`",
            "home/profiles/web/cordis.patch.yml:6: `mute` is left out: it has no `identityPrompt`",
            "home/profiles/web/cordis.patch.yml:13: `entries.wordy.name` is left out: `name` must have at most 60 characters, not `NNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNN`",
            "home/profiles/web/cordis.patch.yml:15: this `model` lacks `provider` or `model`, so the parent's is used",
            "home/profiles/web/cordis.patch.yml:17: `modes` must list `one-shot`, `continuable` or both; with neither, it is the first",
            "home/profiles/web/cordis.patch.yml:23: `modelGuide` has no counterpart: a model that may make agents gets a short guide",
            "home/profiles/web/cordis.patch.yml:25: DSH fills in no `team`, so prompts keep those braces as text",
        ]
    )


@pytest.mark.parametrize(
    ("gate", "allowed", "denied"),
    [
        ({"allow": ["workflow", "subagent_zz"]}, "workflow subagent_zz", "ralph subagent_fork"),
        ({"tools": ["ralph", "bash"]}, "workflow read", "ralph bash subagent"),
        ({"prefixes": ["^subagent", "^mcp__"], "allow": ["mcp__a"]}, "mcp__a", "mcp__b subagent"),
        ({"prefixes": ["^web_.*", "^write$"]}, "write_more", "web_new write subagent"),
        ({"prefixes": ["^subagent", "read"]}, "grep", "read read_image git_read"),
        ({"prefixes": ["(oops"]}, "bash", "ralph subagent_zz"),
        ({"enabled": False}, "ralph subagent", "subagent_general_session"),
    ],
)
def test_the_gate(settings, gate, allowed, denied):
    done = settings(gate=gate, masterEnabledDefault="enabled" in gate)
    assert {*verdicts(done, *allowed.split())} == {"allow"}
    assert {*verdicts(done, *denied.split())} == {"deny"}


def test_a_pattern_that_is_no_prefix_is_reported(settings):
    done = settings(gate={"prefixes": ["^subagent", "fetch|search$", "(oops"]})
    assert done.losses == snapshot(
        [
            "home/profiles/web/cordis.patch.yml:3: `fetch|search$` is no plain prefix, so only the known tools that it matches are gated: `session_event_search`, `session_search`, `web_fetch` and `web_search`",
            "home/profiles/web/cordis.patch.yml:3: `(oops` is no valid pattern, so it gates nothing",
        ]
    )
    assert "web_fetch" not in done.tools("general")


def test_a_pattern_that_could_run_for_ever_is_refused():
    write(PATCH, row({"gate": {"prefixes": ["(.*)*!"]}}))
    result = obagent("import --dsh-home home")
    assert (result.exit_code, result.stderr[:21]) == (1, "error[limit-exceeded]")


def test_a_native_entry_opens_what_the_gate_closes(settings):
    web = own("web", kind="native", toolNames=["web_fetch", "grep"])
    preset = built_in("subagent_native", defaultEnabled=True)
    done = settings(entries=[web, preset], gate={"prefixes": ["^subagent", "^web_"]})
    assert {id: entry.opens for id, entry in done.plan.entries.items()} == {
        "web": ("web_fetch",),
        "subagent_native": ("subagent_hy4",),
    }


def test_an_entry_whose_tools_were_never_gated_is_left_out(settings):
    control = built_in("agents_control", toolNames=["ralph"])
    done = settings(entries=[control, own()], gate={"allow": ["ralph"]})
    assert [*done.plan.entries] == ["scout"] and verdicts(done, "ralph") == ["allow"]
    assert "opens no tool that is gated" in done.losses[0]


@pytest.mark.parametrize("automatic", [True, False])
def test_control_comes_with_a_continuable_entry_only_if_it_did(settings, automatic):
    plan = settings(autoEnableControlWithContinuable=automatic, masterEnabledDefault=True).plan
    assert (plan.view(["general"]).verdict("send_message") == "allow") == automatic
    assert plan.view().verdict("send_message") == "allow"


def test_revision_0_is_migrated(settings):
    old = [built_in(id, whenPrompt="Old.") for id in ("code_audit", "code_review", "fork")]
    ticks = {"enabled": True, "selected": ["fork", "code_audit", "code_review", "scout"]}
    done = settings(
        defaultsRevision=0,
        entries=[*old, built_in("ralph", managed=False, whenPrompt="Old."), own()],
        sessions={"a1": ticks, "b": ticks, "c": {"enabled": 1, "selected": ["scout"]}, "d": None},
    )
    assert [*done.plan.entries] == ["code_review", "ralph", "scout"]
    assert done.policy["entries"].keys().isdisjoint({"code_review", "ralph"})
    assert done.policy["gates"] == {"agents": {"except": ["ralph"]}}
    assert done.plan.session.presets == {"session_a1": ("code_review", "scout")}


def test_a_table_with_only_the_renamed_reviewer_gains_nothing_else(settings):
    done = settings(defaultsRevision=0, entries=[built_in("code_audit")])
    assert [*done.plan.entries] == ["code_review"]


@pytest.mark.parametrize("name", ["settings.yaml", "settings.yaml.imported"])
def test_the_older_file_with_only_ticks(imported, name):
    write(
        f"home/{name}",
        "ob-agent: {sessions: {s: {enabled: true, selected: [code_audit, subagent_native]}}}\n",
    )
    done = imported("--dsh-home home")
    assert done.policy == {"session": {"presets": {"session_s": ["code_review"]}}}
    assert len(done.plan.entries) == 8


@pytest.mark.parametrize(("revision", "when"), [(2, None), (3, None), (4, "Mine.")])
def test_the_reviewer_keeps_all_but_the_texts_that_migration_replaced(settings, revision, when):
    model = {"provider": "acme", "model": "m1"}
    keys = {"whenPrompt": "Mine.", "model": model, "permission": "readonly", "managed": False}
    done = settings(defaultsRevision=revision, entries=[built_in("code_review", **keys)])
    entry = done.policy["entries"]["code_review"]
    assert (entry.get("when"), entry["model"], entry["name"]) == (when, model, "Old name")
    assert done.tools("code_review") == LOOK
    assert done.policy["gates"]["agents"]["except"] == ["subagent_code_review"]


def test_the_factory_reviewer_becomes_the_new_one_with_a_word(settings):
    factory = built_in("code_review", model={"provider": "opencode-go", "model": "hy4-preview"})
    done = settings(entries=[factory])
    assert done.plan.entries["code_review"].child == default_plan().entries["code_review"].child
    assert "is read-only now" in done.losses[0]


def test_a_preset_names_only_entries_that_came_in(settings):
    ticks = {"s": {"enabled": True, "selected": ["mute", "fork"]}}
    done = settings(entries=[own("mute", whenPrompt=""), own("fork")], sessions=ticks)
    assert done.plan.session.presets == {"session_s": ("fork_2",)}


def test_the_last_row_and_the_home_patch_win(imported):
    quota = lambda most: row({"authoring": {"maxEntries": most + 8}})  # noqa: E731
    write("home/settings.yaml", "ob-agent: {authoring: {maxEntries: 9}}\n")
    write("home/profiles/sdk/cordis.patch.yml", quota(2))
    write(PATCH, row({"childReplyToParent": False}) + quota(3) + "- {id: dsh-ob-agent}\n")
    done = imported("--dsh-home home")
    assert done.policy == {"authoring": {"maxEntries": 3}}
    assert done.losses == snapshot(
        [
            "home/profiles/sdk/cordis.patch.yml:1: these settings of dsh-ob-agent differ from those that are imported"
        ]
    )
    Path("policy.yml").unlink()
    write("home/cordis.patch.yml", quota(4))
    assert imported("--dsh-home home").policy == {"authoring": {"maxEntries": 4}}
    Path("policy.yml").unlink()
    assert imported("home/profiles/sdk/cordis.patch.yml").policy == {"authoring": {"maxEntries": 2}}


def test_a_files_ending_may_be_in_capitals(imported):
    write("OLD.YML", row({"masterEnabledDefault": True}))
    assert imported("OLD.YML").policy == {"session": {"enabled": True}}


def test_a_disabled_plugin_leaves_the_switch_off(imported):
    write(PATCH, row({"masterEnabledDefault": True}) + "- {id: dsh-ob-agent, disabled: true}\n")
    done = imported("--dsh-home home")
    assert not done.plan.session.enabled and "stays off" in done.losses[0]


def test_a_tag_is_never_evaluated_and_grants_nothing(imported):
    write(
        PATCH,
        """
        - {id: other, config: !!js process.env.X}
        - id: dsh-ob-agent
          config:
            masterEnabledDefault: !!js "true"
            childReplyToParent: !!python/object/apply:os.mkdir [ran]
            entries:
              - {id: scout, name: S, whenPrompt: W, identityPrompt: I, modes: [one-shot],
                 permission: !!js "'full'"}
        """,
    )
    done = imported("--dsh-home home")
    assert not (done.plan.session.enabled or done.plan.session.child_reply_to_parent)
    assert done.tools("scout") == LOOK and not Path("ran").exists()
    assert [loss.split(":")[1] for loss in done.losses] == ["4", "5", "8"]
