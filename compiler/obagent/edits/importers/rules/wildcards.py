"""Both hosts match a rule against a command's text, where `*` is any characters.

A pattern that closes must match all that the rule did, and one that opens no more than it did.
"""

import re

from obagent.judge.commands.patterns import END
from obagent.judge.patterns import mistake
from obagent.plan.model import Verb
from obagent.plan.record import Names

_STAYS = "\1"


class Untranslatable(Exception):
    """Why no pattern says the same."""


def checked(verb: Verb, *patterns: str, opening: bool) -> Names:
    for pattern in patterns:
        if found := mistake(verb, pattern, opening=opening):
            raise Untranslatable(found[0])
    return patterns


def closing_command(rule: str) -> Names:
    text = " ".join(re.sub(r"\*+", "*", rule).split()).removesuffix(" *")
    if re.match(r"\w+=", text):
        raise Untranslatable("a gate is about a program, not about the variables set before it")
    # A `*` inside the first word may stay within the program's name, or reach past it.
    inner = len(re.findall(r"(?<=.)\*(?=.)", text.partition(" ")[0][:100]))
    spellings = (
        re.sub(r"(?<=.)\*", _STAYS, text, count=n) if n else text for n in range(inner + 1)
    )
    return checked("run", *(_words(each).replace(_STAYS, "*") for each in spellings), opening=False)


def _words(text: str) -> str:
    words: list[str] = []
    loose = False  # What follows may be inside one quoted word.
    for word in text.split(" "):
        # A `*` with text after it may reach into a later word.
        first, *others = word.split("*")
        if word == "*" or not (any(others) or loose):
            words.append(word)
        else:
            pieces = [f"*{piece}*" for piece in others if piece]
            words += [f"{'*' * loose}{first}*", *pieces] if first else pieces
            loose = True
    return re.sub(r":\*$", "*", " ".join(["*"] * (text[:1] == "*" != words[0]) + words))


def opening_command(rule: str) -> Names:
    text = " ".join(re.sub(r"\*+", "*", rule).split())
    text = text.removesuffix(" *") if text.endswith("*") else f"{text} {END}"
    if "*" in text.split(" ") and text != "*":
        raise Untranslatable("a `*` of its own in a pattern may also stand for no word")
    return checked("run", text, opening=True)
