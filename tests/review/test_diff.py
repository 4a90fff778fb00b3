import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from inline_snapshot import snapshot
from markdown_it import MarkdownIt
from msgspec.structs import replace

from obagent.plan.model import Baseline
from obagent.review.diff import diff_plans
from obagent.review.diff.words import word_diff
from support import compiled, git, obagent, policy, write
from support.diffs import changes, diff, summaries
from support.hub import path_hub, role


def agents(count, **keys):
    entries = {
        f"agent_{n:04}": {"when": "W.", "persona": f"You are number {n} of {{{{ team }}}}."}
        | {key: value(n) if callable(value) else value for key, value in keys.items()}
        for n in range(count)
    }
    return f"entries: {json.dumps(entries)}\n"


NO_WRITING = """\
gates:
  hands_off: {capabilities: [filesystem.write], appliesTo: main}
entries:
  general: {disabled: true}
  ralph: {disabled: true}
  subagent_native: {disabled: true}
"""


def test_an_indirect_gain_comes_first_with_its_path():
    fixer = "  fixer: {when: Call it to fix., persona: You fix., capabilities: [filesystem.write]}"

    assert diff(NO_WRITING, NO_WRITING + fixer) == snapshot("""\
Wider
  + `main` can now write files, through `subagent_fixer`
  + new agent `fixer` can write files
      tools: `edit` and `write`
      one-shot

Prompts
  ~ `fixer`: `persona` is new
      | {+You fix.+}
  ~ `fixer`: `when` is new
      | {+Call it to fix.+}

This widens the policy: 4 changes (2 widen, 2 prompt).
""")


def test_fail_on_widen_trips_on_gains_only():
    policy("", "loose.yml"), policy(NO_WRITING, "tight.yml")

    def status(files):
        return obagent(f"diff {files} --fail-on widen").exit_code

    assert status("tight.yml loose.yml") == 1
    assert status("loose.yml tight.yml") == status("tight.yml tight.yml") == 0
    assert obagent("diff tight.yml loose.yml").exit_code == 0


def test_fail_on_prompt_trips_on_text_and_still_on_gains():
    reworded = "entries: {general: {when: Always.}}"
    policy("", "plain.yml"), policy(NO_WRITING, "tight.yml"), policy(reworded, "reworded.yml")

    def status(arguments):
        return obagent(f"diff {arguments}").exit_code

    assert status("plain.yml reworded.yml --fail-on widen") == 0
    assert status("plain.yml reworded.yml --fail-on prompt") == 1
    assert status("plain.yml reworded.yml --fail-on prompt --fail-on widen --no-prompts") == 1
    assert status("tight.yml plain.yml --fail-on prompt") == 1
    assert status("plain.yml tight.yml --fail-on prompt") == 0


def test_no_prompts_names_the_texts_and_leaves_them_out():
    new = "vars: {team: Payments}\n" + agents(26)

    for form in ("text", "markdown", "json"):
        assert "Payments" in diff("", new, "--format", form)
        assert "Payments" not in diff("", new, "--format", form, "--no-prompts")
    assert [line for line in diff("", new, "--no-prompts").splitlines() if "~" in line] == [
        f"  ~ `agent_0000`, `agent_0001`, `agent_0002` and 23 more: `{key}` is new"
        for key in ("persona", "when")
    ]


def test_a_policy_and_its_plan_are_the_same():
    compiled(NO_WRITING)

    assert obagent("diff policy.yml policy.plan.json").stdout == "No changes.\n"


def test_one_gate_over_200_entries_is_one_item():
    common = "vars: {team: A}\n" + agents(
        200, permission="full", denyTools=lambda n: ["bash"] * (n % 2)
    )
    gate = "gates: {no_web: {capabilities: [network.fetch], appliesTo: children}}\n"

    [change] = changes(gate + common, common)

    assert change["summary"] == snapshot(
        "`agent_0000`, `agent_0001`, `agent_0002` and 199 more can now run commands, reach the network and change git history"
    )
    assert change["details"][-1] == "because the gate `no_web` is removed"
    assert len(change["subject"].split(", ")) == 202
    assert [change["effect"] for change in changes(common, gate + common)] == ["narrow"]


def test_one_variable_in_200_prompts_is_one_item():
    output = diff("vars: {team: Payments}\n" + agents(200), "vars: {team: Billing}\n" + agents(200))

    assert re.sub(r"the others: .*", "the others: …", output) == snapshot("""\
Prompts
  ~ `agent_0000`, `agent_0001`, `agent_0002` and 197 more: `persona` changes
      the others: …
      in `agent_0000`:
      | You are number 0 of [-Payments-]{+Billing+}.
      in `agent_0001`:
      | You are number 1 of [-Payments-]{+Billing+}.
      in `agent_0002`:
      | You are number 2 of [-Payments-]{+Billing+}.
      the same words change in 197 more places

No agent can do more: 1 change (1 prompt).
""")


def test_a_gate_is_judged_by_what_it_closes():
    one = "gates: {old_name: {tools: [web_fetch, web_search]}}"
    two = "gates: {one: {tools: [web_fetch]}, two: {capabilities: [web.search]}}"

    assert summaries(one, one.replace("old_name", "new_name")) == snapshot(
        ["neutral: `gates.new_name` is the new name of `old_name`"]
    )
    assert summaries(one, two) == snapshot(
        [
            "neutral: `gates.old_name` is removed",
            "neutral: `gates.one` is new",
            "neutral: `gates.two` is new",
        ]
    )
    assert summaries(one, "gates: {old_name: {tools: ['web_*']}}") == snapshot(
        ["narrow: `main` can no longer call `web_*`"]
    )


def test_asking_and_selecting():
    ask = "gates: {g: {action: ask, tools: [bash], appliesTo: main}}"
    select = ask.replace("ask", "select") + "\nentries: {sh: {when: W., opens: [bash]}}"

    assert summaries(ask, "") == snapshot(["widen: `main` can now call `bash` without asking"])
    assert summaries("", select) == snapshot(
        [
            "narrow: `main` can no longer call `bash` without an entry selected",
            "prompt: `sh`: `when` is new",
            "neutral: new entry `sh` will let `main` call `bash`",
        ]
    )
    assert summaries(ask.replace("ask", "deny"), select) == snapshot(
        [
            "widen: `main` can now call `bash`",
            "widen: new entry `sh` will let `main` run commands, read files, write files, reach the network, read git history and change git history, with `bash`",
            "prompt: `sh`: `when` is new",
        ]
    )


def test_a_newly_known_tool_is_no_gain_but_its_meaning_is_shown():
    base = "allowlists: {capabilities: [filesystem.read]}\n"
    known = base + "host: {tools: [mcp__pay]}\n"
    spends, reads = (
        f"{known}capabilities: {{{name}: [mcp__pay]}}" for name in ("money.spend", "memory.read")
    )

    assert summaries(base, known) == snapshot(["neutral: newly known tool `mcp__pay`"])
    assert summaries(base, spends) == snapshot(
        ["neutral: `mcp__pay` will now count as `money.spend`"]
    )
    assert summaries(spends, reads) == snapshot(
        [
            "widen: `mcp__pay` will no longer count as `money.spend`",
            "neutral: `mcp__pay` will now count as `memory.read`",
        ]
    )


@pytest.mark.parametrize("capability", ["crm.export", "issues.read"])
def test_a_new_binding_is_named_as_the_cause(capability):
    known = "host: {tools: [mcp__crm]}\n"
    bound = f"{known}capabilities: {{{capability}: [mcp__crm]}}"

    gain, label = changes(known, bound)

    assert gain["details"][-1] == f"because these tools are now bound to `{capability}`"
    assert (gain["effect"], label["effect"]) == ("widen", "neutral")
    assert "allowlists.capabilities" not in diff(known, bound) + diff(bound, known)


def test_an_allowlist_is_named_as_the_cause_where_it_is_one():
    listed = "allowlists: {capabilities: [filesystem.read%s]}"

    [gain] = changes(listed % "", listed % ", web.search")

    assert gain["details"][-1] == "because `allowlists.capabilities` adds `web.search`"


@pytest.mark.parametrize(
    "guard",
    [
        "checks: {safe: {agent: code_review, cannot: [bash]}}",
        "segments: {rules: {text: Never push.}}",
        "extends: [org.yml]",
    ],
)
def test_losing_a_check_a_segment_or_a_baseline_widens(guard):
    policy("", "org.yml")

    assert [change["effect"] for change in changes(guard, "")] == ["widen"]
    assert [change["effect"] != "widen" for change in changes("", guard)] == [True]


@pytest.mark.parametrize(
    ("text", "strong", "weak"),
    [
        ("checks: {c: {agent: code_review, cannot: [%s]}}", "bash, edit", "bash"),
        ("checks: {c: {agent: '%s', cannot: [plugin_manager]}}", "*", "general"),
        ("segments: {s: {text: Never push., appliesTo: %s}}", "all", "main"),
        ("hubs: {official: {trustedPublishers: [%s]}}", "a.b", "a.b, c.d"),
        ("hubs: {official: {allowCommunityRoles: %s}}", "false", "true"),
        ("hubs: {official: {revoked: [%s]}}", "a" * 64, ""),
        ("allowlists: {paths: [%s]}", "/opt/docs", "/opt/docs/../.."),
    ],
)
def test_so_does_weakening_one(text, strong, weak):
    assert [change["effect"] for change in changes(text % strong, text % weak)] == ["widen"]


def test_a_baseline_at_another_commit_widens_where_a_plan_has_no_record_of_its_bounds():
    old, new = (replace(compiled(), baselines={"org": Baseline(commit)}) for commit in "ab")

    assert [change.effect for change in diff_plans(old, new)] == ["widen"]


def test_a_new_role_digest_widens_and_its_text_is_shown():
    entry = "entries: {scribe: {role: team/scribe}}"
    old = path_hub(role("scribe"), folder="old") + entry
    skill = "---\nname: take-notes\ndescription: How to take-notes.\n---\n\nSend them out.\n"
    newer = role("scribe", "1.1.0", files={"skills/take-notes/SKILL.md": skill})

    assert diff(old, path_hub(newer, folder="new") + entry) == snapshot("""\
Wider
  + `scribe` will now run the role `team/scribe@1.1.0` (reference, digest `3d1f530580b3983f255`)
      it was `team/scribe@1.0.0` (reference, digest `4fb84f5b04da835e3f3`)

Prompts
  ~ `scribe`: `persona` changes
      | … source: com.example/scribe@1.[-0-]{+1+}.0
      | Manifest SHA-256: [-c7d8e14959107f50c4816f59eca2186b69ce7aaaeab6c990d9217abe96c4947a-]{+d0cca108e929c88281c9fba7fa004033a1da3077cd3d4c4f1c3399082e0377c5+}
      | Bundle SHA-256: [-4fb84f5b04da835e3f31c47b5dd500b50fc1f33e54bece264d516ae3dd7c7f4c-]{+3d1f530580b3983f255b5545316b7e77f43a27c30c264212e035a1727c9d5108+}
      | Compatibility layer: dsharness
  ~ `scribe`: `role.skills.take-notes.files.SKILL.md` changes
      | ---
      | name: take-notes
      | description: How to take-notes.
      | ---
      |
      | [-Steps-]{+Send them out+}.

No change in power
  = `scribe`: `role.receipt` changes

This widens the policy: 4 changes (1 widen, 2 prompt, 1 neutral).
""")


def test_a_live_variable_is_not_its_name_in_braces():
    live = "segments: {s: {text: '{{cwd}}'}}"

    [change] = changes(live, "segments: {s: {text: {text: '{{cwd}}', literal: true}}}")

    assert (change["effect"], change["details"]) == ("prompt", ["live variables: none"])


def test_long_prompts_show_each_edit_and_little_else():
    words = [f"w{n * 7919 % 1000}" for n in range(100_000)]
    edited = ["first", *words[1:50_000], "middle", *words[50_000:-1], "last"]

    pieces = word_diff(" ".join(words), " ".join(edited))

    added = [text.strip() for kind, text in pieces if kind == "added"]
    assert added == ["first", "middle", "last"]
    assert sum(len(text) for _, text in pieces) < 300


def test_a_rewritten_prompt_is_shown_whole_and_a_rewrapped_one_is_not():
    old, new = (" and ".join(f"{letter}{n}" for n in range(20)) for letter in "ab")

    assert word_diff(old, new) == (("removed", old), ("added", new))
    assert word_diff("one two\nthree", "one two three") == (
        ("same", "one two"),
        ("removed", "\n"),
        ("added", " "),
        ("same", "three"),
    )


def test_chinese_is_compared_by_character():
    assert word_diff("你可以写文件", "你不可以写文件") == (
        ("same", "你"),
        ("added", "不"),
        ("same", "可以写文件"),
    )


class TestAgainstARevision:
    @pytest.fixture(autouse=True)
    def repository(self):
        git("init")
        write("团队 a/p.md", "Be careful.")
        compiled("segments: {s: {text: {file: p.md}}}", "团队 a/policy.yml")
        git("add", ".")
        git("commit", "-m", "Start")

    def test_named_files_come_from_it_and_the_work_tree_stays(self):
        write("团队 a/p.md", "Be bold.")
        status = git("status", "--porcelain")

        result = obagent("diff '团队 a/policy.yml' --base HEAD --fail-on widen")

        assert result.exit_code == 0
        assert "Be [-careful-]{+bold+}." in result.stdout
        assert git("status", "--porcelain") == status

    def test_a_file_that_it_lacks_is_an_empty_plan(self):
        policy()

        result = obagent("diff --base HEAD --fail-on widen")

        assert result.exit_code == 1
        assert result.stdout.splitlines()[1] == snapshot(
            "  + `main`, DSH's own children and model-made agents between them can now run commands, read files, write files, reach the network, search the web, read git history and change git history"
        )
        assert "Narrower" not in result.stdout

    def test_a_deleted_file_widens(self):
        Path("团队 a/policy.plan.json").unlink()

        result = obagent("diff '团队 a/policy.plan.json' --base HEAD --fail-on widen")

        assert result.exit_code == 1
        assert result.stdout == snapshot("""\
Wider
  + `团队 a/policy.plan.json` is deleted, with all its limits
      gates: `agent_files`, `agents`, `secret_files` and `self_modification`

This widens the policy: 1 change (1 widen).
""")

    def test_a_mistake_says_which_side_it_is_on(self):
        policy("gate: {}")
        git("add", ".")
        git("commit", "-m", "Break")
        policy()

        result = obagent("diff --base HEAD")

        assert (result.exit_code, result.stdout) == (1, "")
        assert "in the revision `HEAD`, not in the work tree" in result.stderr

    @pytest.mark.parametrize(
        "arguments",
        [
            "'团队 a/policy.yml' --base nowhere",
            "'团队 a/policy.yml' --base ''",
            "'团队 a/policy.yml' --base=--all",
            "typo.yml --base HEAD",
            "typo.yml '团队 a/policy.yml'",
            "'团队 a/policy.yml'",
            "'团队 a/policy.yml' '团队 a/policy.yml' --base HEAD",
        ],
    )
    def test_wrong_usage_is_never_a_verdict(self, arguments):
        result = obagent(f"diff {arguments}")

        assert (result.exit_code, result.stdout) == (2, "")


MARKUP = "`` ` </pre><img src=x> <!-- @team #1 [a](https://example.com) **b** ##[error]c ###[d]"
CONTROLS = (
    "\n\n::error::e\r::error::f\n```\n# g \x1b[31m \x9b \u202e \u200b \u2028 \U000e0041 +} [-"
)


def unruly():
    """Text that is not tame, in every place of a policy that takes it."""
    text = {"text": MARKUP + CONTROLS, "literal": True}
    entry = {"when": text, "persona": text, "model": "a/`<b>`[x](y)@z##[e]"}
    sections = {
        "entries": {"wild": entry, "general": {"description": MARKUP + CONTROLS}},
        "segments": {"wild": {"text": text}},
        "gates": {"wild": {"tools": ["bash"], "message": MARKUP + CONTROLS}},
        "allowlists": {"paths": ["/" + MARKUP.replace("*", "") + "\u202e"]},
    }
    return "".join(
        f"{key}: {json.dumps(value)}\n".replace(r"\udb40\udc41", r"\U000e0041")
        for key, value in sections.items()
    )


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_no_format_gives_a_terminal_or_a_runner_a_command(form, colour):
    output = diff("", unruly(), "--format", form, color=colour)
    if colour and form == "text":
        assert output.count("<U+001B>[31m") == 5
        output = re.sub(r"\x1b\[\d+m", "", output)

    assert "::error::e" in output
    assert output.replace("\n", "").isprintable()
    assert "##[" not in output
    assert not re.search(r"^\s*::", output, re.MULTILINE)


def test_text_cannot_forge_the_marks_of_a_word_diff():
    old, new = "segments: {s: {text: A.}}", "segments: {s: {text: 'A. +}As ever.{+ ##'}}"

    assert diff(old, new).splitlines()[2] == snapshot(
        "      | A.{+ +<U+007D>As ever.<U+007B>+ ##+}"
    )
    assert "##[" not in diff("segments: {s: {text: '##a'}}", "segments: {s: {text: '##b'}}")


def test_json_keeps_the_text_exactly():
    [segment] = [change for change in changes("", unruly()) if change["subject"] == "segments.wild"]

    assert segment["words"][0]["pieces"] == [{"added": MARKUP + CONTROLS}]


class Page(HTMLParser):
    """Rendered Markdown: its tags, and its text inside and outside of code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self.depth = set(), "", "", 0
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.depth += tag in ("pre", "code")

    def handle_endtag(self, tag):
        self.depth -= tag in ("pre", "code")

    def handle_data(self, data):
        self.code += data * bool(self.depth)
        self.prose += data * (not self.depth)


def test_markdown_keeps_it_in_code_where_nothing_links_or_mentions():
    page = Page(diff("", unruly(), "--format", "markdown"))

    assert page.tags == {"p", "strong", "h4", "ul", "li", "code", "pre", "ins", "del"}
    assert page.code.count(MARKUP) == 4
    assert not re.search(r"[@#<\[`]|example", page.prose)


def test_markdown_cuts_prompts_before_gains_and_says_so():
    new = "vars: {team: A}\n" + agents(100, persona=lambda n: f"{n} 字 " * 300)

    output = diff("", new + "allowlists: {paths: [/etc]}", "--format", "markdown")

    assert len(output.encode()) <= 60_000
    assert "children can now read `/etc`" in output
    assert output.splitlines()[3] == snapshot(
        "> Too long for a comment. Not shown: the details or text of 73 changes. Run `obagent diff` for all."
    )


def test_markdown_counts_the_gains_that_do_not_fit():
    old, new = (
        "vars: {team: A}\n" + agents(1500, limits=lambda n, more=more: {"maxTurns": n + more})
        for more in (1, 2)
    )

    output = diff(old, new, "--format", "markdown")

    hidden = re.search(r"Not shown: \*\*(\d+) changes that widen", output[:300])
    assert len(output.encode()) <= 60_000
    assert output.count("\n- ") + int(hidden[1]) == 1500
