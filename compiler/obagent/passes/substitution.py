"""Fills in a template that only names variables, as most do. Importing Jinja would cost more.

It gives up at anything else, and a test holds it to the full renderer.
"""

import re
from collections.abc import Collection

from obagent.source.node import Node

_TAG = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}")
_NOT_PLAIN = re.compile(r"\{[{%#]|\{\Z|\r")
_WORDS_OF_JINJA = {"true", "false", "none", "True", "False", "None", "not"}
_MOST_TAGS, _MOST_CHARACTERS = 100, 20_000  # Far within a template's limits.


def substituted(text: str, variables: Node | None, live: Collection[str]) -> list[str] | None:
    """Return literal text and the names of live variables, alternating."""
    if len(text) > _MOST_CHARACTERS or len(split := _TAG.split(text)) > 2 * _MOST_TAGS:
        return None
    if any(map(_NOT_PLAIN.search, split[::2])) or not _WORDS_OF_JINJA.isdisjoint(split[1::2]):
        return None
    parts = split[:1]
    for name, after in zip(split[1::2], split[2::2], strict=True):
        value = variables and variables.fields.get(name)
        if value and isinstance(value.data, str) and len(value.data) <= _MOST_CHARACTERS:
            parts[-1] += value.data + after
        elif not value and name in live:
            parts += [name, after]
        else:
            return None
    return parts
