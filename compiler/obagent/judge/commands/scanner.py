"""Reads one word as bash does: its quotes, expansions and substitutions."""

import re
from abc import ABC, abstractmethod
from typing import Self

from obagent.judge.commands.tree import HOLE, QUOTED, Budget, Script, Word

_PLAIN = re.compile(r"""[^ \t\n|&;()<>'"\\$`\0]+""")
_TEXT = re.compile(r"""[^"\\$`\0]+""")
_INNER = re.compile(r"""[^(){}\[\]<>'"\\$`\0]+""")
_VARIABLE = re.compile(r"[A-Za-z_](?:(?:\\\n)*\w)*|[\d@*#?$!-]", re.A)
_HARMLESS = re.compile(r"#?(?:\w+|[@*#?$!-])(?:\[[@*\d]\])?(?:\Z|:?[-+?]|[#%/^,])", re.A)
_BACKTICKS = re.compile(r"((?:[^`\\]|\\.)*+)`", re.S)
_ANSI = re.compile(r"((?:[^'\\]|\\.)*+)'", re.S)
_ESCAPE = re.compile(
    r"(?s)\\([0-7]{1,3}|x\{[\da-fA-F]*\}?|x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|c?.)"
)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Malformed(Exception):
    """The text is no bash at this point."""


class Parts:
    """A word while it is read."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.shape: list[str] = []
        self.variables: list[str] = []
        self.scripts: list[Script] = []
        self.computes = False

    def add(self, text: str, quoted: bool) -> None:
        self.text.append(text)
        self.shape.append(QUOTED * len(text) if quoted else text)
        self.variables += [""] * text.count(HOLE)

    def hole(self, quoted: bool, variable: str = "") -> None:
        self.add(HOLE, quoted)
        self.variables[-1] = variable

    def word(self, typed: str, start: int) -> Word:
        text, shape = "".join(self.text), "".join(self.shape)
        return Word(text, shape, typed, start, (*self.variables,), (*self.scripts,), self.computes)


class Scanner(ABC):
    def __init__(self, text: str, budget: Budget) -> None:
        budget.spend(0, len(text))
        self.text = text
        self.at = 0
        self.budget = budget

    @abstractmethod
    def substitution(self) -> Script:
        """Read commands up to a closing parenthesis, and past it."""

    @abstractmethod
    def whole(self) -> Script:
        """Read all the text as commands."""

    @abstractmethod
    def inside(self, text: str) -> Self:
        """Return a reader for text that the shell reads a second time."""

    def take(self, text: str) -> bool:
        if found := self.text.startswith(text, self.at):
            self.at += len(text)
        return found

    def read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def unclosed(self) -> Malformed:
        self.at = len(self.text)
        return Malformed()

    def word(self) -> Word | None:
        text, start = self.text, self.at
        self.budget.spend(1)
        if (plain := _PLAIN.match(text, start)) and text[plain.end() : plain.end() + 1] in " \n;":
            self.at = plain.end()
            return Word(plain[0], plain[0], plain[0], start)
        parts = Parts()
        while True:
            if plain := self.read(_PLAIN):
                parts.add(plain[0], False)
                if plain[0][-1] in "@+!?*" and self.take("("):
                    self.enclosed(parts, "(", ")")  # An extended glob, such as `@(a|b)`.
                    parts.add("(*)", False)
            elif not self._process(parts) and not self._special(parts):
                return parts.word(text[start : self.at], start) if self.at > start else None

    def _process(self, parts: Parts) -> bool:
        if found := self.take("<(") or self.take(">("):
            parts.scripts.append(self.substitution())
            parts.add("/dev/fd/63", True)
        return found

    def _special(self, parts: Parts) -> bool:
        """Read one escape, quotation or expansion, if one is next."""
        self.budget.spend(1)
        if self.take("\\"):
            if not self.take("\n"):
                parts.add(self.text[self.at : self.at + 1] or "\\", True)
                self.at = min(self.at + 1, len(self.text))
        elif self.take("'"):
            if (end := self.text.find("'", self.at)) < 0:
                raise self.unclosed()
            parts.add(self.text[self.at : end], True)
            self.at = end + 1
        elif self.take("$'"):
            if not (found := self.read(_ANSI)):
                raise self.unclosed()
            parts.add(_ESCAPE.sub(_unescaped, found[1]).partition("\0")[0], True)
        elif self.take('"') or self.take('$"'):
            self.quotation(parts, '"')
        else:
            return self._expansion(parts, False)
        return True

    def quotation(self, parts: Parts, closer: str) -> None:
        """Read to the end of double quotes or, with no `closer`, of a here-document."""
        while not (self.take(closer) if closer else self.at == len(self.text)):
            if found := self.read(_TEXT):
                parts.add(found[0], True)
            elif self.take("\\"):
                if not self.take("\n"):
                    parts.add(next((c for c in "$`\\" + closer if self.take(c)), "\\"), True)
            elif self.take('"'):
                parts.add('"', True)
            elif not self._expansion(parts, True, closer):
                raise self.unclosed()

    def _expansion(self, parts: Parts, quoted: bool, closer: str = "") -> bool:
        if self.take(HOLE):
            parts.hole(quoted)
        elif self.take("`"):
            if not (found := self.read(_BACKTICKS)):
                raise self.unclosed()
            text = re.sub(rf"\\([$`\\{closer}])|\\\n", r"\1", found[1])
            with self.budget:
                parts.scripts.append(self.inside(text).whole())
            parts.hole(quoted, "PWD" if text == "pwd" else "")
        elif self.take("$"):
            if self.text.startswith("\\\n", self.at):
                raise Malformed
            self._dollar(parts, quoted)
        else:
            return False
        return True

    def _dollar(self, parts: Parts, quoted: bool) -> None:
        start = self.at
        self.budget.spend(1)
        if self.arithmetic(parts):
            parts.hole(True)
        elif self.take("("):
            parts.scripts.append(self.substitution())
            parts.hole(quoted, "PWD" if self.text.startswith("(pwd)", start) else "")
        elif self.take("["):
            self.enclosed(parts, "[", "]", True)
            parts.computes = True
            parts.hole(True)
        elif self.take("{"):
            self.enclosed(parts, "", "}", quoted)
            inner = self.text[start + 1 : self.at - 1]
            parts.computes |= not _HARMLESS.match(inner)
            parts.hole(quoted and "@" not in inner, inner if inner.isidentifier() else "")
        elif found := self.read(_VARIABLE):
            parts.hole(quoted and found[0] != "@", found[0].replace("\\\n", ""))
        else:
            parts.add("$", True)

    def arithmetic(self, parts: Parts) -> bool:
        """Read `((…))`, unless that turns out to be one subshell in another."""
        start, count = self.at, len(parts.scripts)
        if self.take("(("):
            self.enclosed(parts, "(", ")", True)
            if self.take(")"):
                if self.text.count("(", start, self.at) != self.text.count(")", start, self.at):
                    raise Malformed  # Bash counts them, and might take this for commands.
                parts.computes = True
                return True
            self.budget.spend(0, self.at - start)
            self.at, parts.scripts[count:] = start, []
        return False

    def enclosed(self, parts: Parts, opener: str, closer: str, quoted: bool = False) -> None:
        """Read past `closer`, and keep only what the text in between runs."""
        inner, depth = Parts(), 1
        with self.budget:
            while depth:
                start = self.at
                if start == len(self.text):
                    raise self.unclosed()
                if self.read(_INNER) or (not quoted and self._process(inner)):
                    continue
                if not self._special(inner):
                    depth += (self.text[start] == opener) - (self.text[start] == closer)
                    self.at += 1
                elif quoted and self.text[start] == "'":  # Here they hide no substitution.
                    self.inside(self.text[start : self.at]).quotation(inner, "")
        parts.scripts += inner.scripts
        parts.computes |= inner.computes


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] in "01234567":
        return chr(int(code, 8) & 0xFF)
    if len(code) == 1:
        return _ESCAPED.get(code, found[0])
    number = ord(code[1]) & 0x1F if code[0] == "c" else int(code[1:].strip("{}") or "0", 16)
    return chr(number & 0xFF if code[0] == "x" else min(number, 0x10FFFF))
