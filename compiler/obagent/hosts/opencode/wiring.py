"""What makes OpenCode ask obagent. It skips a broken plugin in silence, so a lock comes with it."""

from pathlib import Path

from obagent.guard.opencode import shell
from obagent.guard.opencode.settings import LOCK, NOT_LOADED, PRIMARY
from obagent.hosts.settings_file import Add, Part, Put, SettingsFile
from obagent.hosts.state import State

_PLUGIN = "obagent/plugin/index.mjs"
_SCHEMA = "https://opencode.ai/config.json"


def scripts(state: State) -> dict[Path, bytes]:
    return {Path(shell.script_in(str(state.folder))): shell.SCRIPT}


def parts(state: State, settings: SettingsFile) -> list[Part]:
    home, schema = state.folder.parent, settings.root.find("$schema")
    # OpenCode would write this into a file that lacks it.
    header = [Put(("$schema",), _SCHEMA)] * (schema is None or schema.data == _SCHEMA)
    return [
        *header,
        Add(("plugin",), (home / _PLUGIN).as_uri(), _PLUGIN),
        Add(("instructions",), (home / NOT_LOADED).as_posix(), NOT_LOADED),
        Put(("permission", LOCK), "deny"),
        *(Put(("agent", name, "permission", LOCK), "deny") for name in PRIMARY),
    ]
