import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from obagent import load_plan
from support import obagent


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def snapshot_of_files():
    return files_here


@pytest.fixture
def imported():
    """Import into policy.yml. The result must compile, and a second import must change nothing."""

    def run(arguments):
        command = ["import", *arguments.split()] if isinstance(arguments, str) else arguments
        result = obagent(command)
        assert result.exit_code == 0, result.stderr
        before = files_here()
        assert obagent(command).exit_code == 0
        assert files_here() == before
        compiled = obagent("compile --offline")
        assert compiled.exit_code == 0, compiled.stderr
        plan = load_plan("policy.plan.json")
        policy = yaml.safe_load(Path("policy.yml").read_bytes())
        losses = re.findall(r"warning\[not-imported\]: (.*)\n *--> (.*):\d+\n", result.stderr)
        return SimpleNamespace(
            result=result,
            plan=plan,
            policy={key: policy[key] for key in policy.keys() - {"version", "defaultsRevision"}},
            losses=[f"{place}: {message}" for message, place in losses],
            tools=lambda id: {*plan.entries[id].child.tools},
        )

    return run
