import json
import re
from pathlib import Path

import pytest
import yaml
from inline_snapshot import snapshot

from support import obagent, write

READ = {"read", "read_image"}
LOOK = READ | {"glob", "grep"}
WEB = {"web_fetch", "web_search"}
BASH = {"bash", "pwsh", "job_kill", "job_list", "job_output"}
TERMINALS = {f"terminal_{verb}" for verb in ("close", "list", "open", "read", "send", "signal")}
SHELLS = BASH | TERMINALS | {"run_code"}
FULL = LOOK | WEB | SHELLS | {"edit", "write", "git_read", "skill", "todo_write"}
BY_NAME = FULL - {"skill", "todo_write", "git_read"}  # What capabilities give on every host.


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
  targets: [dsh, claude-code]
  tools: [mcp__github__get_issue]
capabilities:
  mcp.github.get_issue: [mcp__github__get_issue]
entries:
  api_designer:
    when: Finds things.
    persona:
      file: prompts/api_designer.md
      literal: true
    model: [claude-code/sonnet, inherit]
    limits:
      maxTurns: 7
    capabilities: [filesystem.read, filesystem.write, mcp.github.get_issue]
    denyTools: [glob, grep, write]
  general:
    denyTools: [mcp__github__get_issue]
gates:
  host_children_no_mcp_tools:
    tools: [mcp__github__get_issue]
    appliesTo: [host-children]
""")
    assert done.result.stderr == snapshot("""\
warning[not-imported]: a policy has no tool for children like `Task`
 --> agents/api-designer.md:4:1
4 | tools: Read, Edit, Task, mcp__github__get_issue
  | ^^^^^
""")
    assert done.result.stdout.endswith(
        "Wrote policy.yml: 1 new entry, 1 new gate, 1 thing not imported\n"
    )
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
        ("tools: Grep, Bash(git log:*, Write)", {"grep"}, "grants nothing"),
        ("tools: Grep, Bash (git log)", {"grep"}, "grants nothing"),
        ("tools: Grep, TodoWrite", {"grep"}, "`todo_write`"),
        ("tools: mcp__srv__" + "t" * 60, {"mcp__srv__" + "t" * 41 + "_f39c562dc9ab"}, None),
        ("tools: Grep, mcp__github", {"grep"}, "`mcp__github__*`"),
        ("tools: Grep\ntools: Grep, Bash", {"grep"}, None),
        ("tools: Grep\nNever use Bash here", set(), "not a list"),
        ("tools: {write: false}", FULL - {"write", "edit"}, None),
        ("tools: {write: never}", set(), "not what OpenCode reads"),
        ("tools: Read, Bash(git diff $(git merge-base main HEAD) *)", READ, "grants nothing"),
        ("tools: Read, Bash(git diff", set(), "not a list"),
        ("tools:\n* Read\n* Grep", set(), "not a list"),
        ('tools: ["*", "!Bash"]', set(), "not a list"),
        ("tools: '*, Grep'", {"grep"}, "`*`"),
        ("tools = Read", set(), "not a list"),
        ("tools Read", set(), "not a list"),
        ("**tools**: Read", set(), "not a list"),
        ("- disallowedTools: Bash", set(), "not a list"),
        ("tools: All tools except Bash, Write", set(), "not a list"),
        ("tools: Read, never Bash", set(), "not a list"),
        ("tools: [Read, 'no', Bash]", set(), "not a list"),
        ("tools: Read, -Bash", set(), "not a list"),
        ("tools: Read|Bash", set(), "`Read|Bash`"),
        ("tools: [codebase, edit/editFiles, fetch]", LOOK | {"edit", "write", "web_fetch"}, None),
        ("tools: [search/textSearch, runCommands, problems]", BASH | {"grep"}, "`problems`"),
        ("tools: Grep, TaskStop", {"grep", "job_kill"}, None),
        ('permission: {"*": deny}', set(), None),
        ("permission: deny", set(), None),
        ("permission: {webfetch: deny}", FULL - {"web_fetch"}, None),
        ("permission: {'web*': deny, websearch: allow}", FULL - {"web_fetch"}, None),
        ("permission: {read: allow, '*': deny, grep: allow}", {"grep"}, None),
        ("permission: {bash: ask}", FULL - SHELLS - {"git_read"}, "a child can't ask"),
        ("permission: {grep: {'pass*': deny}}", FULL - {"grep"}, "takes all of `grep` away"),
        ("permission:\n  *: deny", set(), "not what OpenCode reads"),
        ("permissions: {edit: deny}", set(), "not what OpenCode reads"),
        ('disallowedTools: "*Fetch"', BY_NAME - {"web_fetch"}, "not `full`"),
        ("disallowedTools: Write|Edit", FULL - {"write", "edit"}, None),
        ("disallowedTools: Task, Agent(x)", FULL, None),
        ("disallowedTools: Skill(pdf)", FULL - {"skill"}, "takes all of `Skill` away"),
        ("disallowedTools: Bash(curl * | sh)", FULL - SHELLS - {"git_read"}, "takes all"),
        ("disallowedTools: anything that writes", set(), "not a list"),
        ("disallowedTools: Hammer", FULL, "no known tool"),
        ("hooks: {PreToolUse: [{matcher: ^Bash$}]}", FULL - SHELLS - {"git_read"}, "guard"),
        ("hooks: {PreToolUse: [{matcher: 'Edit, Write'}]}", FULL - {"edit", "write"}, "guard"),
        ("hooks: {PreToolUse: [{matcher: '(a+)+b'}]}", set(), "every tool"),
        (
            "hooks: {PreToolUse: [{matcher: delete_.*}]}\ntools: mcp__db__delete_row, mcp__db__get",
            {"mcp__db__get"},
            "guard",
        ),
        ("tools: !!js all()", set(), "not a list"),
        ("disallowedTools: Write, Edit", FULL - {"write", "edit"}, None),
        ("disallowedTools: `Write`", FULL - {"write"}, None),
        ("disallowedTools: Wrte", FULL - {"write"}, "a denial of `Write`"),
        ("tools: Bash(*), BashOutput, KillShell", BASH, None),
        ("disallowedTools: Bash", FULL - SHELLS - {"git_read"}, None),
        ("disallowedTools: Write,\nEdit", set(), "not a list"),
        ("disallowedTools: '*'", set(), None),
        ("disallowedTools:", FULL, None),
        ("disallowedTools: mcp__*", BY_NAME, "is not `full`"),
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
        ("hooks: {Stop: [{hooks: []}]}", FULL, "runs no hooks"),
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
    agent(path="agents/bare")
    agent(path="commands/deploy.md")
    agent(path="other/pdf/SKILL.md")
    done = imported(".")
    assert [*done.policy["entries"]] == ["scout"]
    assert done.losses == snapshot(
        [
            "agents/README.md:1: this file is skipped: it has no front matter",
            "agents/bare:1: this file is skipped: its name does not end in `.md`",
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


def test_a_warning_for_many_files_is_shown_once_and_json_has_all_of_it(imported):
    unknown = [f"tool{n}" for n in range(20)]
    for name in ("one", "two", "six"):
        agent(f"model: big\ntools: {', '.join(unknown)}", name)
    found = json.loads(obagent("import agents --dry-run --format json").stdout)
    assert len(found["diagnostics"]) == 6 and found["withoutTools"] == ["one", "six", "two"]
    assert re.findall(r"tool\d+", found["diagnostics"][1]["message"]) == unknown
    done = imported("agents")
    assert len(done.losses) == 2 and "2 other files" in done.result.stderr


@pytest.mark.parametrize(
    ("fields", "model", "targets"),
    [
        ("model: opus", ["claude-code/opus", "inherit"], ["dsh", "claude-code"]),
        (
            "model: claude-opus-5-6",
            ["anthropic/claude-opus-5-6", "inherit"],
            ["dsh", "claude-code"],
        ),
        ("model: acme/big\ntools: [codebase]", "acme/big", None),
    ],
)
def test_the_source_s_host_is_a_target_and_keeps_its_model(imported, fields, model, targets):
    done = imported(str(agent(fields)))
    assert done.policy["entries"]["scout"]["model"] == model
    assert done.policy.get("host", {}).get("targets") == targets


@pytest.mark.parametrize(
    ("fields", "only", "gates"),
    [
        ("tools: Read, Bash(git diff:*), Bash(ls)", {"run": ["git diff", "ls $"]}, []),
        ("tools: Bash, Bash(git diff:*)", None, []),
        (
            "tools: Edit(docs/**), WebFetch(domain:a.org)",
            {"write": ["docs/"], "fetch": ["a.org"]},
            [],
        ),
        (
            "tools: Read, Grep\ndisallowedTools: Read(**/.env)",
            None,
            [{"read": [".env"], "sandbox": False}],
        ),
        ("tools: Bash\ndisallowedTools: Bash(git *)", None, [{"run": ["git"]}]),
        ("tools: Read\ndisallowedTools: Bash(git *)", None, []),
        (
            "permission: {bash: {'*': deny, 'git *': allow, 'git push *': ask}}",
            {"run": ["git"]},
            [{"run": ["git push"]}],
        ),
        (
            "permission: {bash: deny, edit: {'*': deny, 'docs/*': allow}}",
            {"write": ["./docs/"]},
            [],
        ),
        (
            "permission: {edit: {'*': deny, '*.md': allow}}",
            None,
            [{"write": ["*"], "except": ["*.md"], "sandbox": False}],
        ),
    ],
)
def test_rules_within_an_agent_become_only_or_its_own_gate(imported, fields, only, gates):
    done = imported(str(agent(fields)))
    assert done.policy["entries"]["scout"].get("only") == only
    assert [*done.policy.get("gates", {}).values()] == [g | {"appliesTo": ["scout"]} for g in gates]
    assert done.losses == []


def test_the_summary_says_what_the_agents_got(imported):
    agent("tools: Bash\npermissionMode: default", "one")
    agent("tools: Read, Edit\ndisallowedTools: Edit(a)", "two")
    agent("tools: []", "six")
    assert imported("agents").result.stdout == snapshot("""\
New agents: 1 with a shell, 2 with write access, 1 with no tools
Under their `permissionMode` a person was asked first, and a policy never asks for a child; only the host's own prompts remain: `one`
Claude Code takes a whole tool away for `disallowedTools: Tool(…)`, but these keep it under a gate: `two`
Wrote policy.yml: 3 new entries, 1 new gate
""")


def test_a_cap_holds_for_every_agent(imported):
    agent("", "one", ".claude/agents/one.md")
    agent("tools: Read, Bash(ls), mcp__a__b, mcp__a__c", "two", ".claude/agents/two.md")
    result = obagent("import . --max-capabilities filesystem.raed")
    assert result.exit_code == 2 and "`filesystem.read`" in result.stderr
    done = imported(". --max-capabilities filesystem.read,mcp.a.b")
    assert done.tools("one") == done.tools("general") == LOOK | {"mcp__a__b"}
    assert done.tools("two") == READ | {"mcp__a__b"}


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
