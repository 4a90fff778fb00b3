"""Command lines, and the patterns that close or open them."""

from obagent.judge.commands.line import Dialect, Line, Operand
from obagent.judge.commands.matching import Match, closed, unlisted
from obagent.judge.commands.patterns import covers, mistake, overlap
from obagent.judge.commands.redaction import Redacted, redacted, without_secrets
from obagent.judge.commands.walk import parse

__all__ = [
    "Dialect",
    "Line",
    "Match",
    "Operand",
    "Redacted",
    "closed",
    "covers",
    "mistake",
    "overlap",
    "parse",
    "redacted",
    "unlisted",
    "without_secrets",
]
