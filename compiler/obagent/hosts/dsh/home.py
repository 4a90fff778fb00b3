"""A DSH home: the folder with a user's profiles, patch files and sessions."""

import os
from pathlib import Path

from obagent.hosts.state import State
from obagent.source.reader import display_name

PLUGIN = Path(__file__).with_name("plugin")
PATCH_FILE = "cordis.patch.yml"


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        """By default, the home that DSH itself would take."""
        named = os.environ.get("DSH_HOME", "")
        folder = folder or Path(named if named.strip() else "~/.dsh")
        self.folder = Path(os.path.realpath(os.path.expanduser(folder)))
        self.name = display_name(self.folder)
        self.patch = self.folder / PATCH_FILE  # DSH applies it after each profile's own.
        self.state = State(self.folder / "obagent", PLUGIN, host="dsh")

    def profiles(self) -> list[Path]:
        """Return the folder of each profile that DSH has set up."""
        manifests = self.folder.glob("profiles/[!.]*/package.json")
        return sorted(manifest.parent for manifest in manifests)
