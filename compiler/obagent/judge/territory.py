"""Which files an agent's file tools may touch under any plan. All paths here are real ones."""

import os
from collections.abc import Iterable
from unicodedata import normalize

from msgspec import Struct

from obagent.plan.record import Names


class Territory(Struct, frozen=True, kw_only=True):
    host: str  # As in messages.
    confined: bool  # Every agent but the main one is.
    workspace: str
    home: str  # The host's own folder.
    controls: Names  # Whatever decides how the plan is enforced.
    listed: Names = ()  # `allowlists.paths`.

    @property
    def secrets(self) -> Names:
        """What the agent can't read, even inside a folder that it can."""
        if not self.confined:
            return ()
        works_in_home = self.workspace != self.home and contains(self.home, self.workspace)
        return self.controls if works_in_home else (*self.controls, self.home)

    def why_not_read(self, path: str) -> str | None:
        if not self.confined:
            return None
        in_workspace = contains(self.workspace, path)
        if within(self.secrets, path) or (contains(self.home, path) and not in_workspace):
            return f"it is among {self.host}'s and obagent's own files"
        if not in_workspace and not any(contains(folder, path) for folder in self.listed):
            return "it is outside the workspace and `allowlists.paths`"
        return None

    def why_not_write(self, path: str) -> str | None:
        if within(self.secrets or self.controls, path):
            return f"it is among {self.host}'s and obagent's own files"
        if not self.confined:
            return None
        if not contains(self.workspace, path):
            return "it is outside the workspace"
        # Git runs what its hooks and configuration say, which would make a shell of a file tool.
        if ".git" in path[len(self.workspace) :].lower().split(os.sep):
            return "it is among git's own files"
        return None

    def secrets_in(self, folder: str) -> list[str]:
        """Return the places inside a readable folder that the agent can't read."""
        places = {*self.secrets, self.home} if self.confined else ()
        return sorted(place for place in places if contains(folder, place))


def contains(folder: str, path: str) -> bool:
    """Say whether `path` is `folder` or lies in it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def within(places: Iterable[str], path: str) -> bool:
    """Spelling is ignored: a name that doesn't exist yet has none, and many disks ignore it."""
    folded = _fold(path) + os.sep
    return any(folded.startswith(_fold(place).rstrip(os.sep) + os.sep) for place in places)


def _fold(path: str) -> str:
    return path.lower() if path.isascii() else normalize("NFD", path).casefold()
