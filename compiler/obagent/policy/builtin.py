"""Reads the data that ships in policies/."""

from functools import cache
from importlib import import_module
from pathlib import Path

from obagent.source.node import Node
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

FOLDER = Path(import_module("obagent.policies").__path__[0])
PREFIX = "obagent:"  # Marks what ships with obagent, in `extends` and in diagnostics.


@cache
def built_in(name: str) -> Node:
    text = (FOLDER / f"{name}.yml").read_text("utf-8")
    return parse_yaml(Source(PREFIX + name, text, built_in=True))


def shipped(kind: str) -> dict[str, Path]:
    """Return the `baselines` or the `hosts`, by name."""
    return {path.stem: path for path in sorted((FOLDER / kind).glob("*.yml"))}


def current_revision() -> int:
    return int(built_in("defaults").data["defaultsRevision"])
