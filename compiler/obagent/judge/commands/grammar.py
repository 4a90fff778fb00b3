"""Reads bash's grammar: lists, pipes, compound commands and here-documents.

The tests hold it to real bash. tree-sitter-bash would not do: with no error, it joins some lines
into one command, ends here-documents early and overlooks substitutions.
"""

import re
from typing import Self

from obagent.judge.commands.scanner import Malformed, Parts, Scanner
from obagent.judge.commands.tree import Budget, Command, Redirect, Script, Word

_END = r"(?=(?:\\\n)*(?:[ \t\n|&;()<>]|\Z))"
_BLANK = re.compile(r"(?:[ \t]|\\\n)*+(#[^\n]*)?")
_JOINT = re.compile(r"&&|\|[|&]?|;(?![;&])|&")
_CLOSER = re.compile(rf"\)|;;&?|;&|(?:then|elif|else|fi|do|done|esac|\}}){_END}|\Z")
_OPENER = re.compile(rf"\(|(?:if|while|until|for|select|case|function|coproc|\{{|\[\[){_END}")
_PREFIX = re.compile(rf"(?:!|time(?:[ \t]+-p)?(?:[ \t]+--)?){_END}(?![ \t]+-)")
_REDIRECT = re.compile(r"(\d+(?!&)|\{\w+\}(?!&)|)(<<[<-]?|<[&>]|>[>&|]|&>>?|[<>](?!\())", re.A)
_PARENTHESES = re.compile(r"\([ \t]*\)")
_COPROCESS = re.compile(r"\w+[ \t]+(?=\(|(?:\{|if|while|until|for|case)[ \t\n])")
_IN = re.compile(f"in{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_TEST_OPERATOR = re.compile(r"[&|()<>]")
# Bash allows a backslash and a line break inside an operator or a keyword. Nobody needs that.
_BROKEN_OPERATOR = re.compile(r"[<>&|;(](?:\\\n)++[<>&|;(-]")
_BROKEN_KEYWORD = re.compile(
    rf"(?:\d+|\{{\w+\}})[<>]|.*[=@+!?*]\(|(?:time|!){_END}|(?=[a-z{{}}\[])(?:{_OPENER.pattern}|{_CLOSER.pattern})"
)
_LINE = re.compile(r"([^\n]*)\n?")
_JOINED_LINE = re.compile(r"((?:[^\n\\]|\\.?)*+)\n?", re.S)
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*?\])?\+?=", re.A | re.S)


class Parser(Scanner):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self.outermost = self
        self.malformed = False
        self.incomplete = False  # A terminal would wait for more.
        self.comments: list[tuple[int, int]] = []
        self._documents: list[Redirect] = []  # Here-documents that start at the next line.
        self._substitutions = 0

    def inside(self, text: str) -> Self:
        parser = type(self)(text, self.budget)
        parser.outermost = self.outermost
        return parser

    def whole(self) -> Script:
        """After a mistake it reads on, since another shell might too."""
        script: Script = []
        while self.at < len(self.text):
            try:
                self._list(script, "")
            except Malformed:
                self.incomplete |= self.at == len(self.text) and not self.outermost.malformed
                self.outermost.malformed = True
                self.at += 1
        self.incomplete |= bool(self._documents)
        return script

    def substitution(self) -> Script:
        outer, self._documents = self._documents, []
        self._substitutions += 1
        script: Script = []
        try:
            with self.budget:
                self._list(script, ")")
        finally:
            self._substitutions -= 1
            # Versions of bash differ on where such a here-document's text is.
            self.outermost.malformed |= bool(self._documents) and self.at < len(self.text)
            self._documents = outer
        return script

    def _blank(self) -> None:
        found = _BLANK.match(self.text, self.at)
        assert found
        self.at = found.end()
        if found[0].startswith("\\") and _BROKEN_OPERATOR.match(self.text, found.start() - 1):
            self.outermost.malformed = True
        if found[1]:
            self.comments.append(found.span(1))

    def _lines(self) -> None:
        self._blank()
        while self.take("\n"):
            documents, self._documents = self._documents, []
            for redirect in documents:
                self._document(redirect)
            self._blank()

    def _list(self, script: Script, *closers: str) -> str:
        """Add commands to `script`, up to one of `closers`. Return which."""
        then = ";"
        while True:
            self._lines()
            if closer := _CLOSER.match(self.text, self.at):
                if closer[0] not in closers or then not in ";&":
                    raise Malformed
                self.at = closer.end()
                return closer[0]
            command = self._command(script)
            if joint := self.read(_JOINT):
                command.then = "|" if joint[0] == "|&" else joint[0]
            elif not self.text.startswith("\n", self.at) and not _CLOSER.match(self.text, self.at):
                raise Malformed
            then = command.then

    def _command(self, script: Script) -> Command:
        self.budget.spend(1)
        start = self.at
        while self.read(_PREFIX):
            self._blank()
        script.append(command := Command("simple"))
        if opener := self.read(_OPENER):
            with self.budget:
                self._compound(command, opener[0])
            self._blank()
            while self._redirect(command):
                self._blank()
        else:
            self._simple(command)
        if self.at == start:
            raise Malformed
        return command

    def _simple(self, command: Command) -> None:
        while True:
            if not self._redirect(command):
                if not (word := self.word()):
                    break
                if "\\\n" in word.typed:
                    joined = word.shape + self.text[self.at : self.at + 1]
                    self.outermost.malformed |= bool(_BROKEN_KEYWORD.match(joined))
                assigns = "=" in word.shape and ASSIGNMENT.match(word.shape)
                if assigns and word.typed.endswith("=") and self.take("("):
                    word = self._array(word)
                (command.assignments if assigns and not command.words else command.words).append(
                    word
                )
            self._blank()
        if len(command.words) == 1 and self.read(_PARENTHESES):
            with self.budget:
                self._function(command)

    def _array(self, name: Word) -> Word:
        parts = Parts()
        parts.add(name.text, False)
        parts.hole(True)
        parts.scripts += name.scripts
        parts.computes = True
        self._lines()
        while not self.take(")"):
            parts.scripts += self._needed_word().scripts
            self._lines()
        return parts.word(self.text[name.start : self.at], name.start)

    def _needed_word(self) -> Word:
        self._blank()
        if not (word := self.word()):
            raise Malformed
        self._blank()
        return word

    def _function(self, command: Command) -> None:
        command.kind = "function"
        self._lines()
        self._command(command.body)

    def _compound(self, command: Command, opener: str) -> None:
        command.kind, body = "group", command.body
        if opener == "(":
            self.at -= 1
            if not self._sum(command):
                command.kind = "subshell"
                self.at += 1
                self._list(body, ")")
        elif opener == "{":
            self._list(body, "}")
        elif opener == "if":
            closer = "elif"
            while closer == "elif":
                self._list(body, "then")
                closer = self._list(body, "elif", "else", "fi")
            if closer == "else":
                self._list(body, "fi")
        elif opener in ("while", "until"):
            self._list(body, "do")
            self._list(body, "done")
        elif opener in ("for", "select"):
            self._for(command)
        elif opener == "case":
            self._case(command)
        elif opener == "function":
            command.words.append(self._needed_word())
            self.read(_PARENTHESES)
            self._function(command)
        elif opener == "coproc":
            command.kind = "function"
            self._blank()
            self.read(_COPROCESS)
            self._command(body)
        else:
            command.kind = "test"
            self._lines()
            while not self.read(_TEST_END):
                if not self.read(_TEST_OPERATOR):
                    command.words.append(self._needed_word())
                self._lines()

    def _sum(self, command: Command) -> bool:
        start, parts = self.at, Parts()
        if found := self.arithmetic(parts):
            command.kind = "test"
            command.words.append(parts.word(self.text[start : self.at], start))
        return found

    def _for(self, command: Command) -> None:
        self._blank()
        if not self._sum(command):
            command.kind = "loop"
            command.words.append(self._needed_word())
            self._lines()
            if self.read(_IN):
                self._blank()
                while word := self.word():
                    command.words.append(word)
                    self._blank()
        self._blank()
        self.take(";")
        self._lines()
        if not (self.take("do") or self.take("{")):
            raise Malformed
        self._list(command.body, "done", "}")

    def _case(self, command: Command) -> None:
        command.words.append(self._needed_word())
        self._lines()
        if not self.read(_IN):
            raise Malformed
        while True:
            self._lines()
            if (closer := _CLOSER.match(self.text, self.at)) and closer[0] == "esac":
                self.at = closer.end()
                return
            self.take("(")
            command.words.append(self._needed_word())
            while self.take("|"):
                command.words.append(self._needed_word())
            if not self.take(")"):
                raise Malformed
            if self._list(command.body, ";;", ";&", ";;&", "esac") == "esac":
                return

    def _redirect(self, command: Command) -> bool:
        if not (found := self.read(_REDIRECT)):
            return False
        command.redirects.append(redirect := Redirect(found[1], found[2], self._needed_word()))
        if found[2] in ("<<", "<<-"):
            self._documents.append(redirect)
        return True

    def _document(self, redirect: Redirect) -> None:
        typed = redirect.target.typed.replace("\\\n", "")
        literal = any(quote in typed for quote in "'\"\\")
        end = redirect.target.text if redirect.target.known else re.sub("['\"]", "", typed)
        start, lines = self.at, []
        while (found := self.read(_LINE if literal else _JOINED_LINE)) and found[0]:
            line = found[1] if literal else found[1].replace("\\\n", "")
            line = line.lstrip("\t") if redirect.operator == "<<-" else line
            if line == end:
                break
            if self._substitutions and line.startswith(end) and ")" in line[len(end) :]:
                self.at = found.start() + found[0].find(end) + len(end)  # As in `EOF)`.
                break
            lines.append(line + "\n")
        else:
            self.incomplete = True
        parts = Parts()
        try:
            if literal:
                parts.add("".join(lines), True)
            else:
                self.inside("".join(lines)).quotation(parts, "")
        except Malformed:
            self.outermost.malformed = True
        stop = found.start() if found else self.at
        redirect.target = parts.word(self.text[start:stop].removesuffix("\n"), start)
