from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.diagnostics import BrokenEnvironment
from obagent.source import write as writing
from support import compiled, obagent, policy, write


def agent(name="scout", tools="Read, Bash", when="Finds things.", body="Look.", more=""):
    text = f"---\nname: {name}\ndescription: {when}\ntools: {tools}\n{more}---\n{body}\n"
    return str(write(f"agents/{name}.md", text))


def test_an_import_adds_lines_and_changes_none(imported):
    old = (
        "# Ours.\r\nversion: 1\r\ndefaultsRevision: 6\r\n\r\nentries:\r\n"
        "    scout:  # Ours too.\r\n        when: Always.\r\n        persona: {file: prompts/scout_2.md}\r\n"
        "\r\n# The end.\r\n"
    )
    Path("policy.yml").write_bytes(old.encode())
    write("prompts/scout_2.md", "Mine.\n")
    done = imported(agent(tools="Grep"))
    assert Path("policy.yml").read_bytes().decode().split("\r\n") == snapshot(
        [
            "# Ours.",
            "version: 1",
            "defaultsRevision: 6",
            "",
            "entries:",
            "    scout:  # Ours too.",
            "        when: Always.",
            "        persona: {file: prompts/scout_2.md}",
            "    scout_2:",
            "        name: scout",
            "        when: Finds things.",
            "        persona:",
            "            file: prompts/scout_2-2.md",
            "            literal: true",
            "        capabilities: [filesystem.read]",
            "        denyTools: [glob, read, read_image]",
            "host:",
            "    targets: [dsh, claude-code]",
            "",
            "# The end.",
            "",
        ]
    )
    assert Path("prompts/scout_2.md").read_text() == "Mine.\n"
    assert done.plan.entries["scout_2"].child.persona.render() == "Look.\n"


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        ({"body": "Look more."}, "`persona`"),
        ({"when": "Seeks."}, "`when`"),
        ({"when": "Seeks.", "body": "Look more."}, "`when` and `persona`"),
        ({"tools": "Read, Bash, Edit, mcp__git__push"}, "`capabilities` and `denyTools`"),
    ],
)
def test_a_file_that_changed_since_its_import_overwrites_nothing(
    imported, snapshot_of_files, change, keys
):
    first = imported(agent())
    agent(**change)
    before = snapshot_of_files()
    again = imported("agents")
    assert snapshot_of_files() == before
    assert again.losses[0] == (
        f"agents/scout.md:2: the entry `scout` is kept as it is, though this differs in {keys}"
    )
    assert "remove the entry and `prompts/scout.md`" in again.result.stderr
    policy(), Path("prompts/scout.md").unlink()
    assert imported("agents").plan.entries["scout"] != first.plan.entries["scout"]


@pytest.mark.parametrize("change", [{"body": "Look more."}, {"when": "Seeks."}])
def test_another_file_with_the_same_name_is_another_agent(imported, change):
    Path(agent()).rename("first.md")
    imported("first.md")
    done = imported(agent(**change))
    assert ([*done.policy["entries"]], done.losses) == (["scout", "scout_2"], [])
    assert "Numbered, as the name was taken: `scout_2`" in done.result.stdout
    Path("first.md").rename("moved.md")
    assert imported("moved.md").policy == done.policy


def test_without_its_record_an_import_goes_by_the_texts(imported):
    imported(agent())
    record = write(".obagent/imported.policy.yml.json", "<<<<<<<")
    assert "error[unknown-format]" in obagent("import agents").stderr
    record.unlink()
    assert [*imported(agent(body="Look more.")).policy["entries"]] == ["scout"]


def test_binding_a_tool_gives_it_to_no_entry_that_was_there(imported):
    entry = "{when: Ask., persona: Think., permission: full, denyTools: [bash]}"
    policy(f"entries: {{sage: {entry}}}", "org.yml")
    before = compiled(f"extends: [org.yml]\nentries: {{mine: {entry}}}")
    done = imported(agent(tools="mcp__git__push"))
    assert done.tools("scout") == {"mcp__git__push"}
    assert {id: done.plan.entries[id] for id in before.entries} == before.entries
    assert done.plan.host_children == before.host_children


@pytest.mark.parametrize("inherited", [False, True])
def test_an_agent_is_trimmed_to_what_the_policy_allows(imported, inherited):
    rules = "allowlists: {capabilities: [filesystem.read], models: [acme/*]}\n"
    policy(rules, "org.yml")
    policy("extends: [org.yml]\n" if inherited else rules)
    done = imported(agent(tools="Read, Bash, mcp__git__log", more="model: other/big\n"))
    assert done.tools("scout") == {"read", "read_image"}
    assert done.plan.entries["scout"].child.model is None
    assert [loss.split(": ", 1)[1] for loss in done.losses] == snapshot(
        [
            "`entries.scout.model` is left out: `other/big` is not an allowed model",
            "no capability gives `mcp__git__log`",
            "the agent does not get `bash`, `job_kill`, `job_list`, `job_output` or `pwsh`: the policy lets no child have that",
        ]
    )
    assert "the allowlist is set here" in done.result.stderr


def test_an_agent_that_a_gate_denies_is_left_out_and_the_others_come_in(imported):
    policy("gates: {no_x: {tools: [subagent_x*], ifPresent: true}}")
    agent("x-ray", more="disallowedTools: Bash(git *)\n"), agent("scout")
    done = imported("agents")
    assert [*done.policy["entries"]] == ["scout"]
    assert [path.name for path in Path("prompts").iterdir()] == ["scout.md"]
    assert done.losses == snapshot(
        [
            "agents/x-ray.md:2: `entries.x_ray` is left out: `x_ray` opens `subagent_x_ray`, which is always closed"
        ]
    )


def test_an_import_that_breaks_a_check_changes_nothing(snapshot_of_files):
    policy(
        "entries: {sage: {when: Ask., persona: Think.}}\nchecks: {safe: {agent: s*, cannot: [bash]}}"
    )
    agent()
    before = snapshot_of_files()
    result = obagent("import agents")
    assert result.exit_code == 1
    assert "error[check-failed]" in result.stderr and "error[import-refused]" in result.stderr
    assert snapshot_of_files() == before
    assert obagent(["import", agent(tools="Read")]).exit_code == 0


@pytest.mark.parametrize("text", ["version: 1\ndefaultsRevision: 6\ngate: {}\n", "a: [\n", "- a\n"])
def test_a_broken_policy_is_left_alone(text):
    write("policy.yml", text)
    result = obagent(["import", agent()])
    assert result.exit_code == 1 and "policy.yml:" in result.stderr
    assert Path("policy.yml").read_text() == text and not Path("prompts").exists()


def test_a_failed_write_leaves_no_prompt_behind(monkeypatch, snapshot_of_files):
    def full_at_the_policy(path, data, write=writing.write_atomically):
        if path.name == "policy.yml":
            raise BrokenEnvironment
        return write(path, data)

    monkeypatch.setattr(writing, "write_atomically", full_at_the_policy)
    policy(), agent()
    before = snapshot_of_files()
    assert obagent("import agents").exit_code == 2
    assert snapshot_of_files() == before and not Path("prompts").exists()


def test_the_policy_of_init_keeps_its_own_choices(imported):
    obagent("init")
    old = Path("policy.yml").read_text().splitlines()
    entries = (
        "[{id: general, name: G, source: builtin, modes: [continuable], permission: readonly}]"
    )
    write("old.yml", f"- {{id: dsh-ob-agent, config: {{entries: {entries}}}}}\n")
    done = imported("old.yml")
    assert done.plan.entries["code_review"].selected and "ralph" not in done.plan.entries
    assert done.tools("general") == {"read", "read_image", "glob", "grep"}
    assert done.losses == [
        "old.yml:1: `entries.code_review.disabled` is left out: the policy has its own"
    ]
    comments = [line for line in old if line.lstrip().startswith("#")]
    assert comments and {*comments} <= {*Path("policy.yml").read_text().splitlines()}


def test_a_setting_past_the_baseline_is_left_out(imported):
    policy("authoring: {maxEntries: 4, scope: own}", "org.yml")
    policy("extends: [org.yml]")
    write(
        "settings.yaml",
        "ob-agent:\n  authoring: {scope: all, maxEntries: 10}\n  gate: {allow: [ralph]}\n",
    )
    done = imported("settings.yaml")
    assert done.policy == {"extends": ["org.yml"], "authoring": {"maxEntries": 2}}
    assert done.losses == snapshot(
        [
            "settings.yaml:2: `authoring.scope` is left out: `scope` is `all`, but the baseline has `own`",
            "settings.yaml:3: `gates.agents` is left out: `agents` differs from the baseline's",
        ]
    )
