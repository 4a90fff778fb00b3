"""Patterns for sites: what they match, and how sets of them compare."""

from obagent.judge.algebra.budget import Undecided
from obagent.judge.sites.mistakes import mistake
from obagent.judge.sites.sets import SitePattern, SiteSet
from obagent.judge.sites.site import Site

__all__ = ["Site", "SitePattern", "SiteSet", "Undecided", "mistake"]
