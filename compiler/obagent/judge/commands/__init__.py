"""Command lines, and the patterns that close or open them."""

from obagent.judge.commands.line import Dialect, Line, Operand, parse
from obagent.judge.commands.matching import Match, closed, unlisted
from obagent.judge.commands.patterns import covers, mistake, overlap

__all__ = [
    "Dialect",
    "Line",
    "Match",
    "Operand",
    "closed",
    "covers",
    "mistake",
    "overlap",
    "parse",
    "unlisted",
]
