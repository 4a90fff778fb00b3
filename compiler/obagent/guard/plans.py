"""An install's plans, as the judge reads them."""

import os
from collections.abc import Callable
from typing import TypeVar

import msgspec

from obagent.diagnostics import Refusal
from obagent.guard.installed import FORMAT, Copy, Installed, Setting
from obagent.plan.codec import decode_plan
from obagent.plan.model import Plan

T = TypeVar("T")


class Unusable(Exception):
    """No call can be judged. Its text names the cause and the repair."""


class _Header(msgspec.Struct):
    format: object = None


class Plans:
    def __init__(self, state: str) -> None:
        self.state = state
        self._decoded: dict[str, Plan] = {}  # A session keeps its plan when another is installed.

    def index(self) -> Installed:
        def decode(data: bytes) -> Installed:
            text = data.decode("utf-8-sig")
            _check_format(text, FORMAT)
            return msgspec.json.decode(text, type=Installed)

        return _read(os.path.join(self.state, "installed.json"), decode, "FILE")

    def of(self, setting: Setting) -> Plan:
        if plan := self._decoded.get(digest := setting.copy.sha256):
            return plan
        try:
            return self.read(setting)
        except Unusable:
            if any(copy.sha256 == digest for copy in self.index().copies.values()):
                raise
            raise Unusable("this session's plan has been replaced. Restart the host.") from None

    def read(self, setting: Setting) -> Plan:
        """Look at the file, even if it was read before."""
        digest, source = setting.copy.sha256, setting.copy.source
        file = os.path.join(self.state, "plans", f"{digest}.json")

        def decode(data: bytes) -> Plan:
            if Copy.of(data).sha256 != digest:
                raise ValueError("it was changed after it was installed")
            return self._decoded.get(digest) or decode_plan(data, file)

        what = f'"{source}"' if source else "FILE"
        where = f' --workspace "{setting.scope}"' if setting.scope else ""
        plan = self._decoded[digest] = _read(file, decode, what + where)
        return plan


def _check_format(text: str, known: str) -> None:
    if (found := msgspec.json.decode(text, type=_Header).format) != known:
        raise ValueError(f'its format is "{found}"; this judge reads "{known}"')


def _read(file: str, decode: Callable[[bytes], T], arguments: str) -> T:
    try:
        with open(file, "rb") as stream:
            return decode(stream.read())
    except FileNotFoundError:
        cause = "it is missing"
    except Refusal as refusal:
        cause = refusal.diagnostics[0].message
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = str(error)
    raise Unusable(
        f"{file} can't be used: {cause}. Repair it with `obagent host install {arguments}`, "
        "or call `obagent.dsh.patch` again."
    )
