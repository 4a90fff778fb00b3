"""Where a path is, as patterns see it.

The analysis takes the project, the home folder and the rest of the disk for separate places, and a
path belongs to the innermost that holds it. Only that spelling can open it. Really one lies within
another, so the path has other spellings too, and each of them can close it.
"""

import os
from collections.abc import Sequence
from typing import Literal, Self

from msgspec import Struct

from obagent.judge.paths.folding import folded, normal

Anchor = Literal["./", "~/", "//"]
ANCHORS: tuple[Anchor, ...] = ("./", "~/", "//")  # The innermost first.


class Spelling(Struct, frozen=True):
    """A path from one anchor. Each name ends in `/`, and a folder has one more: `a/b//`."""

    anchor: Anchor
    text: str
    folded: str
    normal: str | None  # None in the analysis, which does not count on it.
    floats: bool = True  # Bare names apply: this passes through no folder above the path's root.
    root: "Spelling | None" = None  # The path's own root, if that is further in than this anchor.


class Location(Struct, frozen=True):
    spellings: tuple[Spelling, ...]  # Its own comes first.
    above_root: bool = False  # The project or the home folder is somewhere below it.

    @classmethod
    def of(cls, spelled: str) -> Self:
        """Read `docs/x`, `~/x` or `//etc/x` as the analysis does. A folder ends in `/`."""
        anchor, rest = split_anchor(spelled)
        text = _text(_names(rest), spelled.endswith("/"))
        return cls((Spelling(anchor or "./", text, folded(text), None),))

    @property
    def anchor(self) -> Anchor:
        return self.spellings[0].anchor

    @property
    def gist(self) -> str | None:
        """All its spellings, without case. Past ASCII, there is more than one way to fold."""
        if not "".join([each.text for each in self.spellings]).isascii():
            return None
        return "".join([each.folded for each in self.spellings])

    def __str__(self) -> str:
        path = self.spellings[0].text[:-1]
        plain = self.anchor == "./" and path and not path.startswith("~")
        return path if plain else self.anchor + path


class Roots:
    """The project's folder and the home folder, as absolute paths."""

    def __init__(self, project: str | os.PathLike[str], home: str | os.PathLike[str]) -> None:
        self.project, self.home = os.fspath(project), os.fspath(home)
        self.folders: dict[Anchor, str] = {"./": self.project, "~/": self.home, "//": "/"}
        roots = [(anchor, _absolute_names(folder)) for anchor, folder in self.folders.items()]
        roots.sort(key=lambda root: -len(root[1]))
        self._innermost_first = [(a, names, normal(_text(names))) for a, names in roots]

    def locate(self, path: str | os.PathLike[str], folder: bool = False) -> Location:
        """Place an absolute path, following no link. Only a known `folder` is opened by `x/`."""
        names = _absolute_names(os.fspath(path))
        whole = normal(_text(names))
        roots = self._innermost_first
        own, depth = next((a, len(root)) for a, root, _ in roots if names[: len(root)] == root)
        spellings = [_spelling(own, names[depth:], folder)]
        for anchor, root, start in roots:
            if anchor != own and whole.startswith(start):
                between = names[len(root) : depth]
                inner = _spelling(anchor, between, True) if between else None
                floats = anchor == "./"
                spellings.append(_spelling(anchor, names[len(root) :], folder, floats, inner))
        above = any(start != whole and start.startswith(whole) for _, _, start in roots)
        return Location(tuple(spellings), above)


def split_anchor(text: str) -> tuple[Anchor | None, str]:
    for anchor in ANCHORS:
        if text.startswith(anchor) or (text == anchor[0] and text != "/"):
            return anchor, text[2:]
    return None, text


def _spelling(
    anchor: Anchor,
    names: Sequence[str],
    folder: bool,
    floats: bool = True,
    root: Spelling | None = None,
) -> Spelling:
    text = _text(names, folder or not names)
    return Spelling(anchor, text, folded(text), normal(text), floats, root)


def _text(names: Sequence[str], folder: bool = False) -> str:
    return "/".join([*names, ""]) + "/" * folder


def _absolute_names(path: str) -> list[str]:
    if not os.path.isabs(path):
        raise ValueError(f"not an absolute path: {path!r}")
    return _names(os.path.normpath(path).replace(os.sep, "/"))


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]
