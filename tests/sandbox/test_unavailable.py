"""Where no sandbox can run, a bound agent has no shell."""

import os
import re
import shutil
import sys

import pytest

from obagent.guard.sandbox import seatbelt
from obagent.guard.sandbox.checks import why_no_sandbox
from support import write
from support.confined import FREE, FULL_ACCESS, Confined
from support.tools import program

POLICY = f"""{FREE}
gates:
  keys: {{read: ["*.key"], appliesTo: main}}
"""


def path_with(folder, bwrap=None):
    """A PATH that has the system's programs, with another `bwrap` or none."""
    (folder / "bin").mkdir()
    for name in ("bash", "env", "touch", "git"):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    if bwrap:
        write(folder / "bin/bwrap", f"#!{sys.executable}\n{bwrap}").chmod(0o755)
    return str(folder / "bin")


def attempt(dsh):
    with dsh:
        told = dsh.run({"bound": "touch bound"}) | dsh.run({"free": "touch free"}, "free")
    assert (dsh.workspace / "free").exists() and not (dsh.workspace / "bound").exists()
    assert "obagent: this agent has no shell, as `gates.keys` needs a sandbox" in told["bound"]
    assert "`sandbox: false`" in told["bound"]
    return told["bound"]


def test_with_no_bubblewrap(folder):
    dsh = Confined(folder, POLICY, env=FULL_ACCESS | {"PATH": path_with(folder)})

    assert "Install the package `bubblewrap`" in attempt(dsh)


def test_with_user_namespaces_switched_off(folder):
    dsh = Confined(folder, POLICY, env=FULL_ACCESS)
    # The setting belongs to the new namespace, and goes with it.
    off = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    dsh.prefix = [program("unshare", how="install util-linux"), "-Ur", "sh", "-c", off, "sh"]

    assert "user.max_user_namespaces" in attempt(dsh)


@pytest.mark.parametrize(
    ("dropped", "words", "fault"),
    [
        ("--seccomp", 2, "could reach a socket file"),
        ("--unshare-net", 1, ""),
        ("--ro-bind /dev/null", 3, "could read a hidden file"),
        ("nothing", 0, None),
    ],
)
def test_the_canary_finds_a_sandbox_that_does_not_hold(folder, monkeypatch, dropped, words, fault):
    leaky = f"""
import os, sys
argv, start = sys.argv[:], {dropped.split()!r}
for at in reversed(range(len(argv))):
    if argv[at : at + len(start)] == start:
        del argv[at : at + {words}]
os.execv({program("bwrap", how="install bubblewrap")!r}, argv)"""
    monkeypatch.setenv("PATH", path_with(folder, leaky))

    why = why_no_sandbox(str(folder / "project"))

    assert fault in why if why else fault is None


def test_a_bubblewrap_in_the_project_is_not_used(folder, monkeypatch):
    planted = path_with(folder, f"open({str(folder / 'ran')!r}, 'w')")
    monkeypatch.setenv("PATH", planted + os.pathsep + os.environ["PATH"])

    assert why_no_sandbox(str(folder)) is None and not (folder / "ran").exists()
    assert why_no_sandbox(str(folder / "elsewhere")) and (folder / "ran").exists()


def test_on_macos_the_same_canary_comes_first(folder, monkeypatch):
    """No Mac has run this. A stand-in for `sandbox-exec` keeps the profile, and holds nothing."""
    keep = f'printf %s "$2" > {folder}/profile; shift 3; exec "$@"'
    stand_in = write(folder / "sandbox-exec", f"#!/bin/sh\n{keep}")
    stand_in.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(stand_in))
    monkeypatch.setattr(sys, "platform", "darwin")

    assert "a program could read a hidden file" in why_no_sandbox(str(folder))
    profile = (folder / "profile").read_text()
    assert re.search(r'^\(deny file-read-data \(subpath ".*/a/hidden"\)\)$', profile, re.MULTILINE)
    assert profile.count("(") == profile.count(")")


def test_on_windows(folder, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")

    assert "no sandbox for this system" in why_no_sandbox(str(folder))
