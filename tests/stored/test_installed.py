"""An install with no default plan and no audit log. Never change 2/installed.json."""

import shutil
from pathlib import Path

from obagent.guard.guard import Guard
from obagent.hosts.state import State
from obagent.plan.codec import load_plan
from obagent.policy.inventory import host_table

STORED = Path(__file__).parent


def test_the_commands_and_the_judge_read_it(folder):
    state, plan = State(folder / "obagent", host="dsh"), STORED / "1/project/policy.plan.json"
    state.add_plan(plan.read_bytes())
    shutil.copy(STORED / "2/installed.json", state.index)

    guard = Guard(host_table("dsh"), str(state.folder), str(folder))
    setting = guard.setting("/project/src")

    assert (setting.root, setting.audit, guard.setting("/elsewhere")) == ("/project", False, None)
    assert state.read_plan(state.read_index().governing(Path("/project"))) == load_plan(plan)
