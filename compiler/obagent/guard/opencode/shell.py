"""The confined shell. OpenCode's `shell` becomes a script, so its own rules see lines as typed."""

import os
import shlex
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from obagent.guard.opencode.instance import Instance, Json, Session, data_folder
from obagent.guard.sandbox.shells import Around, Unconfinable
from obagent.plan.names import HOST_CHILDREN, MAIN

SCRIPT = b"""#!/bin/sh
# obagent's plugin says what to start for each command of an agent. Others are a person's.
test -n "$OBAGENT_SHELL" || exec "${SHELL:-/bin/sh}" "$@"
eval "unset OBAGENT_SHELL; exec $OBAGENT_SHELL"' "$@"'
"""
# OpenCode's copies of the project's files, and all that any agent has read.
_COPIES = ("snapshot", "storage", "opencode*.db*")


def script_in(state: str) -> str:
    return os.path.join(state, "sh")


def settings(instance: Instance) -> Json:
    offer = instance.offer
    is_needed = any(map(offer.confinement, (MAIN, HOST_CHILDREN, *offer.subagents)))
    return {"shell": _whole_script(instance)} if is_needed else {}


def variables(instance: Instance, session: Session) -> dict[str, str]:
    _whole_script(instance)
    copies = (path for name in _COPIES for path in glob(f"{escape(data_folder())}/{name}"))
    around = Around(hidden=(*map(os.path.realpath, copies),))
    argv = instance.guard.shells.confine([instance.caller(session)], [instance.place.shell], around)
    return {"OBAGENT_SHELL": shlex.join(argv)}


def _whole_script(instance: Instance) -> str:
    """In place of a `shell` that is missing, OpenCode runs bash."""
    script = script_in(instance.guard.plans.state)
    with suppress(OSError):
        if Path(script).read_bytes() == SCRIPT:
            return script
    raise Unconfinable(f"{script} is missing or altered. Repair it with `obagent host install`.")
