"""Holds one command's arguments to a closing pattern."""

import re
from collections.abc import Iterable

from obagent.judge.commands.line import Call
from obagent.judge.commands.operands import VALUED
from obagent.judge.commands.patterns import ANY, Closing, fits, is_option, synonyms
from obagent.judge.commands.programs import GLOBAL_VALUED, SYNONYMS, WHOLE_OPTIONS
from obagent.judge.commands.tree import HOLE, Word

_LETTERS = re.compile(r"-([A-Za-z\d]*)")
_WHOLE_WORDS = {option for same in SYNONYMS.values() for option in same}


class Given:
    """A command's arguments, where it is not known which options take a value."""

    def __init__(self, program: str, call: Call) -> None:
        self.program = program
        self.path = call.words[0].text.lower()
        self.options: set[str] = set()
        self.texts: list[str] = []  # Every word and value.
        self.operands: list[tuple[Word, bool]] = []  # Each, and whether it may be a value instead.
        valued, before, is_first = GLOBAL_VALUED.get(program, ()), "", True
        for word in call.words[1:]:
            text = word.text
            self.texts.append(text.lower())
            if is_option(text):
                self._option(text)
            is_value = is_first and before in valued
            if word.splits or not (is_option(text) or is_value):
                may_be_value = is_option(before) and "=" not in before and before != "--"
                may_be_value &= not (is_first and program == "git")
                # `+nightly` picks cargo's toolchain.
                self.operands.append((word, may_be_value or text.startswith("+")))
                is_first &= may_be_value
            before = "" if is_value else text
        self.is_plain = all(w.known and not (w.wild or w.splits) for w, _ in self.operands)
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
        return option.startswith("--") and any(
            s in self.options and s not in _WHOLE_WORDS for s in shorter
        )

    def meets(self, form: Closing) -> bool | Word:
        """Return whether they match, or else a word of the subcommand that might make them."""
        if not fits(form.path, self.path):
            return False
        # Most patterns for a program are about another of its subcommands.
        lead = form.operands[0] if form.operands else ANY
        if self.is_plain and ANY not in lead and lead not in self.texts:
            return False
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
