"""Hands each file or folder to the importer that reads it."""

import os
from collections.abc import Sequence, Set
from pathlib import Path

from obagent.diagnostics import Position
from obagent.edits.importers.agent_files import markdown_files, note_foreign_models, read_agent_file
from obagent.edits.importers.draft import Draft
from obagent.edits.importers.dsh_files import File, Found, find, home_files, read_file
from obagent.source.reader import display_name


def read_sources(
    paths: Sequence[Path], home: Path | None, known_tools: Set[str], own_files: Set[Path]
) -> Draft:
    """`own_files` are those of the policy, which a folder may hold beside its agents."""
    draft = Draft()
    named = [read_file(path) for path in paths if _holds_settings(path)]
    if named or home:
        _read_plugins(named, home, known_tools, draft)
    files: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            found = {file.resolve(): file for file in markdown_files(path, draft)}
            files = {real: file for real, file in found.items() if real not in own_files} | files
            if not found:
                draft.lose(Position(display_name(path)), "this folder holds no Markdown file")
        elif not _holds_settings(path):
            files[path.resolve()] = path
    given = {*paths}
    # In one order however they were named, so that duplicates get the same ids.
    for file in sorted(files.values(), key=lambda file: os.path.abspath(file).split(os.sep)):
        read_agent_file(file, draft, named=file in given)
    note_foreign_models(draft)
    return draft


def _holds_settings(path: Path) -> bool:
    return path.suffix.lower() in (".yml", ".yaml", ".imported") and path.is_file()


def _read_plugins(
    named: list[File], home: Path | None, known_tools: Set[str], draft: Draft
) -> None:
    from obagent.edits.importers import bridge, ob_agent

    ranks = [named, *(home_files(home) if home else ())]
    agents, roles = (find(module.PLUGIN, ranks, draft) for module in (ob_agent, bridge))
    if home and not roles and (home / bridge.STORE).is_dir():
        roles = Found(None, Position(display_name(home / bridge.STORE)), home)
    if agents:
        ob_agent.read_ob_agent(agents, known_tools, draft)
    if roles:
        bridge.read_bridge(roles, draft)
    if not agents and not roles:
        at = Position(display_name(home) if home else named[0].root.source.name)
        message = "there are no settings of dsh-ob-agent or dsh-rolehub-bridge here"
        draft.lose(at, message, "a plugin that was never set up needs only the built-in defaults")
