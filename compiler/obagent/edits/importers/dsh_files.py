"""Finds the settings of the plugins that obagent takes over, in a DSH home or in its files."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import Position, Related
from obagent.edits.importers.draft import Draft
from obagent.source.edit.matching import same
from obagent.source.node import Node
from obagent.source.reader import read_source
from obagent.source.yaml import parse_yaml

_PATCH = "cordis.patch.yml"


class Plugin(Struct, frozen=True):
    row_id: str
    package: str
    settings_key: str  # In settings.yaml, where DSH kept settings before it had patch rows.


class Found(Struct, frozen=True):
    """One plugin's settings."""

    config: Node | None
    at: Position
    home: Path
    in_row: bool = True
    disabled: bool = False


class File(Struct, frozen=True):
    root: Node
    home: Path


def read_file(path: Path) -> File:
    folder = path.absolute().parent
    home = folder.parent.parent if folder.parent.name == "profiles" else folder
    return File(parse_yaml(read_source(path), keep_tags=True), home)


def home_files(home: Path) -> list[list[File]]:
    """Return the files in ranks: one with a plugin's settings overrides all of a later rank."""
    profiles = sorted(home.glob(f"profiles/*/{_PATCH}"), key=lambda p: (p.parent.name != "web", p))
    ranks = [[home / _PATCH], profiles, [home / "settings.yaml"], [home / "settings.yaml.imported"]]
    return [[read_file(path) for path in rank if path.exists()] for rank in ranks]


def find(plugin: Plugin, ranks: Sequence[Sequence[File]], draft: Draft) -> Found | None:
    found = [[one for file in rank if (one := _in_file(plugin, file))] for rank in ranks]
    for number, rank in enumerate(found):
        if configured := [(one, one.config.data) for one in rank if one.config]:
            (first, settings), *others = configured
            for other, _ in (pair for pair in others if not same(pair[1], settings)):
                draft.lose(
                    other.at,
                    f"these settings of {plugin.package} differ from those that are imported",
                    f"for a policy with these, run `obagent import {other.at.file} -o FILE`",
                    Related("one policy holds in every profile, and it takes these", first.at),
                )
            disabled = any(one.disabled for earlier in found[:number] for one in earlier)
            return Found(
                first.config, first.at, first.home, first.in_row, first.disabled or disabled
            )
    return next((one for rank in found for one in rank), None)


def _in_file(plugin: Plugin, file: File) -> Found | None:
    if section := file.root.find(plugin.settings_key):
        return Found(section, section.key_at, file.home, in_row=False)
    # A later row replaces whole keys of an earlier one.
    keys: dict[str, Node] = {}
    id = plugin.row_id
    for row in file.root.items:
        inserted = row.fields["insert"].items if "insert" in row.fields else None
        for new in inserted or ():
            if (name := new.find("name")) and name.data == plugin.package and "id" in new.fields:
                keys, id = dict(new.fields), new.data["id"]
        patches = inserted is None and "id" in row.fields and row.data["id"] == id
        if patches and (row.data.get("name") or plugin.package) == plugin.package:
            keys |= row.fields
    if not keys:
        return None
    disabled = "disabled" in keys and bool(keys["disabled"].data)
    at = keys.get("config", keys["id"]).key_at
    return Found(keys.get("config"), at, file.home, disabled=disabled)
