"""What `host install`, `status` and `verify` say about the sandbox before any agent needs it."""

import sys
from collections.abc import Iterable
from contextlib import closing, suppress

from obagent.guard.places import user_home
from obagent.guard.sandbox.shells import Shells
from obagent.judge.bounds import Bound


def why_no_sandbox(project: str) -> str | None:
    """Run the canary. Say why no sandbox can run on this machine, and what to do."""
    with closing(Shells()) as shells:
        return shells.why_none(project)


def cost_of_history(bounds: Iterable[Bound], project: str) -> dict[str, list[str]]:
    """For each work tree where a shell under `bounds` gets no `.git`, name the files at fault."""
    from obagent.guard.sandbox.shell import Shell, Unavailable

    held = (*(bound for bound in bounds if bound.sandbox and bound.verb == "read"),)
    if held and sys.platform in ("linux", "darwin"):
        from obagent.guard.sandbox.layout import Layout

        shell = Shell(key="", agent="", bounds=held, project=project, home=user_home())
        with suppress(Unavailable):
            return Layout(shell, None).committed
    return {}
