"""Command patterns: what they mean, what is wrong with one, and which covers which."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct

from obagent.judge.commands.operands import VALUED
from obagent.judge.commands.programs import SYNONYMS, WHOLE_OPTIONS, base_name

ANY = "*"
END = "$"  # Last in an opening pattern, it allows no more words.
MOST_CHARACTERS = 1_000
MOST_WORDS = 32

_Item = TypeVar("_Item")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_QUOTATION = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\"""")


def fits(pattern: str, text: str) -> bool:
    """`*` in the pattern stands for any characters."""
    if ANY not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(ANY)
    at = len(first)
    for piece in middle:
        if (found := text.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text.endswith(last) and at <= len(text) - len(last)


def starts(
    pattern: Sequence[str], items: Sequence[_Item], fit: Callable[[str, _Item], bool]
) -> bool:
    """The items start with the pattern's words, where `*` alone stands for any of them."""
    places = [0]
    for word in pattern:
        if word == ANY:
            places = [*range(places[0], len(items) + 1)]
        elif not (places := [at + 1 for at in places if at < len(items) and fit(word, items[at])]):
            return False
    return True


@lru_cache(maxsize=4096)
def words_of(pattern: str) -> tuple[str, ...]:
    """A `*` at the end adds nothing, so `*` itself has no words."""
    words = shlex.split(pattern) if re.search(r"""['"\\]""", pattern) else pattern.split()
    words = [re.sub(r"\*+", ANY, word) for word in words]
    while words[-1:] == [ANY]:
        words.pop()
    return (*words,)


def is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def synonyms(program: str, subcommand: str) -> dict[str, str]:
    return SYNONYMS.get(f"{program} {subcommand}") or SYNONYMS.get(program, {})


class Closing(Struct, frozen=True):
    """One way in which a closing pattern matches a command."""

    program: str
    operands: tuple[str, ...] = ()  # In order.
    options: tuple[str, ...] = ()
    values: tuple[
        str, ...
    ] = ()  # Words that may be anywhere: after an option, or starting with `*`.
    path: str = ANY  # For every program in a folder, as in `./scripts/*`.

    def covers(self, other: "Closing") -> bool:
        if not fits(self.program, other.program):
            return False
        named = [word for word in other.operands + other.values if word != ANY]
        operands = other.operands
        same = synonyms(other.program, "".join(operands[:1]))
        mine = [one for option in self.options for one in same.get(option, option).split()]
        return (
            fits(self.path, other.path)
            and starts(self.operands, operands, lambda wide, word: word != ANY and fits(wide, word))
            and all(option in other.options for option in mine)
            and all(any(fits(wide, word) for word in named) for wide in self.values)
        )


@lru_cache(maxsize=4096)
def closings(pattern: str) -> tuple[Closing, ...]:
    program, *words = words_of(pattern) or (ANY,)
    if program != ANY or not words:
        return (_closing(program, words),)
    # A `*` in front stands for the program and more, or for nothing.
    words = words[next(at for at, word in enumerate(words) if word != ANY) :]
    after_any = _closing(ANY, [ANY, *words])
    return (after_any,) if is_option(words[0]) else (after_any, _closing(words[0], words[1:]))


def _closing(program: str, words: list[str]) -> Closing:
    path = ANY + program.lower().lstrip("~./") if program.endswith("/*") else ANY
    program = base_name(program)
    operands: list[str] = []
    options: list[str] = []
    values: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if is_option(word):
            name, _, value = word.partition("=")
            values += [value.lower()] if value.strip(ANY) else []
            letters = name[1:].removesuffix(ANY)
            bundled = letters.isalpha() and len({*letters}) == len(letters) <= 4
            bundled = bundled and program not in WHOLE_OPTIONS
            options += [f"-{letter}" for letter in letters] if bundled else [name]
        elif word != ANY and (word[:1] == ANY or (is_option(before) and "=" not in before)):
            values.append(word.lower())
        else:  # A program that takes files has no subcommand, so its operands may be anywhere.
            anywhere = options or values or program in VALUED
            operands += [ANY, word.lower()] if anywhere else [word.lower()]
    while operands[-1:] == [ANY]:
        operands.pop()
    same = synonyms(program, "".join(operands[:1]))
    options = [one for option in options for one in same.get(option, option).split()]
    return Closing(program, (*operands,), (*options,), (*values,), path)


def covers(wide: str, narrow: str, *, opening: bool) -> bool:
    """`wide` matches every command that `narrow` does. In doubt, it does not."""
    if opening:
        return starts(words_of(wide), words_of(narrow), lambda w, n: n != ANY and fits(w, n))
    return all(any(one.covers(other) for one in closings(wide)) for other in closings(narrow))


def overlap(closing: str, opening: str) -> bool:
    """Some command may match both, so that `opening` is of use as an exception to `closing`."""
    program, *words = [w for w in words_of(opening) if not _ASSIGNMENT.match(w)] or [ANY]

    def agree(one: str, other: str) -> bool:
        wild = ANY in one and ANY in other
        return wild or fits(one, other) or fits(other, one)

    def meets(form: Closing) -> bool:
        for wanted, word in zip(form.operands, words, strict=False):
            if ANY in (wanted, word) or is_option(word):
                break
            if not agree(wanted, word.lower()):
                return False
        return agree(form.program, base_name(program))

    return program == ANY or any(map(meets, closings(closing)))


def mistake(pattern: str, *, opening: bool) -> tuple[str, str] | None:
    """Return what is wrong with a pattern, and what to write instead."""
    if len(pattern) > MOST_CHARACTERS or len(pattern.split()) > MOST_WORDS:
        limit = f"{MOST_WORDS} words and {MOST_CHARACTERS:,} characters"
        return f"a command pattern has at most {limit}", "keep the first words of the command"
    if not pattern.strip():
        return "a command pattern is empty", 'name a program, or write "*" for every command'
    if not pattern.isprintable():
        return "a command pattern has a line break, tab or hidden character", "use plain spaces"
    found = re.fullmatch(r"(?:Bash|PowerShell)\((.+?)(?::\*| \*)?\)|(.+):\*", pattern.strip())
    if found and (found[1] or not re.search(r"\brun \S+$", found[2])):  # Not `npm run test:*`.
        return f"`{pattern}` is Claude Code's spelling", f"write `{found[1] or found[2]}`"
    bare = _QUOTATION.sub("_", pattern.removesuffix(f" {END}") if opening else pattern)
    if re.search(r"""['"\\]""", bare):
        return f"`{pattern}` has a quote that is not closed", "close it, or leave it out"
    if found := re.search(r"[|&;<>()`$]", bare):
        help = "a pattern is the words of one command; list each command, with `*` for what varies"
        if found[0] in "<>":
            help = "use a `read` or `write` rule for the file"
        return f"`{found[0]}` in `{pattern}` is shell syntax, which no command's words have", help
    if found := re.search(r"\{[^{}]*,[^{}]*\}", bare):
        return f"`{found[0]}` in `{pattern}` is not expanded", "list each command by itself"
    first, *rest = words_of(pattern) or (ANY,)
    if first.startswith("!"):
        return (
            f"`{pattern}` starts with `!`",
            f"put `{pattern.lstrip('! ')}` under a gate's `except`",
        )
    if first.startswith("-") or first == END or not base_name(first):
        return f"`{pattern}` names no program", f'write "* {pattern}" for any program'
    if _ASSIGNMENT.match(first) and not opening:
        help = f"write `{shlex.join(rest)}`" if rest else "name a program"
        return f"a gate looks past assignments such as `{first}`", help
    return None
