"""An install's real guard, called without a host, and the log that it leaves."""

import json
import os
from pathlib import Path

from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.hosts.dsh.adapter import ADAPTER
from obagent.policy.inventory import host_table
from support import obagent, policy

TESTER = """\
entries:
  tester:
    when: Call it.
    persona: You test.
    capabilities: [filesystem.read, shell.execute, web.search]
"""


class Session:
    """Installs policy.yml for the current folder, and judges calls as DSH would have them judged."""

    def __init__(self, body):
        result = obagent(["host", "install", policy(body), "--workspace", ".", "--yes"])
        assert result.exit_code == 0, result.output
        host = ADAPTER()
        self.guard = Guard(host_table("dsh"), str(host.state.folder), str(host.folder))

    def call(self, agent, tool, folder=".", **arguments):
        cwd = os.path.realpath(folder)
        setting = self.guard.setting(cwd)
        whole = self.guard.plans.of(setting).view().decide(tool, agent)
        caller = Caller(setting, agent, "s1")
        call = Call(caller=caller, tool=tool, arguments=arguments, cwd=cwd, whole=whole)
        return self.guard.judge(call).verdict

    def run(self, agent, command, **arguments):
        return self.call(agent, "bash", command=command, **arguments)


def record(**fields):
    """A line of the log, for what no guard would write today."""
    usual = {"format": "obagent.audit/1", "time": "2020-01-01T00:00:00Z", "host": "dsh"}
    usual |= {"project": os.getcwd(), "plan": "0" * 12, "session": "s", "agent": "main"}
    return (
        json.dumps(usual | {"tool": "read", "verdict": "allow"} | fields, separators=(",", ":"))
        + "\n"
    )


def write_log(text, day="2020-01-01", home=None):
    file = Path(home or os.environ["DSH_HOME"], f"obagent/audit/{day}.0000.jsonl")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def logged(flags=""):
    result = obagent(f"audit --format json {flags}")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["calls"]
