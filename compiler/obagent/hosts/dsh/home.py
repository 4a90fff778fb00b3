"""A DSH home: the folder with a user's profiles, patch files and sessions."""

import os
from pathlib import Path

from obagent.diagnostics import Diagnostic, Refusal
from obagent.hosts.dsh.state import Installed, State
from obagent.source.reader import display_name

PATCH_FILE = "cordis.patch.yml"


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        """By default, the home that DSH itself would take."""
        named = os.environ.get("DSH_HOME", "")
        folder = folder or Path(named if named.strip() else "~/.dsh")
        self.folder = Path(os.path.realpath(os.path.expanduser(folder)))
        self.name = display_name(self.folder)
        self.patch = self.folder / PATCH_FILE  # DSH applies it after each profile's own.
        self.state = State(self.folder / "obagent")

    def profiles(self) -> list[Path]:
        """Return the folder of each profile that DSH has set up."""
        manifests = self.folder.glob("profiles/[!.]*/package.json")
        return sorted(manifest.parent for manifest in manifests)

    def installed(self) -> Installed:
        if installed := self.state.read_index():
            return installed
        raise Refusal(
            Diagnostic(
                code="not-installed",
                message=f"no plan is installed in `{self.name}`",
                help="run `obagent host install`, or name another home with `--dsh-home`",
            )
        )
