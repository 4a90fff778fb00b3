import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ROOT, compiled, git, policy, write
from support.tools import with_pip_settings

BODY = "extends: [org.yml]\nentries: {scribe: {when: Always., persona: {file: notes.txt}}}\n"


@pytest.fixture(autouse=True)
def repository():
    git("init")
    write("notes.txt", "Take notes.")
    policy(path="org.yml")


def commit_all():
    git("add", ".")
    git("commit", "-m", "Change")


def pre_commit(*arguments, env):
    """Return the verdict of each hook, and all that was printed."""
    command = [sys.executable, "-m", "pre_commit", *map(str, arguments)]
    store = {"PRE_COMMIT_HOME": f"{os.environ['HOME']}/pre-commit"}
    done = subprocess.run(command, env=env | store, capture_output=True, text=True)
    verdicts = re.findall(r"\.(Passed|Failed|Skipped)$", done.stdout, re.MULTILINE)
    assert done.returncode == ("Failed" in verdicts), done.stdout + done.stderr
    return verdicts, done.stdout


def test_try_repo_installs_both_hooks_and_a_changed_prompt_trips_them(release):
    compiled(BODY)
    commit_all()
    write("notes.txt", "Take better notes.")
    git("add", ".")

    verdicts, output = pre_commit("try-repo", release, env=with_pip_settings())

    assert verdicts == ["Failed", "Failed"]
    assert "stale-plan" in output
    assert "Take better notes." in Path("policy.plan.json").read_text()


def test_the_check_takes_policies_from_args_and_sees_any_change():
    check = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())[0]
    hook = check | {"language": "system", "args": ["team.yml"]}
    write(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]}))
    compiled(BODY, "team.yml")
    commit_all()
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def verdicts():
        git("add", ".")
        found, _ = pre_commit("run", env=env)
        git("restore", "--staged", "--worktree", ".")
        return found

    write("unrelated.yml", "not: a policy")
    assert verdicts() == ["Passed"]
    policy("authoring: {enabled: false}\n", "org.yml")
    assert verdicts() == ["Failed"]
    Path("notes.txt").unlink()
    assert verdicts() == ["Failed"]
