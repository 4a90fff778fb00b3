"""Holds RoleHub's documents to their schemas. They come from strangers, so the work is bounded."""

from collections.abc import Iterator
from itertools import islice

import jsonschema_rs

from obagent.diagnostics import Refusal, refusal
from obagent.source.node import KeyPath, Node
from obagent.source.schema import conforms, load_schema, validate
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

_MOST_EXPLAINED = 1000  # Values. The validator that finds every mistake can take quadratic time.


def read_document(source: Source, schema: str) -> Node:
    """Read YAML as RoleHub does, with no merge keys."""
    node = parse_yaml(source, merge_keys=False)
    if conforms(node.data, schema):
        return node
    large = next(islice(_values(node), _MOST_EXPLAINED, None), None)
    if large and (mistake := first_mistake(node.data, schema)):
        raise refusal("invalid-value", mistake[1], node.nearest(*mistake[0]).at, "change the value")
    raise Refusal(*validate(node, schema))


def first_mistake(data: object, schema: str) -> tuple[KeyPath, str] | None:
    try:
        jsonschema_rs.validate(load_schema(schema), data, offline=True)
    except jsonschema_rs.ValidationError as error:
        said, path = error.message, tuple(error.instance_path)
        # The message quotes the value, which can be the whole document.
        short = said if len(said) <= 200 else f"{said[:60]}…{said[-140:]}"
        return path, f"at `/{'/'.join(map(str, path))}`, {short}"
    except ValueError as error:  # The validator has a nesting limit of its own.
        return (), str(error)
    return None


def _values(node: Node) -> Iterator[Node]:
    yield node
    for child in node.items or node.fields.values():
        yield from _values(child)
