"""All that a line would do, as far as its text tells."""

import glob
import re
from typing import Literal

from msgspec import Struct

from obagent.judge.commands import powershell
from obagent.judge.commands.expansion import expanded
from obagent.judge.commands.grammar import ASSIGNMENT, Parser
from obagent.judge.commands.operands import VALUED, Use, is_filter, uses
from obagent.judge.commands.options import Arguments
from obagent.judge.commands.programs import base_name
from obagent.judge.commands.tree import (
    HOLE,
    MOST_CHARACTERS,
    QUOTED,
    Budget,
    Command,
    Excess,
    Redirect,
    Script,
    Word,
)
from obagent.judge.commands.wrappers import STARTERS, Started, started, with_holes

Dialect = Literal["bash", "terminal", "pwsh"]

_DEVICE = re.compile(r"/dev/(?:null|zero|tty|u?random|std(?:in|out|err)|fd/\d+)")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/([^/]+)")
_KEYS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|(?m:^\^)")
_HISTORY = re.compile(r"""\\.|'[^']*'|"(?:[^"\\!]|\\.|!(?=[\s="]))*+"|[$\[]!|\$\{!|("|![^\s=(])""")
_USUAL = {"HOME": Word("~", "~"), "PWD": Word(".", ".")}
_MOST_GUESSES = 8


class Operand(Struct, frozen=True):
    path: str  # Absolute, from `~`, or from the folder where the line starts.
    glob: str = ""  # If the shell would expand it, the same as a pattern for `glob.glob`.
    known: bool = True  # Else it is a guess: `$DIR/.env`, or where a failed `cd` would leave it.
    whole: bool = False  # With all that is in it, as for `rm -r`.


class Call(Struct, frozen=True):
    """One program that the line starts, by itself or through another."""

    words: list[Word]
    assignments: list[Word] = []
    free: bool = False  # It needs no place on a list of what may run.

    def __str__(self) -> str:
        return " ".join(dict.fromkeys(word.typed for word in self.assignments + self.words))


class Line(Struct):
    calls: dict[str, list[Call]] = {}  # By the program's base name.
    typed: list[Call] = []  # Those that the shell starts itself.
    reads: tuple[Operand, ...] = ()
    writes: tuple[Operand, ...] = ()
    urls: tuple[str, ...] = ()
    doubt: str = ""  # Why it might run anything, and how to write it plainly.
    indirect: str = ""  # What it does that could change the meaning of a command.
    incomplete: bool = False  # A terminal would wait for more.
    excess: str = ""  # Which limit it is past. Nothing else is known of such a line.


def parse(text: str, dialect: Dialect = "bash") -> Line:
    """Read a line for `bash -c`, keys for a terminal that runs bash, or a line of PowerShell."""
    walk = _Walk()
    try:
        if len(text) > MOST_CHARACTERS:
            raise Excess(f"it has more than {MOST_CHARACTERS:,} characters")
        if dialect == "terminal":
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            if _KEYS.search(text) or ("!" in text and any(_HISTORY.findall(text))):
                walk.unreadable("a terminal acts on its tabs, control keys or `!`; leave them out")
        if HOLE in text:
            walk.unreadable("it has a NUL character; leave that out")
            text = text.replace(HOLE, "")
        if dialect == "pwsh":
            script, plain = powershell.read(text, walk.budget)
            if not plain:
                walk.unreadable("only plain words are understood in PowerShell; use nothing else")
            walk.script(script, _Shell())
        else:
            continued = (len(bare := text.removesuffix("\n")) - len(bare.rstrip("\\"))) % 2 == 1
            walk.line.incomplete = walk.text(text, _Shell()).incomplete or continued
    except Excess as excess:
        why = f"{excess}; split it, or write long text to a file first"
        return Line(doubt=why, indirect=f"can't be judged: {why}", excess=why)
    return walk.finished()


class _Shell(Struct):
    """What a command inherits."""

    folders: list[Operand] = []  # Where it may be, the likeliest first; none is where it started.
    left: list[Operand] = []  # Where it was before each `cd`.
    input: Word | bool = False  # A here-document, or whether a pipe or a file feeds it.
    typed: bool = True

    def child(self, input: Word | bool = False, typed: bool = True) -> "_Shell":
        return _Shell(self.folders, [*self.left], input or self.input, self.typed and typed)


class _Walk:
    def __init__(self) -> None:
        self.line = Line()
        self.budget = Budget()
        self.used: dict[str, dict[Operand, None]] = {"read": {}, "write": {}}
        self.urls: dict[str, None] = {}
        self.usual = dict(_USUAL)
        self.assigned: dict[str, list[Word]] = {}

    def finished(self) -> Line:
        line = self.line
        line.reads, line.writes = (*self.used["read"],), (*self.used["write"],)
        line.urls = (*self.urls,)
        return line

    def doubt(self, why: str) -> None:
        self.line.doubt = self.line.doubt or why

    def indirect(self, what: str, shell: _Shell) -> None:
        if shell.typed:
            self.line.indirect = self.line.indirect or what

    def unreadable(self, why: str, shell: _Shell | None = None) -> None:
        self.doubt(why)
        self.indirect(f"can't be judged: {why}", shell or _Shell())

    def text(self, text: str, shell: _Shell) -> Parser:
        parser = Parser(text, self.budget)
        script = parser.whole()
        if parser.malformed:
            self.unreadable("it is not valid bash; check its quotes and brackets", shell)
        self.script(script, shell)
        return parser

    def script(self, script: Script, shell: _Shell) -> None:
        before, stayed = ";", []
        for command in script:
            folders = shell.folders
            if before == "|" or command.then in "|&":
                self.command(command, shell.child(before == "|"), before == "|")
            else:
                self.command(command, shell, False)
            if shell.folders is not folders:
                stayed += folders or [Operand(".")]
            if stayed and (command.then not in ("&&", "|") or command is script[-1]):
                guesses = [Operand(folder.path, folder.glob, False) for folder in stayed]
                shell.folders = _few([*shell.folders, *guesses])
                stayed = []
            before = command.then

    def command(self, command: Command, shell: _Shell, piped: bool) -> None:
        targets = [redirect.target for redirect in command.redirects]
        for word in (*command.assignments, *command.words, *targets):
            for script in word.scripts:
                self.script(script, shell.child(">(" in word.typed))
            if word.computes:
                self.indirect(f"computes `{word.typed[:60]}`", shell)
        inherited = shell.input
        plain = False not in [self.redirect(redirect, shell) for redirect in command.redirects]
        if command.kind == "simple":
            self.simple(command, shell, piped, plain)
        else:
            if command.kind == "loop":
                name, *items = command.words
                self.assign(name.text, expanded(items, self.usual, self.budget))
                if not name.text.islower() or name.text.endswith(("path", "proxy")):
                    self.indirect(f"sets `{name.text}`", shell)
            elif command.kind in ("test", "function"):
                what = "defines a function" if command.kind == "function" else "uses `[[` or `((`"
                self.indirect(what, shell)
            self.script(command.body, shell.child() if command.kind == "subshell" else shell)
        if not (command.words and command.words[0].text == "exec"):
            shell.input = inherited

    def redirect(self, redirect: Redirect, shell: _Shell) -> bool:
        """Return whether it leaves files alone."""
        operator, target = redirect.operator, redirect.target
        if redirect.descriptor.startswith("{"):
            self.indirect(f"sets `{redirect.descriptor[1:-1]}`", shell)
        if operator[0] == "<" and redirect.descriptor in ("", "0"):
            shell.input = target if operator.startswith("<<") else True
        if operator.startswith("<<") or _DEVICE.fullmatch(target.text):
            return True
        if operator.endswith("&") and re.fullmatch(r"\d*-?", target.text):
            return True
        for known, words in self.readings([target]):
            for word in words:
                if socket := _SOCKET.fullmatch(word.text):
                    self.use("fetch", Word.literal(f"{socket[1]}:{socket[2]}"), shell, known)
                    continue
                if "<" in operator:
                    self.use("read", word, shell, known)
                if ">" in operator:
                    self.use("write", word, shell, known)
        return False

    def assign(self, name: str, values: list[Word]) -> None:
        self.usual.pop(name, None)
        self.assigned[name] = [*values, *self.assigned.get(name, ())][:_MOST_GUESSES]

    def readings(self, words: list[Word]) -> list[tuple[bool, list[Word]]]:
        """The words as they are known, then with the values that the line gave its variables."""
        readings = [(True, expanded(words, self.usual, self.budget))]
        if self.assigned:
            names = {name for word in words for name in word.variables if self.assigned.get(name)}
            choices = {name: self.assigned[name] for name in names}
            for turn in range(max(map(len, choices.values()), default=0)):
                values = {name: some[turn % len(some)] for name, some in choices.items()}
                readings.append((False, expanded(words, self.usual | values, self.budget)))
        return readings

    def simple(self, command: Command, shell: _Shell, piped: bool, plain: bool) -> None:
        readings = self.readings(command.words)
        words = readings[0][1]
        free = bool(words) and plain and not command.assignments
        free = free and (words[0].text == "cd" or (piped and is_filter(words)))
        call = Call(words, command.assignments, free)
        if shell.typed and (words or command.assignments):
            self.line.typed.append(call)
        elif not words and not plain:
            self.indirect("redirects with no command", shell)
        for known, words in reversed(readings):
            self.call(call if known else Call(words, command.assignments), shell, known)
        self.call(Call(command.alias), shell, True)
        declares = words and words[0].text in ("export", "local", "declare", "readonly", "typeset")
        for word in command.assignments + (command.words[1:] if declares else []):
            if found := ASSIGNMENT.match(word.shape):
                quoted = Word(word.text, word.shape.replace(HOLE, QUOTED), "", 0, word.variables)
                values = [words[0] for _, words in self.readings([quoted])[:2] if words]
                self.assign(found[1], [value.after(found.end()) for value in values[-1:]])

    def call(self, call: Call, shell: _Shell, known: bool) -> None:
        if not call.words:
            return
        first, *arguments = call.words
        self.budget.spend(len(call.words))
        program = base_name(first.outline)
        if HOLE in program or first.splits or program.startswith("~"):
            self.doubt(f"the program `{first.typed[:60]}` is not known until it runs; spell it out")
            return
        self.line.calls.setdefault(program, []).append(call)
        if program in VALUED:
            for use, word in uses(program, arguments):
                if word.text != "-":
                    self.use(use, word, shell, known)
        if program in ("cd", "pushd", "popd") and known:
            self.move(program, arguments, shell)
        if program in STARTERS:
            with self.budget:
                for inner in started(program, arguments):
                    self.start(inner, call, shell, known)

    def start(self, inner: Started, outer: Call, shell: _Shell, known: bool) -> None:
        child = shell.child(typed=False)
        if inner.folder:
            self.move("cd", [inner.folder], child)
        moved = child.folders
        if inner.words:
            words = with_holes(inner.words, inner.placeholder)
            count = next((at for at, word in enumerate(words) if not _sets(word)), len(words))
            self.call(Call(words[count:], outer.assignments + words[:count]), child, known)
        elif inner.script is not None:
            self.nested(inner.script, inner.placeholder, outer, child)
        elif isinstance(document := shell.input, Word):
            child.input = False
            self.nested(document.text, "", outer, child)
        elif document:
            name = outer.words[0].typed[:60]
            self.doubt(f"`{name}` would run whatever it is fed; type the commands themselves")
        if outer.words[0].text in ("eval", "builtin", "command") and child.folders is not moved:
            shell.folders = child.folders

    def nested(self, text: str, placeholder: str, outer: Call, shell: _Shell) -> None:
        if HOLE in text:
            name = outer.words[0].typed[:60]
            self.doubt(
                f"`{name}` would run text that is not known yet; type the commands themselves"
            )
        self.text(text.replace(placeholder, HOLE) if placeholder else text, shell)

    def move(self, program: str, arguments: list[Word], shell: _Shell) -> None:
        targets = Arguments(arguments, ()).operands
        here = shell.folders
        if program == "popd" or (targets and targets[0].text == "-"):
            shell.folders = [shell.left.pop() if shell.left else Operand(".", known=False)]
            return
        shell.left.append(here[0] if here else Operand("."))
        target = targets[0] if targets else _USUAL["HOME"]
        guesses = [] if target.known else [Operand(".", known=False)]
        shell.folders = _few([*self.paths(target, shell, True, False), *guesses])

    def use(self, use: Use, word: Word, shell: _Shell, known: bool) -> None:
        if use == "fetch":
            url = word.text if "://" in word.text else f"http://{word.text}"
            if word.text and HOLE not in re.split("[/?#]", url.partition("://")[2])[0]:
                self.urls[url.replace(HOLE, "_")] = None
        elif word.text.strip(HOLE) and not _DEVICE.fullmatch(word.text):
            for operand in self.paths(word, shell, known, use.endswith("all")):
                self.used[use.split()[0]][operand] = None

    def paths(self, word: Word, shell: _Shell, known: bool, whole: bool) -> list[Operand]:
        self.budget.spend(1, len(word.text) + sum(len(folder.path) for folder in shell.folders))
        path, known = word.text.replace(HOLE, "$_"), known and word.known
        pattern = _glob(word) if word.wild else ""
        if path.startswith("/") or word.shape.startswith("~"):
            return [Operand(path, pattern, known, whole)]
        if path.startswith("~"):
            path, pattern = f"./{path}", pattern and f"./{pattern}"
        operands = []
        for folder in shell.folders or [Operand(".")]:
            wild = pattern or folder.glob
            under = (
                _under(folder.glob or glob.escape(folder.path), pattern or glob.escape(path))
                if wild
                else ""
            )
            operands.append(
                Operand(_under(folder.path, path), under, known and folder.known, whole)
            )
        return operands


def _sets(word: Word) -> bool:
    return ASSIGNMENT.match(word.text) is not None and not word.splits


def _under(folder: str, path: str) -> str:
    return path if folder == "." else f"{folder.rstrip('/')}/{path}"


def _few(folders: list[Operand]) -> list[Operand]:
    folders = [*dict.fromkeys(folders)]
    return folders[: _MOST_GUESSES - 1] + folders[_MOST_GUESSES - 1 :][-1:]


def _glob(word: Word) -> str:
    characters = zip(word.text.replace(HOLE, "_"), word.shape, strict=True)
    pattern = "".join(glob.escape(c) if shape == QUOTED else c for c, shape in characters)
    return re.sub(r"[@+!?*]\(\*\)", "*", pattern).replace("[^", "[!")
