import re
from pathlib import Path

import pytest
import yaml
from inline_snapshot import snapshot

from support import obagent, write

READ = {"read", "read_image"}
LOOK = READ | {"glob", "grep"}
WEB = {"web_fetch", "web_search"}
BASH = {"bash", "job_kill", "job_list", "job_output"}
TERMINALS = {f"terminal_{verb}" for verb in ("close", "list", "open", "read", "send", "signal")}
SHELLS = BASH | TERMINALS | {"pwsh", "run_code"}
FULL = LOOK | WEB | SHELLS | {"edit", "write", "git_read", "skill", "todo_write"}


def agent(fields="", name="scout", path=None, body="Look around.\n"):
    text = f"---\nname: {name}\ndescription: Finds things.\n{fields}\n---\n\n{body}"
    return write(path or f"agents/{name}.md", text)


def test_a_file_becomes_an_entry_and_a_prompt(imported):
    agent(
        "tools: Read, Edit, Task, mcp__github__get_issue\nmodel: sonnet\nmaxTurns: 7\ncolor: red",
        name="api-designer",
        body="Fill in {{slot}} and {% this %}.\n",
    )
    done = imported("agents")
    assert Path("policy.yml").read_text() == snapshot("""\
version: 1
defaultsRevision: 6
host:
  tools: [mcp__github__get_issue]
capabilities:
  mcp.github.get_issue: [mcp__github__get_issue]
entries:
  api_designer:
    when: Finds things.
    persona:
      file: prompts/api_designer.md
      literal: true
    limits:
      maxTurns: 7
    capabilities: [filesystem.read, filesystem.write, mcp.github.get_issue]
    denyTools: [glob, grep, write]
  general:
    denyTools: [mcp__github__get_issue]
""")
    assert done.result.stderr == snapshot("""\
warning[not-imported]: a child in DSH has nothing like `Task`
 --> agents/api-designer.md:4:1
4 | tools: Read, Edit, Task, mcp__github__get_issue
  | ^^^^^

warning[not-imported]: `sonnet` is no model of DSH, so the agent runs on its parent's
 --> agents/api-designer.md:5:1
5 | model: sonnet
  | ^^^^^
help: to choose one, set `model: provider/model` on the entry

warning[shared-tool]: children that DSH starts itself now get `mcp__github__get_issue` too
 --> agents/api-designer.md:4:1
4 | tools: Read, Edit, Task, mcp__github__get_issue
  | ^^^^^
note: `denyTools` is added to `general`, whose tools stay as they were
help: they get every bound tool; to have none of them, disable `workflow`, `ralph` and `subagent_native`
""")
    assert done.result.stdout == "Wrote policy.yml: 1 new entry, 2 things not imported\n"
    child = done.plan.entries["api_designer"].child
    assert child.persona.render() == "Fill in {{slot}} and {% this %}.\n"
    assert {*child.tools} == READ | {"edit", "mcp__github__get_issue"}


@pytest.mark.parametrize(
    ("fields", "tools", "warning"),
    [
        ("", FULL, None),
        ("tools: *", FULL, None),
        ("tools: '*'", FULL, None),
        ("tools: []", set(), None),
        ("tools: ''", set(), None),
        ("tools:", set(), "not a list"),
        ("tools: Read, Grep", READ | {"grep"}, None),
        ("tools: Read Grep  # not Bash", READ | {"grep"}, None),
        ("tools: [Read, 'Grep']", READ | {"grep"}, None),
        ("tools:\n- Read\n- Grep", READ | {"grep"}, None),
        ("tools:\n\t- Read\n\t- Grep", READ | {"grep"}, None),
        ("tools:\xa0“Read”，Grep", READ | {"grep"}, None),
        ("tools：Grep", {"grep"}, None),
        ("tools:Grep", {"grep"}, None),
        ("  tools: Grep", {"grep"}, None),
        ("tools: Write", {"write"}, None),
        ("tools: Bash, WebSearch", BASH | {"web_search"}, None),
        ("tools: Grep, Bash(git log:*, Write)", {"grep"}, "whole or not at all"),
        ("tools: Grep, Bash (git log)", {"grep"}, "whole or not at all"),
        ("tools: Grep, TodoWrite", {"grep"}, "`todo_write`"),
        ("tools: mcp__srv__" + "t" * 60, {"mcp__srv__" + "t" * 41 + "_f39c562dc9ab"}, None),
        ("tools: Grep, mcp__github", {"grep"}, "`mcp__github__*`"),
        ("tools: Grep\ntools: Grep, Bash", {"grep"}, None),
        ("tools: Grep\nNever use Bash here", set(), "not a list"),
        ("tools: {write: false}", set(), "not a list"),
        ("tools: !!js all()", set(), "not a list"),
        ("disallowedTools: Write, Edit", FULL - {"write", "edit"}, None),
        ("disallowedTools: `Write`", FULL - {"write"}, None),
        ("disallowedTools: Wrte", FULL - {"write"}, "a denial of `write`"),
        ("tools: Bash(*), BashOutput, KillShell", BASH, None),
        ("disallowedTools: Bash(git push *)", FULL - SHELLS - {"git_read"}, None),
        ("disallowedTools: Write,\nEdit", set(), "not a list"),
        ("disallowedTools: '*'", set(), None),
        ("disallowedTools:", FULL, None),
        ("disallowedTools: mcp__*", FULL - {"skill", "todo_write"}, "is not `full`"),
        ("tools: Read, Write\ndisallowedTools: [Write]", READ, None),
        ("allowed-tools: Read", READ, "`allowed-tools` is no key"),
        ("allowedTools: [Read]", READ, "`allowedTools` is no key"),
        ("Tools: Read", READ, "`Tools` is no key"),
        ("tols: Read", READ, "`tols` is no key"),
        ("tool: Read", READ, "`tool` is no key"),
        ("disallowed_tools: Write", FULL - {"write"}, "read as `disallowedTools`"),
        ("permissionMode: acceptEdits", FULL, None),
        ("permissionMode: plan", LOOK | WEB, "may only read"),
        ("readonly: true", LOOK | WEB, "may only read"),
        ("isolation: worktree\ntools: Read, Write", READ, "may only read"),
        ("hooks: {PreToolUse: [{matcher: Bash|Edit}]}\ntools: Bash, Read, Edit", READ, "guard"),
        ("hooks: {PreToolUse: [{hooks: []}]}", set(), "every tool"),
        ("hooks: {Stop: [{hooks: []}]}", FULL, "hooks don't run"),
        ("skills: [pdf]", FULL, "`skills` has no counterpart"),
    ],
)
def test_the_grant_is_never_more_than_the_files(imported, fields, tools, warning):
    done = imported(str(agent(fields)))
    assert done.tools("scout") == tools
    if warning:
        assert any(warning in loss and "scout.md:4:" in loss for loss in done.losses), done.losses
    else:
        assert done.losses == []


def test_an_mcp_tool_reaches_only_the_agents_that_had_it(imported):
    agent("tools: mcp__git__log", name="one")
    agent("disallowedTools: mcp__git", name="two")
    agent("disallowedTools: mcp__jira", name="six")
    imported("agents")
    agent("tools: mcp__git__push, mcp__jira__post", name="later")
    agent("tools: mcp__git__*", name="server")
    agent("tools: mcp__*", name="wild")
    done = imported("agents/later.md agents/server.md agents/wild.md")
    mcp = {id: {t for t in done.tools(id) if "mcp" in t} for id in done.policy["entries"]}
    assert mcp == {
        "general": set(),
        "one": {"mcp__git__log"},
        "two": set(),
        "six": {"mcp__git__log"},
        "later": {"mcp__git__push", "mcp__jira__post"},
        "server": {"mcp__git__log", "mcp__git__push"},
        "wild": set(),
    }
    assert "differs" not in obagent("import agents/two.md").stderr


@pytest.mark.parametrize(
    "description",
    [
        "Use it when: things break. Triggers on: 'a', #2",
        'Examples:\n<example>\nContext: a bug\nuser: "Fix it"\nassistant: "On it"\n\nuser: more\n</example>',
        "It helps.\nContext: a bug\nuser: Fix it",
        "Three steps:\n  - first: look\n  - then: {{act}}\nnote: take care",
        "Fixes issue #12, in C# too",
        "[Beta] *Very* good: `x`",
        '"Smart" search: for everything',
    ],
)
def test_a_description_that_is_not_yaml_arrives_whole(imported, description):
    write(
        "a.md", f"---\nname: scout\ndescription: {description}\ntools: Grep\n---\nLook.\n---\nOn."
    )
    done = imported("a.md")
    assert done.plan.entries["scout"].when.render() == description
    assert done.plan.entries["scout"].child.persona.render() == "Look.\n---\nOn.\n"
    assert (done.tools("scout"), done.losses) == ({"grep"}, [])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("---\n", "--- \n").rstrip(),
    ],
)
@pytest.mark.parametrize("fields", ["tools: Grep", "tools: Grep\nnote: a: b"])
def test_how_a_file_was_saved_changes_nothing(save, fields):
    text = agent(fields, body="One.\nTwo.\n").read_text()
    write("我的 agents/scout.md", "").write_bytes(save(text).encode())
    obagent("import agents -o clean/policy.yml")
    obagent("import '我的 agents' -o saved/policy.yml")
    for name in ("policy.yml", "prompts/scout.md"):
        assert Path("saved", name).read_bytes() == Path("clean", name).read_bytes()


def test_ids_are_valid_distinct_and_free_of_the_order_of_paths(imported):
    names = ["api", "API", "api-2", "main", "fork", "general", "general-session", "3d", "x"]
    names += ["Café v1.2", "审查", "a" * 60, "a" * 61]
    paths = [agent("", name, f"{n:02}/文.md", f"Number {n}.\n") for n, name in enumerate(names)]
    done = imported(["import", *reversed(paths)])
    assert [*done.policy["entries"]] == snapshot(
        [
            "api",
            "api_3",
            "api_2",
            "main_2",
            "fork_2",
            "general_2",
            "general_session_2",
            "agent_3d",
            "agent_x",
            "cafe_v1_2",
            "agent_747dd8",
            "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
            "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_2",
        ]
    )
    assert [done.plan.entries[id].child.persona.render() for id in done.policy["entries"]] == [
        f"Number {n}.\n" for n in range(len(names))
    ]
    assert "审查" in [entry.name for entry in done.plan.entries.values()]


def test_what_is_no_agent_is_skipped_with_a_word(imported):
    agent()
    write("agents/README.md", "# Agents\n")
    write("agents/empty.md", "---\nname: a\ndescription: b\n---\n")
    write("agents/mute.md", "---\nname: a\n---\nText.\n")
    write("agents/open.md", "---\nname: a\ndescription: b\nText.\n")
    write("agents/deep.md", "---\na: " + "[" * 1000 + "\n---\nText.\n")
    write("agents/wide.md", "").write_text(agent().read_text(), "utf-16")
    agent(path="commands/deploy.md")
    agent(path="other/pdf/SKILL.md")
    done = imported(".")
    assert [*done.policy["entries"]] == ["scout"]
    assert done.losses == snapshot(
        [
            "agents/README.md:1: this file is skipped: it has no front matter",
            "agents/deep.md:2: this file is left out: this file has more than 64 levels of nesting",
            "agents/empty.md:1: this file is skipped: it has no prompt below its front matter",
            "agents/mute.md:1: this file is skipped: it has no `description` that is text",
            "agents/open.md:1: this file is skipped: it has no front matter",
            "agents/wide.md:1: this file is left out: this file's encoding is not UTF-8",
            "commands:1: this folder is skipped: commands are not agents",
            "other/pdf/SKILL.md:1: this file is skipped: it is a skill, not an agent",
        ]
    )


def test_a_page_with_front_matter_is_no_agent_unless_it_is_named(imported):
    text = "---\ndescription: Says hello.\n---\nHello.\n"
    write("blog/post.md", text), write("agents/greeter.md", text)
    done = imported(".")
    assert [*done.policy["entries"]] == ["greeter"]
    assert done.losses == ["blog/post.md:1: this file is skipped: it has no `name`"]
    assert [*imported("blog/post.md blog").policy["entries"]] == ["greeter", "post"]


def test_a_model_that_many_files_name_is_reported_once(imported):
    for name in ("one", "two", "six"):
        agent("model: sonnet", name)
    done = imported("agents")
    assert len(done.losses) == 1 and "2 other files with `sonnet`" in done.result.stderr


def test_nothing_is_written_for_nothing():
    result = obagent(["import", write("notes.md", "# Notes\n")])
    assert result.exit_code == 0
    assert result.stdout == "Nothing to import: 0 new entries, 1 thing not imported\n"
    assert not Path("policy.yml").exists()
    assert obagent("import").exit_code == obagent("import absent.md").exit_code == 2


def test_real_collections_import_whole(imported, data):
    names = {"Read": READ, "Bash": BASH, "WebFetch": {"web_fetch"}, "WebSearch": {"web_search"}}
    names |= {name: {name.lower()} for name in ("Glob", "Grep", "Edit", "Write")}
    sources = sorted((data / "agent-files").rglob("*.md"))
    done = imported(["import", data / "agent-files"])
    entries = [id for id in done.policy["entries"] if id != "general"]
    assert done.result.stderr.count("warning[") < 15
    everything = FULL.union(done.policy["host"]["tools"])
    assert len(entries) == len(sources) > 300
    for source, id in zip(sources, entries, strict=True):
        _, header, body = re.split(r"^---$", source.read_text("utf-8"), maxsplit=2, flags=re.M)
        try:
            fields = yaml.safe_load(header)
        except yaml.YAMLError:
            fields = dict(line.split(": ", 1) for line in header.strip().splitlines())
        entry = done.plan.entries[id]
        assert id.startswith(re.sub(r"\W", "_", fields["name"])[:45])
        assert entry.when.render() == fields["description"].strip()
        assert entry.child.persona.render().strip() == body.strip()
        listed = re.findall(r"[\w:-]+", str(fields.get("tools", "")))
        tools = set().union(*(names.get(n, {n} if n.count("__") == 2 else ()) for n in listed))
        assert done.tools(id) == (tools if "tools" in fields else everything), source
