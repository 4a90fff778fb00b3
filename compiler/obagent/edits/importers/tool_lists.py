"""The grammar of a list of tools: names, each with its argument in brackets if it has one."""

import re

from msgspec import Struct

from obagent.edits.importers.tool_names import withheld

_GAP = re.compile(r"(?:[\s,，、;]|(?<!\S)#[^\n]*|(?<![^\s])-(?=\s)|[\[\]`\"'“”‘’])*+")
_NAME = re.compile(r"[A-Za-z0-9*][\w.:/*@|-]*+")
_BRACKET = re.compile(r"\\.|[()]")
_OPENING = re.compile(r"[^\S\n]*\(")
_PROSE = frozenset("all any but except excluding everything no none not only without".split())


class Item(Struct, frozen=True):
    name: str
    argument: str | None = None
    apart: bool = False  # With a blank before its bracket, the argument may be a remark.

    def __str__(self) -> str:
        return self.name if self.argument is None else f"{self.name}({self.argument})"


def parse_list(text: str) -> list[Item] | None:
    """Return None unless all of it is understood: `all but Bash` must not read as `Bash`."""
    groups: list[list[Item]] = [[]]  # Items that only blanks part.
    at = 0
    while True:
        gap = _GAP.match(text, at)
        assert gap
        if gap.end() == len(text):
            break
        if re.search("[\n,，、;]", gap[0]):
            groups.append([])
        elif at and not re.search(r"\s", gap[0]):
            return None
        if not (found := _item(text, gap.end())):
            return None
        item, at = found
        groups[-1].append(item)
    crowded = (item.name for group in groups if len(group) > 1 for item in group)
    items = [item for group in groups for item in group]
    if any(item.name.lower().rstrip(":") in _PROSE for item in items):
        return None
    return None if any(name == "*" or withheld(name) is None for name in crowded) else items


def parse_rule(text: str) -> Item | None:
    """One rule of a settings file. Its argument is all between the outer brackets."""
    found = re.fullmatch(rf"(?s)({_NAME.pattern})(?:\((.*)\))?", text.strip())
    return found and _made(found[1], found[2])


def _item(text: str, at: int) -> tuple[Item, int] | None:
    if not (name := _NAME.match(text, at)):
        return None
    if not (opening := _OPENING.match(text, name.end())):
        return Item(name[0]), name.end()
    depth = 1
    for bracket in _BRACKET.finditer(text, opening.end()):
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if not depth:
            argument = text[opening.end() : bracket.start()]
            return _made(name[0], argument, opening[0] != "("), bracket.end()
    return None


def _made(name: str, argument: str | None, apart: bool = False) -> Item:
    return Item(name) if argument in (None, "*") else Item(name, argument, apart)
