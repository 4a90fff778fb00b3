"""Judges the tool calls of any host: from its table, to real paths, to the judge, to the log."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from obagent.guard.audit.auditor import Auditor
from obagent.guard.audit.log import log_folder
from obagent.guard.audit.record import PROXY, Act
from obagent.guard.calls import Call, Caller, Operand, operands, texts
from obagent.guard.files import Files, FileVerb
from obagent.guard.installed import Setting
from obagent.guard.links import Unclear, names_of, real
from obagent.guard.plans import Plans
from obagent.guard.sandbox.shells import Shells, no_shell
from obagent.guard.shell import Shell, readings
from obagent.guard.ticket import read_ticket
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.rules import Fetch
from obagent.judge.sites import Site
from obagent.judge.territory import TERRITORY
from obagent.plan.host import Arguments, Host
from obagent.plan.names import CONFINED_TOOLS, HOST_CHILDREN, matches


class Guard:
    def __init__(self, host: Host, state: str, home: str) -> None:
        """`state` is the install's folder, and `home` the host's own."""
        self.host = host
        self.home = real(home)
        self.plans = Plans(state)
        self.files = lru_cache(256)(self._files)
        self.audit = Auditor(host.name, log_folder(self.home))
        self.shells = Shells(self)
        self.ticket = read_ticket(self.home)

    def setting(self, folder: str) -> Setting | None:
        """Admit a session that starts in `folder`. Raise `Unusable` if its plan is damaged."""
        setting = self.plans.index().setting_of(folder)
        if setting := self.ticket.applied(folder, setting) if self.ticket else setting:
            self.plans.read(setting)
        return setting

    def judge(self, call: Call) -> Decision:
        """Decide, and log the call."""
        decision = self.decide(call)
        self.log(call, decision)
        return decision

    def decide(self, call: Call) -> Decision:
        whole = call.whole or ALLOW
        if whole.verdict == "deny":
            return whole
        try:
            decision = strictest([whole, self._unconfined(call), *self._arguments(call)])
        except Unclear as error:
            return Decision("deny", (TERRITORY,), str(error))
        if decision.verdict == "ask" and "ask" not in self.host.features:
            reason = f"{decision.reason} {self.host.title} can't ask, so a person must do it."
            return Decision("deny", decision.rules, reason)
        return decision

    def log(self, call: Call, decision: Decision) -> None:
        if call.caller.setting.audit:
            acts: list[Act] = []
            with suppress(Unclear):
                acts.extend(self._acts(call))
            whole = bool(call.whole and "allow" != call.whole.verdict == decision.verdict)
            self.audit.record(call.caller, call.tool, acts, decision, whole=whole, id=call.id)

    def log_connection(self, caller: Caller, site: Site, decision: Decision) -> None:
        """For the proxy of a confined shell."""
        if caller.setting.audit:
            self.audit.record(caller, PROXY, [Act("fetch", f"https://{site}")], decision)

    def _files(self, caller: Caller) -> Files:
        return Files(self.host, self.home, self.plans.state, self.plans.of(caller.setting), caller)

    def _unconfined(self, call: Call) -> Decision:
        """A tool that runs code is closed to whoever a sandbox must hold, unless one holds it."""
        bounds = self.files(call.caller).rules.sandboxed
        if not bounds:
            return ALLOW
        keys = (*dict.fromkeys(bound.key for bound in bounds),)
        if call.tool in self.host.confined:
            why = self.shells.why_none(call.caller.setting.root)
            return Decision("deny", keys, no_shell(bounds[0], why)) if why else ALLOW
        powers = self.plans.of(call.caller.setting).powers
        tools = self.host.aliases.get(call.tool, (call.tool,))
        if not any(
            matches(t, CONFINED_TOOLS) or "shell.execute" in powers.get(t, ()) for t in tools
        ):
            return ALLOW
        reason = (
            f"`{keys[0]}` must hold for whatever this agent runs, and no sandbox holds "
            f"`{call.tool}`. Use another tool, or report what you need to run."
        )
        return Decision("deny", keys, reason)

    def _arguments(self, call: Call) -> Iterator[Decision]:
        if spec := self.host.arguments.get(call.tool):
            for operand in operands(spec, call.arguments):
                yield from self._operand(call, spec, operand)

    def _operand(self, call: Call, spec: Arguments, operand: Operand) -> Iterator[Decision]:
        files, text = self.files(call.caller), operand.text
        match operand.use:
            case "read" | "search":
                yield files.read(text, call.cwd, call.saved, search=operand.use == "search")
            case "write":
                yield files.write(text, call.cwd)
            case "start":
                child = Caller(call.caller.setting, HOST_CHILDREN, call.caller.session)
                found = self.files(child).read(text, call.cwd, search=True)
                yield replace(found, reason=f"no child starts there, since {found.reason}")
            case "run" if self.ticket and text in self.ticket.lines:
                pass
            case "run":
                shell = Shell(files, _start(call, spec), call.saved)
                yield from (
                    shell.judge(line, spec.dialect) for line in readings(call.earlier, text)
                )
            case "fetch" if call.blind or "fetch-sites" not in self.host.features:
                for bound in files.rules.on("fetch"):
                    reason = f"`{call.tool}` is closed: here it can't be held to `{bound.key}`."
                    yield Decision("deny", (bound.key,), reason)
            case "fetch":
                yield files.rules.decide(Fetch(text))

    def _acts(self, call: Call) -> Iterator[Act]:
        if not (spec := self.host.arguments.get(call.tool)):
            return
        files = self.files(call.caller)
        for operand in operands(spec, call.arguments):
            if operand.use == "fetch":
                yield Act("fetch", operand.text)
            elif operand.use == "run":
                folder = str(next(files.places("read", names_of(_start(call, spec), call.cwd))))
                yield Act("run", operand.text, "" if folder == "./" else folder, spec.dialect)
            else:
                verb: FileVerb = "write" if operand.use == "write" else "read"
                places = files.places(verb, names_of(operand.text, call.cwd, strict=False))
                yield from (Act(verb, place) for place in dict.fromkeys(map(str, places)))


def _start(call: Call, spec: Arguments) -> str:
    """Return the folder in which a command starts."""
    return os.path.join(call.cwd, *texts(call.arguments, spec.folder) if spec.folder else ())
