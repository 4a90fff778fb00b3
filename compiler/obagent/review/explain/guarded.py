"""What the guard would say here, where it also sees the disk and the hosts' own files."""

import os

from obagent.guard.calls import Caller
from obagent.guard.files import Files
from obagent.guard.installed import Copy, Setting
from obagent.guard.links import real
from obagent.guard.shell import Shell
from obagent.hosts.runtime import installed_table
from obagent.judge.decision import ALLOW, Decision
from obagent.plan.model import Plan, Verb


class Guarded:
    """As if the policy were installed for `root` in the usual home of its first host."""

    def __init__(self, plan: Plan, policy: str, root: str) -> None:
        self._plan, self._setting = plan, Setting(root, root, Copy("", policy), root)
        self._host = installed_table(plan.targets[0])
        self._home = real(os.path.expanduser(self._host.home))

    def decide(self, agent: str, verb: Verb, text: str, folder: str) -> Decision:
        if verb == "fetch":
            return ALLOW  # Nothing on the disk bears on it.
        caller = Caller(self._setting, agent)
        files = Files(self._host, self._home, f"{self._home}/obagent", self._plan, caller)
        if verb == "run":
            return Shell(files, folder).judge(text, "bash")
        return (files.read if verb == "read" else files.write)(os.path.expanduser(text), folder)
