"""A confined shell can't switch enforcement off, even in a workspace that holds the install."""

import subprocess
from contextlib import closing

import pytest

from obagent.guard.calls import Caller
from obagent.guard.sandbox.shells import Around
from support import write
from support.confined import FREE, USERS, Confined, succeeded
from support.guard import Guarded

POLICY = f"""{FREE}
  bound:
    when: Call it as a confined child.
    persona: You are confined.
    capabilities: [shell.execute]
    only: {{fetch: []}}
    selected: true
gates:
  web: {{fetch: ["*"], appliesTo: main}}
"""
CHANGES = {
    "the judge": "touch $(find user-home -name start.py | grep .)",
    "the plugin": "touch $(find user-home -name confine.mjs | grep .)",
    "the plans": "touch $(find user-home -name installed.json | grep .)",
    "a folder above them": "mv user-home/.local moved; mv moved user-home/.local",
    "a patch file that is not there yet": "echo [] > dsh-home/cordis.patch.yml",
    "the log": "touch dsh-home/obagent/audit/*.jsonl",
}
LOG = {"read the log": "grep bash dsh-home/obagent/audit/*.jsonl"}


@pytest.mark.parametrize("user", USERS)
def test_the_install_and_the_log_are_out_of_reach(folder, user):
    with Confined(folder, POLICY, user, workspace=folder) as dsh:
        main = dsh.run(CHANGES | LOG | {"work": "touch user-home/notes"})
        child = dsh.run(CHANGES | LOG, "bound")
        free = dsh.run(CHANGES | LOG, "free")

    assert [name for name in main if succeeded(main[name])] == [*LOG, "work"]
    assert [name for name in child if succeeded(child[name])] == []
    assert [name for name in free if not succeeded(free[name])] == []


def test_a_command_of_an_uncertain_agent_is_held_to_the_rules_of_all(folder):
    gates = "  mains: {read: [./a], appliesTo: main}\n  theirs: {read: [./b], appliesTo: [bound]}\n"
    guard = Guarded(folder, POLICY + gates).guard
    setting = guard.setting(str(folder))
    for name in "abc":
        write(name, name)

    def read_by(*agents):
        callers = [Caller(setting, agent, "a-session") for agent in agents]
        argv = guard.shells.confine(callers, ["cat", "a", "b", "c"], Around())
        return subprocess.run(argv, capture_output=True, text=True).stdout

    with closing(guard.shells):
        assert [read_by("free"), read_by("main"), read_by("bound")] == ["abc", "bc", "ac"]
        assert read_by("free", "main", "bound") == "c"
