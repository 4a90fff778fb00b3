"""A settings file of the wrong shape is an error: half of its rules would be worse than none."""

import re

from obagent.diagnostics import Refusal, refusal
from obagent.source.node import Node


def wrong(node: Node, wanted: str) -> Refusal:
    name = f"`{node.key.data}`" if node.key else "this"
    help = "correct it, and import again; nothing was written"
    return refusal("invalid-value", f"{name} must be {wanted}", node.at, help)


def members(node: Node) -> dict[str, Node]:
    if not isinstance(node.data, dict):
        raise wrong(node, "an object, in `{` and `}`")
    return node.fields


def section(node: Node, key: str) -> dict[str, Node]:
    return members(node.fields[key]) if key in members(node) else {}


def texts(node: Node) -> list[Node]:
    if not isinstance(node.data, list):
        raise wrong(node, "a list, in `[` and `]`")
    for item in node.items:
        if not isinstance(item.data, str):
            raise wrong(item, "text in double quotes")
    return node.items


def check_characters(node: Node) -> None:
    """JSON can spell half of a character, which no file can hold."""
    if isinstance(node.data, str) and re.search(r"[\ud800-\udfff]", node.data):
        raise wrong(node, "text, with no half of a character such as `\\ud800`")
    for child in (*node.items, *node.fields.values(), *filter(None, [node.key])):
        check_characters(child)
