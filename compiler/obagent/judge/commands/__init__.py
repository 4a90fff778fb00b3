"""Command lines, and the patterns that close or open them.

Reading a line is left to `walk.parse` and `redaction`: a compile needs neither, nor their grammar.
"""

from obagent.judge.commands.line import Dialect, Line, Operand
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
    "unlisted",
]
