"""Reading a revision, in the repositories that people have."""

import os
import shutil
from pathlib import Path

import pytest

from obagent.source.git import GitRevision
from support import git, obagent, policy, write


def commit():
    git("add", ".")
    git("commit", "-m", "Change")


def test_a_partial_clone_fetches_only_what_the_policy_names():
    git("init")
    git("config", "uploadpack.allowFilter", "true")
    policy()
    for text in ("old", "new"):
        for number in range(3):
            write(f"{number}.txt", f"{text} {number}")
        commit()
    git("clone", "--filter=blob:none", Path.cwd().as_uri(), "clone")
    shutil.rmtree(".git")  # The remote is out of reach.
    result = obagent("diff clone/policy.yml --base HEAD~")
    assert (result.exit_code, result.stderr) == (0, "")
    revision = GitRevision.of(Path("clone/policy.yml"), "HEAD~")
    with pytest.raises(OSError, match="does not have its content"):
        revision.read(Path("clone/0.txt"), 100)
    assert len(revision.read(Path("clone/policy.yml"), 5)) == 6
    assert revision.read(Path("clone/policy.yml"), 100) == Path("policy.yml").read_bytes()


def test_committed_files_do_not_pass_for_a_repository():
    git("init")
    policy("session: {locked: true}", "team/policy.yml")
    commit()
    policy("", "team/policy.yml")
    assert obagent("diff team/policy.yml --base main --fail-on widen").exit_code == 1
    # The change brings along a repository's files, in which `main` has the new policy.
    git("init", "team")
    git("add", ".", cwd="team")
    git("commit", "-m", "Forge", cwd="team")
    git("config", "core.worktree", Path("team").resolve(), cwd="team")
    for name in os.listdir("team/.git"):
        os.rename(f"team/.git/{name}", f"team/{name}")
    os.rmdir("team/.git")
    assert obagent("diff team/policy.yml --base main --fail-on widen").exit_code != 0
