"""One pattern: where it starts, which names it asks for, and whether it meets a path."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache

from obagent.judge.algebra.formulas import Leaf
from obagent.judge.paths import globs
from obagent.judge.paths.folding import folded, normal
from obagent.judge.paths.location import ANCHORS, Anchor, Location, Spelling, split_anchor

DEEP = "**"  # Any number of folders.


class Pattern(Leaf):
    """It takes any text, but means what the docs say only if `mistake` finds nothing in it."""

    def __init__(self, text: str, opening: bool) -> None:
        self.text, self.opening = text, opening
        anchor, rest = split_anchor(text)
        names = [name for name in rest.split("/") if name]
        if not anchor and "/" not in rest.rstrip("/") and (not opening or rest.startswith("*")):
            names.insert(0, DEEP)
        starts_deep, ends_deep = names[:1] == [DEEP], names[-1:] == [DEEP]
        # `x/`, `x/*` and `x/**` all stand for what is in x.
        self.folder = rest.endswith("/")
        if ends_deep or (names[-1:] == ["*"] and not self.folder):
            names, self.folder = names[:-1], True
        while names[-1:] == [DEEP]:
            names.pop()
        if ends_deep and rest.endswith("/"):  # The folders in it, and not its files.
            names.append("*")
        self.names = tuple(n for at, n in enumerate(names) if names[at : at + 2] != [DEEP, DEEP])
        # A closing `x/` also takes a file or a link named x, which could stand in for the folder.
        self.inside_only = self.folder and (opening or self.names[-1:] == ("*",))

        # None for a bare name that closes, which holds in the project and outside it.
        self.anchor: Anchor | None = anchor or (None if starts_deep and not opening else "./")
        whole_disk = anchor == "//" and not opening and (starts_deep or not names)
        self.anchors = ANCHORS if self.anchor is None or whole_disk else (self.anchor,)

    def __repr__(self) -> str:
        return f"{'opening' if self.opening else 'closing'}({self.text!r})"

    @cached_property
    def form(self) -> "Form":
        return self.as_typed if self.opening else Form(self, folded)

    @cached_property
    def as_typed(self) -> "Form":
        return Form(self, str)

    @cached_property
    def _normal_form(self) -> "Form":
        return self.form if self.text.isascii() else Form(self, normal)

    @cached_property
    def start(self) -> tuple[str, ...]:
        """The names before the first wildcard: all that it matches is there, or below."""
        plain: list[str] = []
        for glob in self.as_typed.globs:
            if glob is None or not globs.is_plain(glob):
                break
            plain += globs.plain_runs(glob)
        return tuple(plain)

    @property
    def word(self) -> str:
        return self.form.needle if self.text.isascii() and not self.opening else ""

    @property
    def is_named(self) -> bool:
        """Whether it names one path, `start`, with no wildcard."""
        return self.anchor is not None and len(self.start) == len(self.names)

    def matches(self, member: Location) -> bool:
        if self.opening:
            return self.meets(member.spellings[0])
        for spelling in member.spellings:  # noqa: SIM110 (`any` is slower)
            if self.meets(spelling):
                return True
        return False

    def meets(self, spelling: Spelling) -> bool:
        if spelling.anchor not in self.anchors or not (self.anchor or spelling.floats):
            return False
        if self.opening:
            return self.form.fits(spelling.text)
        if self.form.fits(spelling.folded):
            return True
        text = self._normal_text(spelling)
        return text is not None and self._normal_form.fits(text)

    def may_meet_below(self, folder: Spelling) -> bool:
        """Whether it could meet something in a folder that it does not meet as a whole."""
        if folder.anchor not in self.anchors or not (self.anchor or folder.floats):
            return False
        leads = self.form.leads_through(folder.text if self.opening else folder.folded)
        if not leads and (text := self._normal_text(folder)):
            leads = self._normal_form.leads_through(text)
        return leads and not self.meets(folder)

    def _normal_text(self, spelling: Spelling) -> str | None:
        """Only where it could match though the folded text does not."""
        same = self.opening or (self.text.isascii() and spelling.text.isascii())
        return None if same else spelling.normal


class Form:
    """A pattern, ready for text that is folded in the same way."""

    def __init__(self, pattern: Pattern, fold: Callable[[str], str]) -> None:
        self.globs = [None if name == DEEP else globs.parse(name, fold) for name in pattern.names]
        self.inside_only = pattern.inside_only
        runs = [run for glob in self.globs if glob for run in globs.plain_runs(glob)]
        # Most paths lack it, so most patterns are never compiled.
        self.needle = max(runs, key=len, default="")
        is_plain = all(glob and globs.is_plain(glob) for glob in self.globs)
        self._plain = "/".join([*runs, ""]) if is_plain else None

    def fits(self, text: str) -> bool:
        if self._plain is not None:
            return text.startswith(self._plain) and not (self.inside_only and text == self._plain)
        return self.needle in text and self._regex.match(text) is not None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """A folder stands for all in it, so after `**` the first fit is as good as any."""
        pieces = [""]
        for glob in self.globs:
            if glob is None:
                pieces.append("")
            else:
                pieces[-1] += globs.regex(glob)
        deeper = "".join(f"(?>(?:[^/]++/)*?{piece})" for piece in pieces[1:])
        return re.compile(pieces[0] + deeper + "." * self.inside_only, re.DOTALL)

    def leads_through(self, folder: str) -> bool:
        for step, name in zip(self._steps, folder.split("/"), strict=False):
            if step is None or not name:
                return True
            if not step.match(f"{name}/"):
                return False
        return False

    @cached_property
    def _steps(self) -> list[re.Pattern[str] | None]:
        return [None if glob is None else re.compile(globs.regex(glob)) for glob in self.globs]


@lru_cache(maxsize=1 << 16)
def parsed(text: str, opening: bool) -> Pattern:
    return Pattern(text, opening)


def pattern_for(path: str, anchor: Anchor = "./") -> str:
    """The pattern for just this path from the anchor, whatever characters it has."""
    return anchor + re.sub(r"[*?]|([\[\]\\{}$%,|]|(?<![^/]) | (?![^/]))", _escaped, path)


def _escaped(special: re.Match[str]) -> str:
    return f"\\{special[0]}" if special[1] else f"[{special[0]}]"
