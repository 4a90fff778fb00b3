"""Programs that start others in a way of their own: shells, `eval`, `find` and the like."""

import re
from collections.abc import Iterator

from obagent.judge.commands.options import Arguments
from obagent.judge.commands.programs import GLOBAL_VALUED, base_name
from obagent.judge.commands.tree import ANY_WORDS, HOLE, QUOTED, Word
from obagent.judge.commands.wrappers import WRAPPERS, Started, joined, wrapped

_SHELLS = frozenset("sh bash rbash dash ash zsh ksh mksh fish csh tcsh".split())
_OTHERS = frozenset("eval trap alias source . find python pwsh powershell".split())
STARTERS = WRAPPERS | _SHELLS | _OTHERS
_INPUT = re.compile(r"-|/dev/stdin|/(?:dev|proc/self)/fd/0")


def started(program: str, words: list[Word]) -> Iterator[Started]:
    """List what `program` starts, given its arguments."""
    if program in _SHELLS:
        yield from _shell(words)
    elif program in ("source", "."):
        yield from _file(words)
    elif program == "eval":
        yield Started(script=joined(words).removeprefix("-- "))
    elif program == "trap":
        yield from (Started(script=word.text) for word in Arguments(words, ()).operands[:-1][:1])
    elif program == "alias":
        texts = (word.text.partition("=")[2] for word in words)
        yield from (Started(script=f'{text} "$@"') for text in texts if text)
    elif program == "find":
        yield from _find(words)
    elif program == "python":
        yield from _module(words)
    elif program in ("pwsh", "powershell"):
        if any(re.match("(?i)-[ce]", word.text) for word in words):
            yield Started([ANY_WORDS])
    else:
        if program == "git":
            yield from _git_aliases(words)
        yield from wrapped(program, words)


def _shell(words: list[Word]) -> Iterator[Started]:
    flags, at = "", 0
    while at < len(words) and re.match("[-+].", text := words[at].text):
        if text in ("--version", "--help"):
            return
        flags += "c" if text == "--command" else "" if text.startswith("--") else text
        at += 1 + (text in ("--rcfile", "--init-file") or bool(re.fullmatch(r".\w*[oO]\w*", text)))
    operands = words[at:]
    if HOLE in flags or (operands[1:] and operands[0].text == HOLE):
        yield Started([ANY_WORDS])
    elif "c" in flags:
        yield Started(script=operands[0].text if operands else HOLE)
    elif "s" in flags or not operands:
        yield Started()
    else:
        yield from _file(operands)


def _file(words: list[Word]) -> Iterator[Started]:
    """A script in a file is a program like any other. One from a stream is not."""
    for word in words[:1]:
        if _INPUT.fullmatch(word.text):
            yield Started()
        elif word.text.startswith("/dev/fd/") or word.shape == HOLE:
            yield Started([ANY_WORDS])
        elif word.known and not word.wild:
            yield Started(words)


def _find(words: list[Word]) -> Iterator[Started]:
    command: list[Word] | None = None
    for word in [*words, Word.literal(";")]:
        if command is None:
            command = [] if word.text in ("-exec", "-execdir", "-ok", "-okdir") else None
        elif word.text == ";" or (word.text == "+" and command and command[-1].text == "{}"):
            if command:
                yield Started(command, placeholder="{}")
            command = None
        else:
            command.append(word)


def _module(words: list[Word]) -> Iterator[Started]:
    for at, word in enumerate(words):
        if found := re.match(r"-[bBdEiIOPqsSuv]*m", word.text):
            name = [word.after(found.end())] if word.text[found.end() :] else []
            if command := name + words[at + 1 :]:
                yield Started(command)
            return
        takes = at and words[at - 1].text in ("-W", "-X")
        if word.text == "-c" or not (word.text.startswith("-") or takes):
            return


def _git_aliases(words: list[Word]) -> Iterator[Started]:
    for setting in Arguments(words, GLOBAL_VALUED["git"], leading=True).values("-c"):
        if setting.text.lower().startswith("alias."):
            text = setting.text.partition("=")[2]
            yield Started(script=f'{text[1:] if text[:1] == "!" else "git " + text} "$@"')


def with_holes(words: list[Word], placeholder: str) -> list[Word]:
    """In a shell's text, what `find` or `xargs` fills in is taken for a word, not for code."""
    hole = "${_}" if base_name(words[0].text) in _SHELLS else HOLE
    return [
        Word(text := word.text.replace(placeholder, hole), QUOTED * len(text), word.typed)
        if placeholder and placeholder in word.text
        else word
        for word in words
    ]
