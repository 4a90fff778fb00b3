"""The judge's process: it needs no environment, fails closed, and ends with its host."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support import git, policy, write
from support.dsh import Dsh, DshError, call, refused, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")

POLICY = "entries: {worker: {when: W., persona: P., permission: full, selected: true}}\n"
POLICY += "session: {enabled: true}\n"
LIST = call("glob", pattern="*")


@pytest.fixture(scope="module")
def dsh(start_shared):
    return start_shared(POLICY, profile="web", rows=[{"id": "workspace-changes", "disabled": True}])


def judge_of(dsh):
    host = dsh.js("return process.pid")
    children = Path(f"/proc/{host}/task/{host}/children").read_text().split()
    (pid,) = (pid for pid in children if b"start.py" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return int(pid)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_a_judge_that_died_is_started_again(dsh):
    session, first = dsh.session(), judge_of(dsh)
    os.kill(first, signal.SIGKILL)

    results = session.run(LIST, call("read", file_path=".env")).results

    assert not results[0].is_error and "`secret_files`" in results[1].text
    assert judge_of(dsh) != first


def test_a_judge_that_hangs_has_its_call_refused_and_is_replaced(dsh):
    session, hung = dsh.session(), judge_of(dsh)
    os.kill(hung, signal.SIGSTOP)

    first, second = session.run(call("write", file_path="hung", content=""), LIST).results

    assert refused(first) and "hung" in first.text and "obagent host install" in first.text
    assert not (dsh.workspace / "hung").exists() and not second.is_error and has_ended(hung)


@pytest.mark.parametrize("part", ["", "command.json", "msgspec", "obagent/guard/files.py"])
def test_without_its_files_no_call_runs_until_they_are_back(dsh, folder, part):
    session, file = dsh.session(), dsh.patch.parent / "judge" / part
    shutil.move(file, folder / "aside")
    os.kill(judge_of(dsh), signal.SIGKILL)

    (without,) = session.run(LIST).results
    with pytest.raises(DshError, match="obagent host install"):
        dsh.session()
    shutil.move(folder / "aside", file)

    assert refused(without) and "obagent host install" in without.text
    assert not session.run(LIST).results[0].is_error


def test_odd_arguments_cost_one_call_at_most(dsh):
    session, pid = dsh.session(), judge_of(dsh)
    source = """const { signal } = new AbortController()
    const run = (name, args) => ctx.get('tools').execute({ callId: 'c', name, arguments: args, agent, signal })
    const results = [
      await run('write', { file_path: 'half\\ud800\\\\ud800', content: '\\udc00\\u2028' }),
      await run('read', { file_path: { a: 1 } }),
      await run('read', { file_path: 'a\\u2028/.env' }),
      await run('bash', { command: 'x'.repeat(2e6), description: 'Long' }),
      await run('glob', { pattern: '*' }),
    ]
    return results.map(({ error }) => error?.message.startsWith('obagent: ') ?? null)"""

    assert session.js(source) == [None, True, True, True, None]
    assert judge_of(dsh) == pid


def test_a_folder_keeps_its_plan(dsh, folder):
    project, state = folder / "project", dsh.patch.parent
    write(project / "app/private.txt", "")
    git("init", project)
    git("add", ".", cwd=project)
    git("commit", "--message", "First", cwd=project)
    own = Dsh(folder / "own", "gates: {own: {read: [./app/private.txt]}}").patch.parent
    shutil.copytree(own / "plans", state / "plans", dirs_exist_ok=True)
    index = json.loads((state / "installed.json").read_text())
    index["workspaces"][str(project)] = json.loads((own / "installed.json").read_text())["default"]
    (state / "installed.json").write_text(json.dumps(index))
    git("clone", project, folder / "clone")
    project.rename(folder / "moved")
    project.symlink_to("moved")
    git("worktree", "add", folder / "side", cwd=project)

    def has_own_plan(name):
        step = call("read", file_path="private.txt")
        return refused(dsh.session(cwd=folder / name / "app").run(step).results[0])

    assert [*map(has_own_plan, ["project", "moved", "side", "clone"])] == [True, True, True, False]


def test_a_file_that_git_would_run_is_refused_to_a_child(dsh, folder):
    git("init", "--separate-git-dir", folder / "data", folder)
    git("config", "core.hooksPath", ".husky")
    paths = [".husky/pre-commit", "data/hooks/pre-push", "data/config", "scripts/lint"]
    steps = [call("write", file_path=f"{path}-new", content="") for path in paths]
    steps += [call("bash", command="echo x > .husky/post-merge", description="A hook")]
    session = dsh.session(cwd=folder)

    child, main = session.child("subagent_worker", steps), session.run(steps)

    assert [refused(result) for result in child.results] == [True, True, True, False, True]
    assert not any(map(refused, main.results))


def test_it_outlives_the_environment_that_installed_it_but_not_its_host(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder / "venv")}))
    write(
        packages / "tests.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    command = ["host", "install", policy(POLICY), "--dsh-home", folder / "home"]
    run = "from obagent.__main__ import run; run()"
    subprocess.run([folder / "venv/bin/python", "-c", run, *command], check=True)
    shutil.rmtree("venv")

    with Dsh(folder / "dsh", home=folder / "home") as dsh:
        results = dsh.session().run(LIST, call("read", file_path=".env")).results
        pid = judge_of(dsh)
        loaded = Path(f"/proc/{pid}/maps").read_text()
        os.kill(dsh.js("return process.pid"), signal.SIGKILL)
        wait_until(lambda: has_ended(pid))

    assert [refused(result) for result in results] == [False, True]
    assert f"{folder}/home/obagent/judge/msgspec" in loaded and "site-packages" not in loaded
