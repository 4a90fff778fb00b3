"""The product as a new user gets it: installed outside the checkout, with nothing else."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, git
from support.tools import with_pip_settings


def run(*command):
    done = subprocess.run(
        [*map(str, command)], env=with_pip_settings(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_under(folder):
    """Those that run: type declarations need not ship."""
    files = (path.relative_to(folder) for path in folder.rglob("*.*"))
    return {path for path in files if path.suffix not in (".pyc", ".ts")}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_first_steps(source, monkeypatch):
    for name in ("compiler", "policies", "schemas"):
        shutil.copytree(
            ROOT / name, Path("clone", name), ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "clone")
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", "clone")
        [package] = Path("dist").glob("*.whl")
    else:
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            git(*arguments, cwd="clone")
        package = f"git+{Path('clone').absolute().as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", package)
    shutil.rmtree("clone")
    obagent = Path("venv/bin/obagent").absolute()
    [installed] = Path("venv").absolute().glob("lib/*/site-packages/obagent")
    Path("project").mkdir()
    monkeypatch.chdir("project")

    assert run(obagent, "--version").startswith("obagent 0.")
    run(obagent, "init")
    run(obagent, "compile", "policy.yml")
    assert "code_review" in run(obagent, "show", "policy.yml")
    assert files_under(installed) >= files_under(ROOT / "compiler/obagent")
    for name in ("policies", "schemas"):
        assert files_under(installed / name) == files_under(ROOT / name)
