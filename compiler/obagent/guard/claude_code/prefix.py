"""What to run in place of a command line that Claude Code has approved."""

import os
import re
import shlex
import shutil
from hashlib import sha256

from obagent.guard.claude_code.session import Asker, Session
from obagent.plan.names import MAIN

# Claude Code sets a shell up, has it `eval` the command, and then has it write down its folder.
_QUOTED = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s'"\\])++"""
_COMMAND = re.compile(rf"&& eval ({_QUOTED})(?: \\?< /dev/null)? && pwd -P >\| ({_QUOTED})\Z", re.S)
_SNAPSHOT = re.compile(rf"source ({_QUOTED}) ")


class Refused(Exception):
    """The command must not run. Its text is for the model."""


def command(session: Session | None, asker: Asker, line: str) -> list[str]:
    argv = [*_runner(asker.environment, line), line]
    if session is None or not any(map(session.is_confined, _agents(session, line))):
        return argv
    raise Refused("no sandbox holds this shell to the plan's rules.")


def _agents(session: Session, line: str) -> set[str]:
    """Return all the agents whose command this could be."""
    found = _COMMAND.search(line)
    digest = found and sha256(os.fsencode(shlex.split(found[1])[0])).hexdigest()
    calls = [call for call in session.asker.plugin.calls.values() if call.command]
    exact = {session.agent_of(call.agent) for call in calls if call.command == digest}
    return exact or {MAIN, *(session.agent_of(call.agent) for call in calls)}


def _runner(environment: dict[str, str], line: str) -> list[str]:
    """Return the user's own prefix, or else the shell that Claude Code wrote the line for."""
    if theirs := environment.get("OBAGENT_SHELL_PREFIX"):
        program, dash, options = theirs.rpartition(" -")
        return [program, *shlex.split(dash + options)] if dash else [theirs]
    snapshot = _SNAPSHOT.match(line)
    kinds = re.findall(r"snapshot-(bash|zsh)-", snapshot[1] if snapshot else "") or ["bash", "zsh"]
    chosen = (environment.get(name, "") for name in ("CLAUDE_CODE_SHELL", "SHELL"))
    shell = next((path for path in chosen if any(k in os.path.basename(path) for k in kinds)), None)
    return [shell or shutil.which(kinds[0], path=environment.get("PATH")) or kinds[0], "-c"]
