"""The judge as a process that stays for as long as one Claude Code does."""

import os
import signal
import socket
import time
from contextlib import suppress

from obagent.guard.claude_code.client import WAIT_SECONDS, address, host_process, receive, send
from obagent.guard.claude_code.judge import Judge
from obagent.guard.process import MAX_SECONDS

IDLE_SECONDS = 30  # For a judge that no Claude Code started.


def main(runtime: str) -> None:
    """Standard input is the socket on which it listens."""
    listener, path, host = socket.socket(fileno=0), address(runtime), host_process()
    listener.settimeout(0.5)
    own = _identity(path)
    os.chdir("/")
    judge, last_asked = Judge(runtime), time.monotonic()
    while own and _identity(path) == own:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            if not (_is_running(host) if host else time.monotonic() < last_asked + IDLE_SECONDS):
                os.unlink(path)
            continue
        signal.alarm(MAX_SECONDS)  # The system then ends this process, wherever it hangs.
        with connection, suppress(OSError, EOFError):
            connection.settimeout(WAIT_SECONDS)
            send(connection, judge.answer(receive(connection)))
        signal.alarm(0)
        last_asked = time.monotonic()
    judge.close()


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return found.st_ino, found.st_mtime_ns
    return None


def _is_running(process: int) -> bool:
    with suppress(OSError):
        os.kill(process, 0)
        return True
    return False
