"""What a host tells the sandbox about one agent's shell."""

import os
import shutil
from collections.abc import Callable
from enum import IntEnum

from msgspec import Struct

from obagent.judge.bounds import Bound
from obagent.judge.decision import Decision
from obagent.judge.sites import Site
from obagent.judge.territory import contains
from obagent.plan.record import Names

TMP = "/tmp"


class Unavailable(Exception):
    """The command can't be confined, so it must not run. The text says why, and what to do."""


class Access(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


HIDDEN, READ, WRITE = Access
Layer = dict[str, Access]  # A path without an entry is as the nearest folder above it that has one.


class Shell(Struct, frozen=True, kw_only=True):
    """All paths are absolute. Nothing is writable but `writable`, `shared` and a private /tmp."""

    key: str  # Commands with one key and the same bounds share their /tmp and their loopback.
    agent: str  # As in messages.
    bounds: tuple[Bound, ...]  # The sandboxed ones, of every agent that it could be.
    project: str
    home: str
    writable: Names = ()  # As far as the bounds allow.
    protected: Names = ()  # The host's controls. They can't be changed, nor made.
    hidden: Names = ()  # Nor read.
    shown: Names = ()  # What the host's own wrapper must read, whatever the bounds say.
    shared: Names = ()  # And what it must write.
    hides_tmp: bool = False  # The host's own sandbox would hide what lies around a project in /tmp.
    log: Callable[[Site, Decision], None] | None = None  # Hears of each site that it asks for.

    def on(self, *verbs: str) -> tuple[Bound, ...]:
        return tuple(bound for bound in self.bounds if bound.verb in verbs)


def program(name: str, project: str) -> str | None:
    """Find a program on PATH, but not where a command could have put one."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        planted = project != "/" and contains(project, os.path.realpath(folder))
        if not planted and (found := shutil.which(name, path=folder)):
            return found
    return None
