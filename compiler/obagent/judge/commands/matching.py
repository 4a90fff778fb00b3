"""Holds a line to patterns: generously to those that close, strictly to those that open."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from obagent.judge.commands.given import Given
from obagent.judge.commands.line import Call, Line, shortened
from obagent.judge.commands.patterns import (
    ANY,
    END,
    Closing,
    closings,
    fits,
    starts,
    words_of,
)
from obagent.judge.commands.tree import Word


class Match(Struct, frozen=True):
    command: str  # As typed; empty if the whole line is in doubt.
    pattern: str
    doubt: str = ""  # If it only might match: why, and how to write it plainly.


def closed(line: Line, patterns: Sequence[str], except_: Sequence[str] = ()) -> Match | None:
    """Find a command that one of `patterns` closes, and none of `except_` opens."""
    named, wild, everything = _by_program((*patterns,))
    if not (wild or everything or line.doubt) and named.keys().isdisjoint(line.calls):
        return None
    if not patterns or (_by_first_word((*except_,))[2] and not line.excess):
        return None
    if everything and (what := unlisted(line, except_)):
        call = _first_unlisted(line, except_)
        return Match(str(call), everything) if call else Match("", everything, f"it {what}")
    likely = Match("", patterns[0], line.doubt) if line.doubt else None
    for program, calls in line.calls.items():
        forms = named.get(program, []) + [one for one in wild if fits(one[1].program, program)]
        for call in calls if forms else ():
            given = Given(program, call)
            for pattern, form in forms:
                met = given.meets(form)
                if met and not _listed(call, except_):
                    if met is True:
                        return Match(str(call), pattern)
                    doubt = f"`{shortened(met.typed)}` is not known until it runs; spell it out"
                    likely = likely or Match(str(call), pattern, doubt)
    return likely


def unlisted(line: Line, patterns: Sequence[str]) -> str | None:
    """Say what the line does that `patterns` don't allow, as in "runs `pip`"."""
    if _by_first_word((*patterns,))[2] and not line.excess:
        return None
    if line.indirect:
        return line.indirect
    if not (call := _first_unlisted(line, patterns)):
        return None
    if call.assignments and (not call.words or _listed(Call(call.words), patterns)):
        return f"sets `{call.assignments[0].text.partition('=')[0]}`"
    return f"runs `{call!s}`"


def _first_unlisted(line: Line, patterns: Sequence[str]) -> Call | None:
    calls = (call for call in line.typed if not (call.free and patterns))
    return next((call for call in calls if not _listed(call, patterns)), None)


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
def _by_first_word(patterns: tuple[str, ...]) -> tuple[dict[str, _Lists], _Lists, bool]:
    """Return the patterns for each first word, those for many, and whether one opens everything."""
    named: dict[str, _Lists] = {}
    wild: _Lists = []
    for words in map(words_of, patterns):
        (named.setdefault(words[0], []) if words and ANY not in words[0] else wild).append(words)
    return named, wild, () in wild


def _listed(call: Call, patterns: Sequence[str]) -> bool:
    named, wild, _ = _by_first_word((*patterns,))
    words = call.assignments + call.words
    return any(_opens(pattern, words) for pattern in named.get(words[0].text, []) + wild)


def _opens(pattern: tuple[str, ...], words: list[Word]) -> bool:
    last = pattern[-1] if pattern and pattern.count(pattern[-1]) == 1 else None

    def fit(wanted: str, word: Word | None) -> bool:
        if word is None or wanted == END:
            return word is None and wanted == END
        # A glob may become several words, which would move those after it.
        return not word.splits and (wanted == last or not word.wild) and fits(wanted, word.outline)

    return starts(pattern, [*words, None], fit)
