"""Finds the session that a question is about, and hands it to the part that it is for."""

import marshal
import os
from functools import lru_cache

import msgspec

from obagent.diagnostics import Refusal
from obagent.guard.claude_code import hook, plugin, prefix
from obagent.guard.claude_code.client import home_for
from obagent.guard.claude_code.session import Asker, Memory, Session
from obagent.guard.installed import Setting
from obagent.guard.offer import Offer, selection
from obagent.guard.plans import Unusable
from obagent.guard.process import installed_guard
from obagent.guard.sandbox.shells import Unconfinable


class Judge:
    def __init__(self, runtime: str, *, resident: bool = True) -> None:
        self.guard = installed_guard(runtime, home_for(runtime))
        self.resident = resident
        self._memory = Memory()
        self._admitted = lru_cache(16)(self._admit)
        self._offers: dict[tuple[str, str], Offer] = {}

    def answer(self, question: bytes) -> bytes:
        """Return why there is no answer, or the answer, as the client reads them."""
        try:
            return marshal.dumps(("", self._answer(*marshal.loads(question))))
        except Exception as error:  # One call is refused, and the next gets its own chance.
            return marshal.dumps((_reason(error), None))

    def close(self) -> None:
        self.guard.audit.close()
        self.guard.shells.close()

    def _answer(
        self, role: str, environment: dict[str, str], cwd: str, payload: bytes
    ) -> bytes | list[str]:
        asker = Asker(environment, self.guard.plans.state)
        started_in = environment.get("CLAUDE_PROJECT_DIR")
        if role == "prefix":
            session = self._session(asker, asker.plugin.folder or self._memory.folder or cwd)
            return prefix.command(session, asker, os.fsdecode(payload))
        if role == "plugin":
            request = msgspec.json.decode(payload, type=plugin.AnyRequest)
            self._memory.plugin_folder = started_in or cwd
            session = self._session(asker, self._memory.plugin_folder)
            return msgspec.json.encode(session and request.answer(session))
        event = hook.read(payload)
        self._memory.folder = started_in or event.cwd or cwd
        try:
            session = self._session(asker, self._memory.folder)
            output = session and hook.answer(session, event)
        except Exception as error:
            output = hook.refusal(event, _reason(error))
        return msgspec.json.encode(output) if output else b""

    def _session(self, asker: Asker, folder: str) -> Session | None:
        if (setting := self._admitted(folder, self._stamp())) is None:
            return None
        plan = self.guard.plans.of(setting)
        select = selection(plan, asker.environment)
        if (key := (setting.copy.sha256, repr(select))) not in self._offers:
            self._offers[key] = Offer(plan, self.guard.host, select)
        return Session(self.guard, setting, self._offers[key], asker, self._memory, self.resident)

    def _admit(self, folder: str, _stamp: object) -> Setting | None:
        return self.guard.setting(folder)

    def _stamp(self) -> object:
        """Changes whenever the index or a plan does."""
        state = self.guard.plans.state
        try:
            files = [f"{state}/installed.json", *os.scandir(f"{state}/plans")]
            return (*((found.st_ino, found.st_ctime_ns) for found in map(os.stat, files)),)
        except OSError:
            return object()


def _reason(error: Exception) -> str:
    if isinstance(error, Unusable | Unconfinable | Refusal):
        return str(error)
    return f"this can't be judged: {error!a}"
