"""What most tests need: files, the command line, and git."""

import json
import shlex
import subprocess
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

from obagent import load_plan
from obagent.cli import main

ROOT = Path(__file__).parents[2]
HEADER = "version: 1\ndefaultsRevision: 6\n"


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dedent(text).removeprefix("\n").encode())
    return path


def policy(body="", path="policy.yml"):
    """Write a policy whose `body` starts on line 3."""
    return write(path, HEADER + dedent(body).removeprefix("\n"))


def obagent(command, **options):
    """Run a command in this process. An exception in it fails the test."""
    arguments = shlex.split(command) if isinstance(command, str) else [*map(str, command)]
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def compiled(body="", path="policy.yml"):
    """Write and compile a policy that must be right, and return its plan."""
    result = obagent(["compile", policy(body, path)])
    assert result.exit_code == 0, result.stderr
    return load_plan(Path(path).with_suffix(".plan.json"))


def diagnostics(path="policy.yml", *flags):
    result = obagent(["compile", path, "--format", "json", *flags])
    found = json.loads(result.stdout)["diagnostics"]
    assert result.exit_code == any(row["severity"] == "error" for row in found)
    return found


def errors(body, path="policy.yml"):
    """Write and compile a policy, and return each error's code and line."""
    found = diagnostics(policy(body, path))
    return [(row["code"], row["line"]) for row in found if row["severity"] == "error"]


def git(*arguments, cwd="."):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "init.defaultBranch=main", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout
