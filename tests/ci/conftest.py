import shutil

import pytest

from support import ROOT, git

SHIPPED = [
    *("action", "action.yml", ".pre-commit-hooks.yaml"),
    *("compiler", "policies", "schemas", "pyproject.toml", "README.md", "LICENSE"),
]


@pytest.fixture
def release(tmp_path_factory):
    """A repository that holds obagent as it is now, for pip to build in."""
    copy = tmp_path_factory.mktemp("obagent release")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)
    for command in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        git(*command, cwd=copy)
    return copy
