"""What hosts use: the sandbox for a caller, under the plan that governs it.

It is quick to import. The rest waits until an agent is bound, and much of it needs a Unix.
"""

import sys
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from obagent.guard.calls import Caller
from obagent.guard.repository import git_folders, main_tree, work_tree
from obagent.judge.bounds import Bound
from obagent.judge.territory import TERRITORY, contains
from obagent.plan.record import Names, Record

if TYPE_CHECKING:
    from obagent.guard.guard import Guard
    from obagent.guard.sandbox.sandboxes import Sandboxes

WITHOUT = "or give the gates `sandbox: false`, which holds file tools and typed lines only"


class Unconfinable(Exception):
    """The agent has no shell. The text is for the model and for people."""


class Around(Record, frozen=True, kw_only=True):
    """What a host adds to one command's sandbox. Paths are absolute."""

    writable: Names | None = None  # All that its own sandbox would allow, if it has one.
    hides_tmp: bool = False  # That one would also hide what lies around a project in /tmp.
    protected: Names = ()  # Its own program.
    hidden: Names = ()  # Its copies of files that the rules may close.
    shown: Names = ()  # What its wrapper must read, whatever the rules say.
    shared: Names = ()  # And what it must write.
    kind: str = ""  # For a process that is given more commands later; see `retire`.


class Shells:
    def __init__(self, guard: "Guard | None" = None) -> None:
        """Without a guard, it can only say whether a sandbox runs here."""
        self._guard = guard

    @cached_property
    def _sandboxes(self) -> "Sandboxes":
        from obagent.guard.sandbox.sandboxes import Sandboxes

        return Sandboxes()

    @property
    def _used(self) -> bool:
        return "_sandboxes" in vars(self)

    @property
    def busy(self) -> bool:
        """Whether a confined command runs. It is killed when this process ends."""
        return self._used and self._sandboxes.busy

    def why_none(self, project: str) -> str | None:
        """Say why no sandbox can run on this machine, and what to do. The first call tries one."""
        from obagent.guard.sandbox.shell import Unavailable

        if sys.platform not in ("linux", "darwin"):
            return f"obagent has no sandbox for this system. Use Linux, as in WSL, {WITHOUT}."
        try:
            self._sandboxes.prove(project)
        except (Unavailable, OSError) as error:
            return f"{error}, {WITHOUT}."
        return None

    def confine(self, callers: Sequence[Caller], argv: list[str], around: Around) -> list[str]:
        """Return what to run, once, in place of `argv`. Raise `Unconfinable` if nothing can be.

        `callers` are all the agents that the command could come from, and all their rules hold.
        Commands of the first one's `session` share a /tmp and a loopback.
        """
        from obagent.guard.sandbox.shell import Shell

        assert self._guard
        every = [self._guard.files(caller) for caller in callers]
        bounds = [*dict.fromkeys(bound for files in every for bound in files.rules.sandboxed)]
        if not bounds:
            return argv
        first = callers[0]
        root, workspace = first.setting.root, first.setting.workspace
        if why := self.why_none(root):
            raise Unconfinable(no_shell(bounds[0], why))
        if anywhere := dict.fromkeys(name for files in every for name in files.kept_anywhere):
            bounds.append(Bound(TERRITORY, "deny", "write", (*anywhere,), (), sandbox=True))
        programs = (self._guard.home, sys.base_prefix, *around.protected)
        whole = (folder for folder in programs if not contains(folder, workspace))
        own = [*whole, *(path for files in every for path in files.territory.controls)]
        secrets = (path for files in every for path in files.territory.secrets)
        shell = Shell(
            key=first.session,
            agent=first.agent,
            bounds=(*bounds,),
            project=root,
            home=every[0].roots.home,
            writable=_work_folders(root) if around.writable is None else around.writable,
            protected=(*dict.fromkeys(own),),
            hidden=(*dict.fromkeys((*secrets, *around.hidden)),),
            shown=around.shown,
            shared=around.shared,
            hides_tmp=around.hides_tmp,
            log=partial(self._guard.log_connection, first),
        )
        return self._sandboxes.confine(shell, argv, around.kind)

    def notes(self, session: str, output: str, cwd: str) -> str:
        """Return what to add to a command's output: which rule refused, and what git left stale."""
        return self._sandboxes.notes(session, output, cwd) if self._used else ""

    def retire(self, session: str, kind: str) -> None:
        """Call it before a running process gets another command. It raises if that was too old."""
        if why := self._used and self._sandboxes.retire(session, kind):
            raise Unconfinable(why)

    def forget(self, session: str) -> None:
        if self._used:
            self._sandboxes.forget(session)

    def close(self) -> None:
        if self._used:
            vars(self).pop("_sandboxes").close()


def no_shell(bound: Bound, why: str) -> str:
    return f"this agent has no shell, as `{bound.key}` needs a sandbox: {why}"


def _work_folders(root: str) -> Names:
    """The project, and its repository wherever that is kept."""
    top = work_tree(root)
    if top is None:
        return (root,)
    return root, git_folders(top)[1] if main_tree(top) else f"{top}/.git"
