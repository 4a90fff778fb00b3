"""Which files an agent's file tools may touch under any plan. Each folder here is a real path."""

import os
from collections.abc import Iterable
from functools import cached_property
from unicodedata import normalize

from msgspec import Struct

from obagent.judge.decision import Decision
from obagent.plan.record import Names

TERRITORY = "territory"  # The key of these rules.
HOSTS_OWN = "it is among a host's or obagent's own files"
GITS_OWN = "it is among git's own files, which say what programs git runs"


class Territory(Struct, frozen=True, kw_only=True, dict=True):
    confined: bool  # Every agent but the main one is.
    workspace: str
    home: str  # The host's own folder.
    controls: Names  # Whatever decides how the plan is enforced. No agent changes these.
    private: Names  # Those of them that no child reads.
    listed: Names = ()  # `allowlists.paths`.

    @cached_property
    def secrets(self) -> Names:
        """What the agent can't read, even inside a folder that it can."""
        if not self.confined:
            return ()
        works_in_home = self.workspace != self.home and contains(self.home, self.workspace)
        return self.private if works_in_home else (*self.private, self.home)

    def why_not_read(self, path: str) -> str | None:
        if not self.confined:
            return None
        in_workspace = contains(self.workspace, path)
        if within(self._secrets, path) or (contains(self.home, path) and not in_workspace):
            return HOSTS_OWN
        if not in_workspace and not any(contains(folder, path) for folder in self.listed):
            return "it is outside the workspace and `allowlists.paths`"
        return None

    def why_not_write(self, path: str) -> str | None:
        if self.is_control(path) or within(self._secrets, path):
            return HOSTS_OWN
        if self.confined and not contains(self.workspace, path):
            return "it is outside the workspace"
        return None

    def is_control(self, path: str) -> bool:
        return within(self._controls, path)

    def is_private(self, path: str) -> bool:
        return self.confined and within(self._private, path)

    def reads_alike(self, folder: str) -> bool:
        """Say whether all that is in a folder is as readable as the folder."""
        places = (*self.secrets, self.home, self.workspace, *self.listed) if self.confined else ()
        start = _folded(folder)
        return not any(place != start and place.startswith(start) for place in folded(places))

    @cached_property
    def _secrets(self) -> Names:
        return folded(self.secrets)

    @cached_property
    def _controls(self) -> Names:
        return folded(self.controls)

    @cached_property
    def _private(self) -> Names:
        return folded(self.private)


def refusal(verb: str, path: str, why: str) -> Decision:
    doing = "change" if verb == "write" else "read"
    return Decision("deny", (TERRITORY,), f'this agent can\'t {doing} "{path}": {why}.')


def contains(folder: str, path: str) -> bool:
    """Say whether `path` is `folder` or lies in it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def within(places: Names, path: str) -> bool:
    """Like `contains`, for `folded` places."""
    return _folded(path).startswith(places)


def folded(places: Iterable[str]) -> Names:
    """Spelling is ignored: a name that doesn't exist yet has none, and many disks ignore it."""
    return (*map(_folded, places),)


def _folded(path: str) -> str:
    plain = path.lower() if path.isascii() else normalize("NFD", path).casefold()
    return plain.rstrip(os.sep) + os.sep
