"""Finds the agent files and the settings in a folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from obagent.diagnostics import Position
from obagent.edits.importers.draft import Draft
from obagent.source.reader import display_name

MARKDOWN = (".md", ".markdown")
OPENCODE_FILES = ("opencode.json", "opencode.jsonc")
_SETTINGS = {".claude": ("settings.json",), ".opencode": OPENCODE_FILES}
_HOMES = (".claude", ".github", ".opencode")
_AGENT_FOLDERS = {"agent", "agents", "chatmodes", "mode", "modes", "subagents"}
_NEVER = (".git", ".obagent", "node_modules")


def settings_files(folder: Path, named: Sequence[Path], draft: Draft) -> list[Path]:
    """Those of a project, or of a host's folder."""
    name = Path(os.path.abspath(folder)).name
    homes = {name: folder} if name in _SETTINGS else {each: folder / each for each in _SETTINGS}
    files = [folder / file for file in OPENCODE_FILES if name != ".opencode"]
    files += [home / file for each, home in homes.items() for file in _SETTINGS[each]]
    local = homes.get(".claude", folder) / "settings.local.json"
    if local.is_file() and not any(map(local.samefile, named)):
        message = "this file is skipped: it holds one person's settings, not the project's"
        draft.lose(Position(display_name(local)), message, "to import it too, name it as a PATH")
    return [file for file in files if os.path.lexists(file)]


def markdown_files(folder: Path, draft: Draft) -> Iterator[Path]:
    def lose(path: Path, message: str, help: str = "") -> None:
        draft.lose(Position(display_name(path)), message, help)

    def unreadable(error: OSError) -> None:
        lose(Path(error.filename), f"this folder can't be read: {str(error.strerror).lower()}")

    # In a project, most Markdown is no agent: only folders that are named for agents count.
    marks = (*_SETTINGS, ".github/agents", *OPENCODE_FILES)
    top = Path(os.path.abspath(folder)).name
    is_project = top in _HOMES or any((folder / mark).exists() for mark in marks)
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        here = Path(parent)
        within = here.relative_to(folder).parts
        holds_agents = not _AGENT_FOLDERS.isdisjoint(within or [top])
        # Beside `agents`, these hold Markdown with the same front matter, and no agents.
        beside = here.name in _SETTINGS or "agents" in folders
        for name in [*folders]:
            path, hidden = here / name, name.startswith(".") and name not in _HOMES
            if name in _NEVER or (is_project and (hidden or _is_a_copy(path))):
                pass
            elif beside and name in ("command", "commands", "skills"):
                lose(path, f"this folder is skipped: {name.rstrip('s')}s are not agents")
            elif is_project and within and name in _SETTINGS:
                lose(path, "this folder is skipped: it is another project's", "name it as a PATH")
            elif not path.is_symlink():
                continue
            elif not is_project or holds_agents or name in (*_AGENT_FOLDERS, *_HOMES):
                lose(path, "this link to a folder is not followed", "name it as a PATH")
            folders.remove(name)
        for name in names if holds_agents or not is_project else ():
            if name.lower().endswith(MARKDOWN):
                yield here / name
            elif _has_front_matter(here / name):
                help = "if it is an agent, rename it, or name it as a PATH"
                lose(here / name, "this file is skipped: its name does not end in `.md`", help)


def _is_a_copy(folder: Path) -> bool:
    """A virtual environment or a work tree holds other people's agents, or these again."""
    return os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / ".git")


def _has_front_matter(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and path.suffix not in (".yml", ".yaml"):
            with path.open("rb") as file:
                return file.read(8).removeprefix(b"\xef\xbb\xbf").startswith(b"---")
    return False
