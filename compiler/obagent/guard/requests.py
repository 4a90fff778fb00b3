"""What a host's plugin can ask. A request is a JSON object whose `type` is one of these tags."""

from pathlib import Path

from obagent.guard.calls import Call, Caller
from obagent.guard.guard import Guard
from obagent.plan.record import Record


class Request(Record, frozen=True, tag_field="type"):
    def answer(self, guard: Guard) -> object:
        raise NotImplementedError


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
        return guard.judge(self.call)


class Closed(Request, frozen=True, tag="closed"):
    """The positions of those paths that the caller may not read."""

    caller: Caller
    paths: list[str]
    cwd: str

    def answer(self, guard: Guard) -> object:
        return guard.files(self.caller).closed(self.paths, self.cwd)


class Secrets(Request, frozen=True, tag="secrets"):
    """The places inside a real folder that the caller may not read."""

    caller: Caller
    folder: str

    def answer(self, guard: Guard) -> object:
        return guard.files(self.caller).territory.secrets_in(self.folder)


AnyRequest = Admit | Installed | Folders | Judge | Closed | Secrets
