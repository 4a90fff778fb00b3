"""The judge as a host's child process: one line of JSON in, one line out, until the input ends."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any

import msgspec

from obagent.diagnostics import Refusal
from obagent.guard.guard import Guard
from obagent.guard.plans import Plans, Unusable
from obagent.guard.requests import AnyRequest
from obagent.guard.sandbox.shells import Unconfinable
from obagent.plan.host import Host

MAX_SECONDS = 15  # For one answer. The host gives up sooner, but may be gone by then.


def installed_guard(runtime: str, home: str) -> Guard:
    """Return the guard of the install that holds this copy of the judge."""
    with open(os.path.join(runtime, "host.json"), "rb") as table:
        return Guard(msgspec.json.decode(table.read(), type=Host), os.path.dirname(runtime), home)


def main(runtime: str, folder: str, requests: Any = AnyRequest) -> None:
    """It gets ready for a session in `folder` while the host starts. Its first line is the home."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in a terminal is meant for the host.
    plans, decode = Plans(os.path.dirname(runtime)), msgspec.json.Decoder(requests).decode
    with suppress(Unusable):
        if setting := plans.index().setting_of(folder):
            plans.read(setting)
    if not (home := sys.stdin.buffer.readline()):
        return
    guard = installed_guard(runtime, msgspec.json.decode(home, type=str))
    guard.plans = plans
    for line in sys.stdin.buffer:
        _end_in(MAX_SECONDS)
        try:
            request = decode(line)
            _reply({"value": (answer := request.answer(guard))})
        except (Unusable, Unconfinable, Refusal) as error:
            _reply({"refusal": str(error)})
        except Exception as error:  # One call is refused, and the next gets its own chance.
            _reply({"refusal": f"this can't be judged: {error!a}"})
        else:
            with suppress(Exception):  # The host has its answer, and a second would be taken amiss.
                request.afterwards(guard, answer)
        _end_in(0)
    guard.audit.close()


def _reply(fields: dict[str, object]) -> None:
    line = msgspec.json.encode(fields) + b"\n"
    with suppress(BrokenPipeError):  # The host is gone, so the input ends too.
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


def _end_in(seconds: int) -> None:
    """The system ends the process, so this works wherever it hangs."""
    if hasattr(signal, "alarm"):
        signal.alarm(seconds)
