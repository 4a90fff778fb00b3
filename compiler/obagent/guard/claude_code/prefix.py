"""What to run in place of a command line that Claude Code has approved."""

import os
import re
import shlex
import shutil

from obagent.guard.calls import Caller
from obagent.guard.claude_code.session import NESTED, Asker, Running, Session, digest
from obagent.guard.sandbox.shells import Around, Unconfinable

# Claude Code sets a shell up, has it `eval` the command, and then has it write down its folder.
_WORD = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s'"\\])++"""
_SNAPSHOT = re.compile(rf"source ({_WORD}) ")
_EVAL = " && eval "
_COMMAND = re.compile(rf"({_WORD})(?: \\?< /dev/null)? && pwd -P >\| ({_WORD})", re.DOTALL)


def command(session: Session | None, asker: Asker, line: str) -> list[str]:
    environment, snapshot = asker.environment, _words(_SNAPSHOT.match(line))
    argv = [*_runner(environment, "".join(snapshot)), line]
    if session is None:
        return argv
    typed = _words(_COMMAND.fullmatch(line.partition(_EVAL)[2]))
    callers = _callers(session, typed[0] if typed else None)
    if not any(session.is_confined(caller.agent) for caller in callers):
        return argv
    if "SANDBOX_RUNTIME" in environment or not session.resident:
        raise Unconfinable(f"this agent has no shell, as {NESTED}, or without a writable home.")
    for folder_file in typed[1:]:
        os.close(os.open(folder_file, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600))
    # In that shell, `grep` and `find` run Claude Code's own program.
    program = (*filter(None, [environment.get("CLAUDE_CODE_EXECPATH")]),)
    around = Around(protected=program, shown=(*snapshot, *program), shared=typed[1:])
    return session.guard.shells.confine(callers, argv, around)


def _words(found: re.Match[str] | None) -> tuple[str, ...]:
    return (*(shlex.split(word)[0] for word in found.groups()),) if found else ()


def _callers(session: Session, typed: str | None) -> list[Caller]:
    """Return all the agents whose command this could be, as the plugin or the hook saw it."""
    key, own = digest(typed or ""), session.asker.environment.get("CLAUDE_CODE_SESSION_ID", "")
    running = [call for call in session.asker.plugin.calls.values() if call.command]
    judged = session.memory.commands.pop(key, [])
    calls = [call for call in running if call.command == key]
    calls = calls if calls or judged else [Running(), *running]
    watched = (session.caller(session.agent_of(call.agent), call.child or own) for call in calls)
    return [*dict.fromkeys((*watched, *judged))]


def _runner(environment: dict[str, str], snapshot: str) -> list[str]:
    """Return the user's own prefix, or else the shell that Claude Code wrote the line for."""
    if theirs := environment.get("OBAGENT_SHELL_PREFIX"):
        program, dash, options = theirs.rpartition(" -")
        return [program, *shlex.split(dash + options)] if dash else [theirs]
    kinds = re.findall(r"snapshot-(bash|zsh)-", snapshot) or ["bash", "zsh"]
    chosen = (environment.get(name, "") for name in ("CLAUDE_CODE_SHELL", "SHELL"))
    shell = next((path for path in chosen if any(k in os.path.basename(path) for k in kinds)), None)
    return [shell or shutil.which(kinds[0], path=environment.get("PATH")) or kinds[0], "-c"]
