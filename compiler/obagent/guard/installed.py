"""The index of an install, and which of its plans governs a folder."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from obagent.guard.links import real
from obagent.guard.repository import main_tree, upwards, work_tree
from obagent.judge.territory import contains
from obagent.plan.record import Record

FORMAT = "obagent.installed/1"


class Copy(Record, frozen=True):
    """An installed plan."""

    sha256: str
    source: str | None  # The policy or plan that it came from; none for the built-in defaults.

    @classmethod
    def of(cls, data: bytes, source: Path | None = None) -> "Copy":
        return cls(sha256(data).hexdigest(), str(source) if source else None)


class Setting(Record, frozen=True):
    """What a session shares with its children. It holds for as long as the session runs."""

    workspace: str  # The real path of its starting folder.
    root: str  # The project root, where patterns start.
    copy: Copy
    scope: str | None = None  # The folder that the plan was installed for.
    audit: bool = True  # Whether its calls are logged.


class Installed(Record, frozen=True):
    format: str
    default: Copy | None  # With none, other folders are left alone.
    workspaces: dict[str, Copy]  # By the folder's real, absolute path at the time.
    audit: bool = True

    @property
    def copies(self) -> dict[Path | None, Copy]:
        """Each plan by its folder. The default one has none."""
        own: dict[Path | None, Copy] = {Path(name): copy for name, copy in self.workspaces.items()}
        return {**({None: self.default} if self.default else {}), **own}

    def setting_of(self, folder: str | Path) -> Setting | None:
        """Return what governs a session that starts in this absolute folder."""
        workspace = real(str(folder))
        # A folder is known by what it is, as it may have moved and left a link, or be spelt anew.
        known = {id: name for name in self.workspaces if (id := _identity(name))}

        def first_with_plan(folders: Iterable[str]) -> tuple[str, str] | None:
            for place in folders:
                if place in self.workspaces:
                    return place, place
                if known and (id := _identity(place)) in known:
                    return known[id], place
            return None

        for place in upwards(workspace):
            if found := first_with_plan([place]):
                return Setting(workspace, place, self.workspaces[found[0]], found[0], self.audit)
            main = main_tree(place)
            if main and (found := first_with_plan(upwards(main + workspace[len(place) :]))):
                scope, twin = found
                root = place + twin[len(main) :] if contains(main, twin) else place
                return Setting(workspace, root, self.workspaces[scope], scope, self.audit)
        root = work_tree(workspace) or workspace
        return Setting(workspace, root, self.default, None, self.audit) if self.default else None

    def scope_of(self, folder: Path | None) -> Path | None:
        """Return the folder whose plan governs `folder`, or none for the default plan."""
        setting = self.setting_of(folder) if folder else None
        return Path(setting.scope) if setting and setting.scope else None

    def folder_under(self, scope: Path | None) -> Path | None:
        """Return a folder that the plan of `scope` governs: the current one, if it can be."""
        here = Path.cwd().resolve()
        candidates = (here, scope or Path(here.anchor))
        return next((folder for folder in candidates if self.scope_of(folder) == scope), None)

    def governing(self, folder: Path | None) -> Copy | None:
        return self.copies.get(self.scope_of(folder))


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        found = os.stat(folder)
    except OSError:
        return None
    return (found.st_dev, found.st_ino) if found.st_ino else None
