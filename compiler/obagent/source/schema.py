"""Checks a YAML or JSON value against one of the JSON Schemas that ship with obagent."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import jsonschema_rs
import msgspec

from obagent.diagnostics import Diagnostic
from obagent.source.node import KeyPath, Node


def schema_text(name: str) -> str:
    folder = import_module("obagent.schemas").__path__[0]
    return Path(folder, f"{name}.schema.json").read_text("utf-8")


@cache
def load_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = msgspec.json.decode(schema_text(name))
    return schema


@cache
def _acceptor(name: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(load_schema(name), offline=True)


def conforms(data: object, name: str) -> bool:
    return _acceptor(name).is_valid(data)


def schema_errors(node: Node, name: str) -> list[tuple[KeyPath, Diagnostic]]:
    """Return every way in which `node` breaks schemas/`name`.schema.json, each with its path."""
    if conforms(node.data, name):
        return []
    # The validator that explains is slow to import, and only a wrong file needs it.
    from obagent.source.schema_errors import explain_errors

    return [*explain_errors(node, load_schema(name))]


def validate(node: Node, name: str) -> list[Diagnostic]:
    return [found for _, found in schema_errors(node, name)]
