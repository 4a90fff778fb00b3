"""Patterns for files: what they match, and how sets of them compare."""

from obagent.judge.algebra.budget import Undecided
from obagent.judge.paths.location import Location, Roots
from obagent.judge.paths.mistakes import mistake
from obagent.judge.paths.pattern import Pattern, pattern_for
from obagent.judge.paths.sets import PathSet

__all__ = ["Location", "PathSet", "Pattern", "Roots", "Undecided", "mistake", "pattern_for"]
