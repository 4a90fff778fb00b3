"""Holds a line to patterns: generously to those that close, strictly to those that open."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from obagent.judge.commands.line import Call, Line
from obagent.judge.commands.operands import VALUED
from obagent.judge.commands.patterns import (
    ANY,
    Closing,
    closings,
    fits,
    is_option,
    starts,
    synonyms,
    words_of,
)
from obagent.judge.commands.programs import GLOBAL_VALUED, SYNONYMS, WHOLE_OPTIONS
from obagent.judge.commands.tree import HOLE, Word

_LETTERS = re.compile(r"-([A-Za-z\d]*)")
_WHOLE_WORDS = {option for same in SYNONYMS.values() for option in same}


class Match(Struct, frozen=True):
    command: str  # As typed; empty if the whole line is in doubt.
    pattern: str
    doubt: str = ""  # If it only might match: why, and how to write it plainly.


def closed(line: Line, patterns: Sequence[str], except_: Sequence[str] = ()) -> Match | None:
    """Find a command that one of `patterns` closes, and none of `except_` opens."""
    named, wild, everything = _by_program((*patterns,))
    if not (wild or everything or line.doubt) and named.keys().isdisjoint(line.calls):
        return None
    if not patterns or any(not words_of(pattern) for pattern in except_):
        return None
    if everything and (what := unlisted(line, except_)):
        call = _first_unlisted(line, except_)
        return Match(_shown(call), everything) if call else Match("", everything, f"it {what}")
    likely = Match("", patterns[0], line.doubt) if line.doubt else None
    for program, calls in line.calls.items():
        forms = named.get(program, []) + [one for one in wild if fits(one[1].program, program)]
        for call in calls if forms else ():
            given = _Given(program, call)
            for pattern, form in forms:
                met = given.meets(form)
                if met and not _listed(call, except_):
                    if met is True:
                        return Match(_shown(call), pattern)
                    doubt = f"`{met.typed[:60]}` is not known until it runs; spell it out"
                    likely = likely or Match(_shown(call), pattern, doubt)
    return likely


def unlisted(line: Line, patterns: Sequence[str]) -> str | None:
    """Say what the line does that `patterns` don't allow, as in "runs `pip`"."""
    if ANY in _by_first_word((*patterns,))[2] and not line.excess:
        return None
    if line.indirect:
        return line.indirect
    if not (call := _first_unlisted(line, patterns)):
        return None
    if call.assignments and (not call.words or _listed(Call(call.words), patterns)):
        return f"sets `{call.assignments[0].text.partition('=')[0]}`"
    return f"runs `{_shown(call)}`"


def _first_unlisted(line: Line, patterns: Sequence[str]) -> Call | None:
    calls = (call for call in line.typed if not (call.free and patterns))
    return next((call for call in calls if not _listed(call, patterns)), None)


def _shown(call: Call) -> str:
    text = str(call)
    return text if len(text) <= 80 else text[:79] + "…"


_Forms = list[tuple[str, Closing]]


@lru_cache(maxsize=4096)
def _by_program(patterns: tuple[str, ...]) -> tuple[dict[str, _Forms], _Forms, str]:
    """Return the patterns for each program, those for many, and one that closes everything."""
    named: dict[str, _Forms] = {}
    wild: _Forms = []
    for pattern in patterns:
        for form in closings(pattern) if words_of(pattern) else ():
            forms = wild if ANY in form.program else named.setdefault(form.program, [])
            forms.append((pattern, form))
    everything = next((pattern for pattern in patterns if not words_of(pattern)), "")
    return named, wild, everything


_Lists = list[tuple[str, ...]]


@lru_cache(maxsize=4096)
def _by_first_word(patterns: tuple[str, ...]) -> tuple[dict[str, _Lists], _Lists, str]:
    named: dict[str, _Lists] = {}
    wild: _Lists = []
    for words in map(words_of, patterns):
        (named.setdefault(words[0], []) if words and ANY not in words[0] else wild).append(words)
    return named, wild, ANY if () in wild else ""


def _listed(call: Call, patterns: Sequence[str]) -> bool:
    named, wild, _ = _by_first_word((*patterns,))
    words = call.assignments + call.words
    return any(_opens(pattern, words) for pattern in named.get(words[0].text, []) + wild)


def _opens(pattern: tuple[str, ...], words: list[Word]) -> bool:
    last = pattern[-1] if pattern.count(pattern[-1] if pattern else "") == 1 else None

    def fit(wanted: str, word: Word) -> bool:
        # A glob may become several words, which would move those after it.
        return not word.splits and (wanted == last or not word.wild) and fits(wanted, word.outline)

    return starts(pattern, words, fit)


class _Given:
    """A command's arguments, where it is not known which options take a value."""

    def __init__(self, program: str, call: Call) -> None:
        self.program = program
        self.options: set[str] = set()
        self.texts: list[str] = []  # Every word and value.
        self.operands: list[tuple[Word, bool]] = []  # Each, and whether it may be a value instead.
        valued, before, is_first = GLOBAL_VALUED.get(program, ()), "", True
        for word in call.words[1:]:
            text = word.text
            if is_option(text):
                self._option(text)
            else:
                self.texts.append(text.lower())
            is_value = is_first and before in valued
            if word.splits or not (is_option(text) or is_value):
                may_be_value = is_option(before) and "=" not in before and before != "--"
                may_be_value &= not (is_first and program == "git")
                # `+nightly` picks cargo's toolchain.
                self.operands.append((word, may_be_value or text.startswith("+")))
                is_first &= may_be_value
            before = "" if is_value else text
        subcommand = self.operands[0][0].text.lower() if self.operands else ""
        same = synonyms(program, subcommand)
        for option, others in same.items():
            if self._has(option):
                self.options.update(others.split())
        if program == "git" and subcommand == "push" and any(t[:1] == "+" for t in self.texts):
            self.options.add("-f")
        self.options |= {one for one in same if self.options.issuperset(same[one].split())}

    def _option(self, text: str) -> None:
        name, equals, value = text.partition("=")
        self.options.add(name)
        self.texts += [value.lower()] if equals else []
        if self.program in WHOLE_OPTIONS:
            self.options.add(name[1:] if name.startswith("--") else f"-{name}")
        elif (found := _LETTERS.match(text)) and found[1]:
            self.options.update(f"-{letter}" for letter in found[1])
            self.texts += [text[at:].lower() for at in range(2, min(found.end(), 6) + 1)]

    def _has(self, option: str) -> bool:
        if option in self.options:
            return True
        if ANY in option:
            return any(fits(option, given) for given in self.options)
        # Many programs take the start of a long option for all of it.
        shorter: Iterable[str] = (option[:at] for at in range(3, len(option)) if option[at] != "-")
        return option[1] == "-" and any(
            s in self.options and s not in _WHOLE_WORDS for s in shorter
        )

    def meets(self, form: Closing) -> bool | Word:
        """Return whether they match, or else a word of the subcommand that might make them."""
        rest = all(map(self._has, form.options)) and all(
            any(fits(value, text) for text in self.texts) for value in form.values
        )
        operands = self.operands
        places: dict[int, Word | None] = {0: None}  # With the unknown word that led there.
        leading = self.program not in VALUED
        unknown = None
        for wanted in form.operands:
            if wanted == ANY:
                first, leading = min(places, key=lambda at: (bool(places[at]), at)), False
                places |= dict.fromkeys(range(first, len(operands) + 1), places[first])
                continue
            reached: dict[int, Word | None] = {}
            for at, (word, may_be_value) in enumerate(operands):
                if at not in places:
                    continue
                if may_be_value and places.get(at + 1, word):
                    places[at + 1] = places[at]
                if fits(wanted, word.text.lower()):
                    reached[at + 1] = places[at]
                elif leading and word.splits:
                    unknown = unknown or word
                elif leading and _may_be(word, wanted):
                    reached[at + 1] = word
                    if word.text.startswith(HOLE):  # It may be an option, too.
                        places.setdefault(at + 1, word)
            if not (places := reached):
                return unknown or False
        if rest and None in places.values():
            return True
        others = sum(not word.known for word, _ in operands) > 1
        return unknown or ((rest or others) and next(filter(None, places.values()), False)) or False


def _may_be(word: Word, wanted: str) -> bool:
    outline = word.outline.lower()
    return HOLE in outline and (ANY in wanted or fits(outline.replace(HOLE, ANY), wanted))
