"""What makes Claude Code ask obagent: a few settings, and the two scripts that they name."""

import os
import shlex
from pathlib import Path

from obagent.guard.claude_code.client import ANSWERED
from obagent.guard.claude_code.hook import ANSWERS, MARK
from obagent.hosts.settings_file import Add, Part, Put
from obagent.hosts.state import State

PLUGINS = ("env", "CLAUDE_CODE_PLUGIN_DIRS")
_REPAIR = f"{MARK} until this is put right. To repair the install, run `obagent host install`."
_PREFIX = """#!/bin/sh
# Claude Code runs the user's hooks and servers through this too, and tells only them the project.
case ${{CLAUDE_PROJECT_DIR:+told}}:$* in
  *" && pwd -P >| "* | :*) exec {ask} prefix "$@" ;;
esac
case $OBAGENT_SHELL_PREFIX in
  "") exec /bin/sh -c "$*" ;;
  *" -"*) exec $OBAGENT_SHELL_PREFIX "$*" ;;
  *) exec "$OBAGENT_SHELL_PREFIX" "$*" ;;
esac
"""


def scripts(state: State) -> dict[Path, bytes]:
    client = shlex.join(state.runtime.command("obagent.guard.claude_code.client"))
    ask = state.folder / "ask"
    return {
        ask: os.fsencode(f'#!/bin/sh\nexec {client} "$@"\n'),
        state.folder / "prefix": os.fsencode(_PREFIX.format(ask=shlex.quote(str(ask)))),
    }


def parts(state: State, *, managed: bool) -> list[Part]:
    ask, repair = shlex.quote(str(state.folder / "ask")), shlex.quote(_REPAIR)
    # Claude Code lets a call through when a hook crashes, unless it exits with 2.
    command = f"{ask} hook; [ $? = {ANSWERED} ] || {{ echo {repair} >&2; exit 2; }}"
    hook = {"type": "command", "command": command, "timeout": 30, "onFailure": "block"}
    # A running Claude Code must be able to take in the settings that `uninstall` leaves.
    lenient = {"type": "command", "command": f"{ask} hook; : {shlex.quote(MARK)}"}
    hooks = dict.fromkeys(ANSWERS, hook) | {"ConfigChange": lenient}
    found: list[Part] = [
        Add(("hooks", name), {"hooks": [each]}, MARK) for name, each in hooks.items()
    ]
    found.append(Put(PLUGINS, str(state.plugin), os.pathsep))
    if managed:  # The plugin sets it otherwise, but a user can keep a plugin from loading.
        found.append(Put(("env", "CLAUDE_CODE_SHELL_PREFIX"), str(state.folder / "prefix")))
    return found
