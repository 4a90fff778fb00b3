"""Follows a line as the shell would, into each line and command inside it."""

import re

from obagent.judge.commands import powershell
from obagent.judge.commands.grammar import ASSIGNMENT, Parser
from obagent.judge.commands.line import Call, Dialect, Line, Operand, shortened
from obagent.judge.commands.operands import VALUED, Use, is_filter, uses
from obagent.judge.commands.options import Arguments
from obagent.judge.commands.programs import base_name
from obagent.judge.commands.shell import HOME, Shell, Variables
from obagent.judge.commands.starters import STARTERS, started, with_holes
from obagent.judge.commands.tree import (
    HOLE,
    MOST_CHARACTERS,
    Budget,
    Command,
    Excess,
    Redirect,
    Script,
    Word,
)
from obagent.judge.commands.wrappers import Started

_DEVICE = re.compile(r"/dev/(?:null|zero|tty|u?random|std(?:in|out|err)|fd/\d+)")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/([^/]+)")
_KEYS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|(?m:^\^)")
_HISTORY = re.compile(
    r"""\\.|'[^']*'|"(?:[^"\\!]|\\.|!(?=[\s="]))*+"|\$\{?!|\[!|("|![^\s=(])""", re.S
)
_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_PLAINLY = "type the commands themselves"


def parse(text: str, dialect: Dialect = "bash") -> Line:
    try:
        if len(text) > MOST_CHARACTERS:
            raise Excess(f"it has more than {MOST_CHARACTERS:,} characters")
        return _Walk().whole(text, dialect)
    except Excess as excess:
        why = f"{excess}; split it, or write long text to a file first"
        return Line(doubt=why, indirect=f"can't be judged: {why}", excess=why)


class _Walk:
    def __init__(self) -> None:
        self.line = Line()
        self.budget = Budget()
        self.variables = Variables(self.budget)
        self.files: dict[str, dict[Operand, None]] = {"read": {}, "write": {}}
        self.urls: dict[str, None] = {}

    def whole(self, text: str, dialect: Dialect) -> Line:
        line, shell = self.line, Shell()
        if dialect == "terminal":
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            if _KEYS.search(text) or ("!" in text and any(_HISTORY.findall(text))):
                why = "a terminal acts on its tabs, control keys or `!`; leave them out"
                self.unreadable(why, shell)
        if HOLE in text:
            self.unreadable("it has a NUL character; leave that out", shell)
            text = text.replace(HOLE, "")
        if dialect == "pwsh":
            script, plain = powershell.read(text, self.budget)
            if not plain:
                why = "only plain words are understood in PowerShell; use nothing else"
                self.unreadable(why, shell)
            self.script(script, shell)
        else:
            parser, last = self.text(text, shell), text.removesuffix("\n")
            continued = (len(last) - len(last.rstrip("\\"))) % 2 == 1
            in_comment = any(end == len(last) for _, end in parser.comments[-1:])
            line.incomplete = parser.incomplete or (continued and not in_comment)
        line.reads, line.writes = (*self.files["read"],), (*self.files["write"],)
        line.urls = (*self.urls,)
        return line

    def doubt(self, why: str) -> None:
        self.line.doubt = self.line.doubt or why

    def indirect(self, what: str, shell: Shell) -> None:
        if shell.typed:
            self.line.indirect = self.line.indirect or what

    def unreadable(self, why: str, shell: Shell) -> None:
        self.doubt(why)
        self.indirect(f"can't be judged: {why}", shell)

    def text(self, text: str, shell: Shell) -> Parser:
        parser = Parser(text, self.budget)
        script = parser.whole()
        if parser.malformed:
            self.unreadable("it is not valid bash; check its quotes and brackets", shell)
        self.script(script, shell)
        return parser

    def script(self, script: Script, shell: Shell) -> None:
        before = ";"
        stayed: list[Operand] = []  # Where it would be if a `cd` failed, or did not run.
        for command in script:
            folders, piped = shell.folders, before == "|"
            apart = piped or command.then in ("|", "&")
            self.command(command, shell.child(piped) if apart else shell, piped)
            stayed += folders if shell.folders is not folders else ()
            if stayed and (before == "||" or command.then not in ("&&", "|")):
                shell.may_be_in(stayed)
                stayed = []
            before = command.then

    def command(self, command: Command, shell: Shell, piped: bool) -> None:
        targets = [redirect.target for redirect in command.redirects]
        for word in (*command.assignments, *command.words, *targets):
            for script in word.scripts:
                self.script(script, shell.child(">(" in word.typed))
            if word.computes:
                self.indirect(f"computes `{shortened(word.typed)}`", shell)
        inherited = shell.input
        opened = [redirect for redirect in command.redirects if self.redirect(redirect, shell)]
        if command.kind == "simple":
            self.simple(command, shell, piped, bool(opened))
        else:
            if command.kind == "loop" and command.words:
                name, *items = command.words
                self.variables.set(name.text, items)
                if not name.text.islower() or name.text.endswith(("path", "proxy")):
                    self.indirect(f"sets `{shortened(name.text)}`", shell)
            elif command.kind in ("test", "function"):
                what = "defines a function" if command.kind == "function" else "uses `[[` or `((`"
                self.indirect(what, shell)
            self.script(command.body, shell.child() if command.kind == "subshell" else shell)
        if not (command.words and command.words[0].text == "exec"):
            shell.input = inherited

    def redirect(self, redirect: Redirect, shell: Shell) -> bool:
        """Return whether it opens a file."""
        operator, target = redirect.operator, redirect.target
        if redirect.descriptor.startswith("{"):
            self.indirect(f"sets `{shortened(redirect.descriptor[1:-1])}`", shell)
        if operator[0] == "<" and redirect.descriptor in ("", "0"):
            shell.input = target if operator.startswith("<<") else True
        if operator.startswith("<<") or _DEVICE.fullmatch(target.text):
            return False
        if operator.endswith("&") and re.fullmatch(r"\d*-?", target.text):
            return False
        for guessed, words in enumerate(self.variables.readings([target])):
            for word in words:
                if socket := _SOCKET.fullmatch(word.text):
                    self.use("fetch", Word.literal(f"{socket[1]}:{socket[2]}"), shell, True)
                    continue
                if "<" in operator:
                    self.use("read", word, shell, not guessed)
                if ">" in operator:
                    self.use("write", word, shell, not guessed)
        return True

    def simple(self, command: Command, shell: Shell, piped: bool, opens: bool) -> None:
        words, *guesses = self.variables.readings(command.words)
        name = words[0].text if words else ""
        plain = bool(words) and not opens and not command.assignments
        call = Call(
            words, command.assignments, plain and (name == "cd" or (piped and is_filter(words)))
        )
        if shell.typed and (words or command.assignments):
            self.line.typed.append(call)
        elif opens and not words:
            self.indirect("redirects with no command", shell)
        for guess in guesses:
            self.call(Call(guess, command.assignments), shell.child(), False)
        self.call(call, shell, True, [guess[-1] for guess in guesses if guess[1:]])
        self.call(Call(command.alias), shell, True)
        for word in command.assignments + (command.words[1:] if name in _DECLARERS else []):
            self.variables.assign(word)

    def call(
        self, call: Call, shell: Shell, known: bool, folders: list[Word] | None = None
    ) -> None:
        if not call.words:
            return
        first, *arguments = call.words
        self.budget.spend(len(call.words))
        program = base_name(first.outline)
        if HOLE in program or first.splits or program.startswith("~"):
            name = shortened(first.typed)
            self.doubt(f"the program `{name}` is not known until it runs; spell it out")
            return
        self.line.calls.setdefault(program, []).append(call)
        if program in VALUED:
            for use, word in uses(program, arguments):
                if word.text != "-":
                    self.use(use, word, shell, known)
        if program in ("cd", "pushd", "popd"):
            target = next(iter(Arguments(arguments, ()).operands), HOME)
            self.budget.spend(0, sum(len(f.path) + len(target.text) for f in shell.folders))
            if program == "popd" or target.text == "-":
                shell.go_back()
            else:
                shell.enter(target, folders or ())
        if program in STARTERS:
            with self.budget:
                for inner in started(program, arguments):
                    self.start(inner, call, shell, known)

    def start(self, inner: Started, outer: Call, shell: Shell, known: bool) -> None:
        child, name = shell.child(typed=False), shortened(outer.words[0].typed)
        if inner.folder:
            child.enter(inner.folder)
        text = inner.script
        if inner.words:
            words = with_holes(inner.words, inner.placeholder)
            sets = (ASSIGNMENT.match(word.text) and not word.splits for word in words)
            count = next((at for at, found in enumerate(sets) if not found), len(words))
            self.call(Call(words[count:], outer.assignments + words[:count]), child, known)
        elif text is None and isinstance(shell.input, Word):
            text, child.input = shell.input.text, False
        elif text is None and shell.input:
            self.doubt(f"`{name}` would run whatever it is fed; {_PLAINLY}")
        if text is not None:
            if HOLE in text:
                self.doubt(f"`{name}` would run text that is not known yet; {_PLAINLY}")
            self.text(text.replace(inner.placeholder, HOLE) if inner.placeholder else text, child)
        if name in ("eval", "builtin", "command"):
            shell.folders = child.folders

    def use(self, use: Use, word: Word, shell: Shell, known: bool) -> None:
        if use == "fetch":
            url = word.text if "://" in word.text else f"http://{word.text}"
            if word.text and HOLE not in re.split("[/?#]", url.partition("://")[2])[0]:
                self.urls[url.replace(HOLE, "_")] = None
        elif word.text.strip(HOLE) and not _DEVICE.fullmatch(word.text):
            verb, _, how = use.partition(" ")
            for operand in shell.paths(word, known and how != "maybe", how == "all"):
                self.budget.spend(1, len(operand.path))
                self.files[verb][operand] = None
