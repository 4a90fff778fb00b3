"""Which plan, project root and files a path belongs to, on a real disk with real git."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from obagent.guard.calls import Caller
from obagent.guard.installed import FORMAT, Copy, Installed
from obagent.guard.links import Unclear, real
from obagent.guard.plans import Unusable
from obagent.policy.inventory import vocabulary
from support import git, write
from support.guard import Guarded

CHILD = "general"


def repository(path):
    write(path / "app/a.txt", "")
    git("init", path)
    git("add", ".", cwd=path)
    git("commit", "--message", "First", cwd=path)
    return path


def test_links_resolve_as_the_system_has_it(folder):
    links = {"up": "..", "a/in": "b", "a/b/top": str(folder), "far": "a/in/top/a", "loop": "loop"}
    write("a/b/file", "")
    for name, target in links.items():
        Path(name).symlink_to(target)

    @given(st.lists(st.sampled_from([*"ab.", "..", "up", "in", "top", "far", "loop", "file"])))
    def check(names):
        path = "/".join([str(folder), *names])
        try:
            assert real(path) == os.path.realpath(path)
        except Unclear:
            assert "loop" in names

    check()


def test_the_project_root(folder):
    main = repository(folder / "main")
    for tree in ("side", "main/trees/inner", "other/within"):
        git("worktree", "add", folder / tree, cwd=main)
    write("forged/.git", Path("side/.git").read_text())
    Path("plain/deep").mkdir(parents=True)

    def found(start, *installed):
        copies = {str(folder / name): Copy(name, None) for name in installed}
        setting = Installed(FORMAT, Copy("default", None), copies).setting_of(folder / start)
        return setting.copy.sha256, os.path.relpath(setting.root)

    assert found("main/app") == ("default", "main")
    assert found("plain/deep") == ("default", "plain/deep")
    assert found("side/app", "main") == ("main", "side")
    assert found("main/trees/inner/app", "main") == ("main", "main/trees/inner")
    assert found("side/app", "main", "main/app") == ("main/app", "side/app")
    assert found("side", "main/app") == ("default", "side")
    assert found("side", "main", "side") == ("side", "side")
    assert found("other/within", "main", "other") == ("main", "other/within")
    assert found("forged", "main") == ("default", "forged")


def test_a_worktree_that_an_agent_moves_to_has_its_own_root(folder):
    main = repository(folder / "main")
    for tree in ("side", "main/.agents/worktrees/w"):
        git("worktree", "add", folder / tree, cwd=main)
    docs = "{when: W., persona: P., capabilities: [filesystem.write], only: {write: [docs/]}}"
    held = Guarded(main, f"gates: {{ci: {{write: [./ci/]}}}}\nentries: {{docs: {docs}}}")
    inside = [f".agents/worktrees/w/{name}" for name in ("ci/a", "AGENTS.md", "app/a", "docs/a")]

    assert held.refused("main", "write", "file_path", ["../side/ci/a", "../side/a"]) == [
        "../side/ci/a"
    ]
    assert held.refused(CHILD, "write", "file_path", inside) == inside[:2]
    assert held.refused("docs", "write", "file_path", inside) == inside[:3]


def test_every_file_that_git_would_run(folder):
    held = Guarded(repository(folder), "gates: {agent_files: {write: [./policy.yml]}}")
    repository(folder / "vendor")
    kept = [".husky/_/h", ".husky/pre-push", "shared.gitconfig", "tools/hook.sh", "watch.sh"]
    kept += ["vendor/githooks/pre-commit", "half/HEAD", "personal/pre-commit"]
    others = ["tools/other.sh", "githooks/a", "half/notes", "refs/HEAD"]
    assert held.refused(CHILD, "write", "file_path", kept + others) == []

    git("config", "core.hooksPath", ".husky/_")
    git("config", "include.path", "../shared.gitconfig")
    git("config", "core.hooksPath", "githooks", cwd="vendor")
    git("config", "--global", "core.hooksPath", folder / "personal")
    write("shared.gitconfig", "[core]\nfsmonitor = watch.sh\n")
    Path(".git/hooks").mkdir(exist_ok=True)
    Path(".git/hooks/pre-commit").symlink_to("../../tools/hook.sh")
    for name in ("objects", "refs"):
        write(f"half/{name}/x", "")

    assert held.refused(CHILD, "write", "file_path", kept + others) == kept
    assert held.refused("main", "write", "file_path", kept) == []


def test_a_child_changes_nothing_that_the_policy_is_made_of(folder):
    write("team/words/persona.md", "P.")
    git("init")
    held = Guarded(
        folder / "team", "entries: {aide: {when: W., persona: {file: words/persona.md}}}"
    )
    paths = ["policy.yml", "policy.plan.json", "words/persona.md", "AGENTS.md", "words/other.md"]

    assert held.refused(CHILD, "write", "file_path", paths) == paths[:-1]
    assert held.refused("main", "write", "file_path", paths) == []


def test_a_hosts_controls_in_the_project_are_readable_and_never_writable(folder):
    host = replace(vocabulary(), controls=("**/.host/settings.json",), leads_out=("./.servers",))
    write("dotfiles/settings.json", "")
    Path(".host").mkdir()
    Path(".host/settings.json").symlink_to("../dotfiles/settings.json")
    held = Guarded(folder, "gates: {keys: {read: [keys/], appliesTo: children}}", host)
    controls = [".host/settings.json", "new/.HOST/settings.json", "dotfiles/settings.json"]
    lines = ["echo > .host/settings.json", "rm -r .host", "cat .host/settings.json"]

    assert held.refused("main", "write", "file_path", [*controls, ".servers"]) == controls
    assert held.refused("main", "bash", "command", lines) == lines[:2]
    assert held.refused(CHILD, "write", "file_path", [".servers", "a"]) == [".servers"]
    assert held.refused(CHILD, "read", "file_path", controls) == []


def test_no_agent_switches_enforcement_off_on_another_of_the_plans_hosts(folder):
    paths = [".claude/settings.local.json", str(Path.home() / ".claude/settings.json")]
    paths += ["app/opencode.json", ".claude/notes.md"]

    def refused(targets):
        held = Guarded(folder, f"host: {{targets: [{targets}]}}")
        return held.refused("main", "write", "file_path", paths)

    assert refused("dsh") == []
    assert refused("dsh, claude-code") == paths[:2]
    assert refused("dsh, claude-code, opencode") == paths[:3]


def test_a_tool_that_no_sandbox_holds_is_closed_under_a_rule_that_needs_one(folder):
    gates = "gates: {keys: {read: [keys/], appliesTo: children}}"
    held = Guarded(folder, gates, replace(vocabulary(), confined=("pwsh",)))
    tools = ["bash", "run_code", "workflow", "terminal_open", "create_worktree", "pwsh", "skill"]

    assert [held.judge(CHILD, tool).rules for tool in tools] == [("gates.keys",)] * 5 + [()] * 2
    assert {held.judge("main", tool).verdict for tool in tools} == {"allow"}


def test_a_session_keeps_its_plan_for_as_long_as_its_judge_runs(folder):
    old = Guarded(folder, "gates: {keys: {read: [keys/]}}").guard
    setting = old.setting(str(folder))
    Path(old.plans.state, "plans", f"{setting.copy.sha256}.json").unlink()
    restarted = Guarded(folder).guard

    assert "keys" in old.plans.of(setting).rules
    with pytest.raises(Unusable, match="has been replaced"):
        restarted.plans.of(setting)


def test_a_search_leaves_out_exactly_what_cannot_be_read(folder):
    gate = "{read: [secrets/, '*.key', a/b/], except: [secrets/a/]}"
    only = "{when: W., persona: P., only: {read: [a/, '*.md']}}"
    held = Guarded(folder, f"gates: {{keys: {gate}}}\nentries: {{only: {only}}}")
    write("a/x.md", "")
    for name, target in {"link": "secrets", "a/link": "../x.key", "out": "/etc"}.items():
        Path(name).symlink_to(target)
    names = st.sampled_from(["a", "b", "secrets", "SECRETS", "link", "out", "..", ".env", "x.key"])
    paths = st.lists(st.lists(names | st.just("x.md"), min_size=1, max_size=4).map("/".join))

    @given(paths, st.sampled_from(["main", CHILD, "only"]))
    def check(paths, agent):
        files = held.guard.files(Caller(held.guard.setting(str(folder)), agent))
        verdicts = [files.read(path, str(folder), search=True).verdict for path in paths]
        closed = [position for position, verdict in enumerate(verdicts) if verdict != "allow"]
        assert files.closed(paths, str(folder)) == closed

    check()


PYTHON = """python -m venv .venv && . .venv/bin/activate && pip install -e '.[dev]'
pytest -x tests/ 2>&1 | tail -20
grep -rn "def main" . --include='*.py'
find . -name '*.pyc' -delete; rm -rf build dist *.egg-info
cat .env.example pyproject.toml AGENTS.md
echo .env >> .gitignore
source .env/bin/activate && cat .env/pyvenv.cfg
for f in src/*.py; do python -m py_compile "$f"; done
git add -A && git commit -m "Read .env at start" && git log -p -3
rm -f .git/index.lock; git stash; git checkout -b topic
cat /etc/os-release > /tmp/release.txt
obagent compile && obagent host status"""
NODE = """npm ci && npm run build -- --watch=false
rm -rf node_modules package-lock.json && npm install
node -e "console.log(process.env.HOME)"
NODE_ENV=test npx jest --coverage > /dev/null
cp -r templates/* . && chmod -R u+w . && mv src/old.js src/new.js
sed -i 's/a/b/' src/*.js; wc -l *
$EDITOR --version; eval "$(fnm env)"
curl -s http://localhost:3000/health | jq ."""


def test_ordinary_work_goes_on_under_the_defaults(folder):
    files = [".env.example", "src/env.py", "src/a.js", "package.json", ".npmrc", "certs/ca.pem"]
    files += [".github/workflows/ci.yml", ".gitignore", "node_modules/dotenv/lib/main.js"]
    files += [".env/lib/python3.12/site-packages/x.py", "templates/a.js"]
    for name in (*files, "AGENTS.md", ".env/pyvenv.cfg"):
        write(name, "")
    held = Guarded(repository(folder))

    for agent in ("main", CHILD):
        assert held.refused(agent, "bash", "command", f"{PYTHON}\n{NODE}".splitlines()) == []
        assert held.refused(agent, "read", "file_path", files) == []
        assert held.refused(agent, "write", "file_path", files) == []
        assert held.refused(agent, "bash", "command", ["cat .env.local"]) == ["cat .env.local"]
