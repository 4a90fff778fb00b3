"""Commands that change one policy at the same time."""

import subprocess
import sys
from pathlib import Path

import pytest

from obagent import Refusal, load_plan
from obagent.edits.transaction import editing
from obagent.source import lock
from support import git, obagent, policy, write
from support.hub import on_disk, path_hub, role

PROGRAM = Path(sys.executable).with_name("obagent")


def at_once(*commands):
    runs = [
        subprocess.Popen([PROGRAM, *command.split()], stderr=subprocess.PIPE, text=True)
        for command in commands
    ]
    said = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0] * len(runs), said


def agent(name):
    return write(f"{name}.md", f"---\nname: {name}\ndescription: Use it.\ntools: Read\n---\nHi.\n")


@pytest.mark.parametrize("target", ["policy.yml", "new/folder/policy.yml"])
def test_three_imports_keep_every_entry(target):
    names = ["one", "two", "three"]
    at_once(*(f"import {agent(name)} -o {target}" for name in names))
    assert obagent(["compile", target]).exit_code == 0
    assert {*names} <= load_plan(Path(target).with_suffix(".plan.json")).entries.keys()


def test_edits_of_different_kinds_keep_each_other():
    write("policy.yml", "version: 1\ndefaultsRevision: 4\n" + path_hub(role()))
    at_once(f"import {agent('one')}", "hub add team/scribe", "migrate", "update")
    assert obagent("migrate --check").exit_code == obagent("compile").exit_code == 0
    assert {"one", "scribe"} <= load_plan("policy.plan.json").entries.keys()


def test_four_first_compiles_share_a_git_baseline():
    git("init", "org")
    prompts = {f"s{n}": {"text": {"file": write(f"org/{n}.md", "Hi.").name}} for n in range(40)}
    policy(f"segments: {prompts}", "org/base.yml")
    git("add", ".", cwd="org")
    git("commit", "-m", "Add", cwd="org")
    paths = [policy("extends: [{git: org, ref: main, file: base.yml}]", f"{n}.yml") for n in "abcd"]
    at_once(*(f"compile {path}" for path in paths))
    assert obagent(["compile", "--check", *paths]).exit_code == 0


def test_a_change_saved_from_an_editor_is_not_overwritten():
    with editing(policy()) as edit, pytest.raises(Refusal, match="was changed while"):
        edit.change({("session", "locked"): True})
        saved = policy("session: {enabled: true}").read_bytes()
        edit.write()
    assert Path("policy.yml").read_bytes() == saved


def test_a_late_failure_undoes_every_write():
    path = policy()
    before = on_disk()
    with pytest.raises(KeyboardInterrupt), editing(path) as edit:
        edit.new_files[Path("prompts/deep/a.md").resolve()] = b"Hi."
        edit.change({("segments", "a"): {"text": {"file": "prompts/deep/a.md"}}})
        edit.write_beside(Path(".obagent/record.json"), b"{}")
        assert edit.write(edit.compile()) == [path] and Path("prompts/deep/a.md").exists()
        raise KeyboardInterrupt
    assert on_disk() == before and [*Path().iterdir()] == [path]


def test_a_lock_that_is_never_given_up_is_reported(monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0.1)
    hold = "from obagent.source.lock import locked\nwith locked('.'): input('held\\n')"
    command = ["import", agent("one")]
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", hold], stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        result = obagent(command)
        holder.kill()
    assert result.exit_code == 2 and "another process keeps `.` locked" in result.stderr
    assert obagent(command).exit_code == 0
