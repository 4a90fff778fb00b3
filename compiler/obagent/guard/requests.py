"""What a host's plugin can ask. A request is a JSON object whose `type` is one of these tags."""

from pathlib import Path
from typing import Any

from obagent.guard.audit.record import Outcome
from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.guard.sandbox.shells import Around
from obagent.guard.shell import unfinished
from obagent.plan.record import Names, Record


class Request(Record, frozen=True, tag_field="type"):
    def answer(self, guard: Guard) -> object:
        raise NotImplementedError

    def afterwards(self, guard: Guard, answer: Any) -> None:
        """Do what the host need not wait for."""


class Admit(Request, frozen=True, tag="admit"):
    """The setting of a session that starts in a folder, or null if no plan governs it."""

    folder: str

    def answer(self, guard: Guard) -> object:
        return guard.setting(self.folder)


class Installed(Request, frozen=True, tag="installed"):
    """The plan that is installed for a folder now, be it usable or not."""

    folder: str

    def answer(self, guard: Guard) -> object:
        return guard.plans.index().governing(Path(self.folder))


class Folders(Request, frozen=True, tag="folders"):
    """The folders that have a plan of their own."""

    def answer(self, guard: Guard) -> object:
        return [*guard.plans.index().workspaces]


class Judge(Request, frozen=True, tag="judge"):
    call: Call

    def answer(self, guard: Guard) -> object:
        return guard.decide(self.call)

    def afterwards(self, guard: Guard, answer: Any) -> None:
        guard.log(self.call, answer)


class JudgeAgain(Request, frozen=True, tag="judge-again"):
    """After a person has allowed a call, by when a link may lead elsewhere."""

    call: Call

    def answer(self, guard: Guard) -> object:
        if (decision := guard.decide(self.call)).verdict == "deny":
            guard.log(self.call, decision)
        guard.audit.ended(self.call.id, "approved")
        return decision


class Ended(Request, frozen=True, tag="ended"):
    """A call that asked did not run."""

    id: str
    outcome: Outcome

    def answer(self, guard: Guard) -> object:
        guard.audit.ended(self.id, self.outcome)
        return None


class Closed(Request, frozen=True, tag="closed"):
    """The positions of those paths that the caller may not read."""

    caller: Caller
    paths: list[str]
    cwd: str
    approved: Names = ()

    def answer(self, guard: Guard) -> object:
        return guard.files(self.caller).closed(self.paths, self.cwd, self.approved)


class Unfinished(Request, frozen=True, tag="unfinished"):
    """What to give as `earlier` with a terminal's next input."""

    pieces: Names

    def answer(self, guard: Guard) -> object:
        return unfinished(self.pieces)


class IsConfined(Request, frozen=True, tag="is-confined"):
    """Whether the caller's programs must start in a sandbox."""

    caller: Caller

    def answer(self, guard: Guard) -> object:
        return bool(guard.files(self.caller).rules.sandboxed)


class Confine(Request, frozen=True, tag="confine"):
    """What to run in place of `argv`, if it may come from any of the callers."""

    callers: list[Caller]
    argv: list[str]
    around: Around = Around()

    def answer(self, guard: Guard) -> object:
        return guard.shells.confine(self.callers, self.argv, self.around)


class Retire(Request, frozen=True, tag="retire"):
    """Refuses if a running process of that kind has a sandbox that is out of date."""

    session: str
    kind: str

    def answer(self, guard: Guard) -> object:
        guard.shells.retire(self.session, self.kind)
        return None


class Notes(Request, frozen=True, tag="notes"):
    """What to add to the output of a confined command."""

    session: str
    output: str
    cwd: str

    def answer(self, guard: Guard) -> object:
        return guard.shells.notes(self.session, self.output, self.cwd)


class Forget(Request, frozen=True, tag="forget"):
    """An agent is gone, and its sandbox can go too."""

    session: str

    def answer(self, guard: Guard) -> object:
        guard.shells.forget(self.session)
        return None


_AboutShells = IsConfined | Confine | Retire | Notes | Forget
AnyRequest = (
    Admit | Installed | Folders | Judge | JudgeAgain | Ended | Closed | Unfinished | _AboutShells
)
