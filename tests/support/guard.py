"""The guard in this process, with no host."""

import json
from pathlib import Path

from obagent.guard.audit.log import log_files, log_folder
from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.guard.installed import FORMAT, Installed
from obagent.hosts.runtime import installed_table
from obagent.hosts.state import State
from obagent.plan.codec import encode_plan
from support import compiled


class Guarded:
    """A policy in `folder`, and sessions that start there."""

    def __init__(self, folder, body="", host=None):
        self.folder = Path(folder)
        policy, home = self.folder / "policy.yml", Path.home() / ".dsh"
        state = State(home / "obagent", host="dsh")
        copy = state.add_plan(encode_plan(compiled(body, policy)), policy)
        state.write_index(Installed(FORMAT, copy, {}))
        self.guard = Guard(host or installed_table("dsh"), str(state.folder), str(home))

    def judge(self, agent, tool, *, cwd=None, id="", **arguments):
        caller = Caller(self.guard.setting(str(self.folder)), agent, "a-session")
        cwd = str(cwd or self.folder)
        return self.guard.judge(Call(caller=caller, tool=tool, arguments=arguments, cwd=cwd, id=id))

    def refused(self, agent, tool, argument, values):
        """Return those values of the argument with which the call does not simply run."""
        verdicts = {v: self.judge(agent, tool, **{argument: v}).verdict for v in values}
        return [value for value in values if verdicts[value] != "allow"]


def logged(home):
    lines = (
        line for file in log_files(log_folder(home)) for line in file.read_bytes().splitlines()
    )
    return [json.loads(line) for line in lines if line]
