"""Spares a walk over a large tree from judging every file."""

import re
from collections.abc import Collection, Iterable

from obagent.judge.paths import globs
from obagent.judge.paths.folding import normal
from obagent.judge.paths.pattern import Pattern


class Sieve:
    """Picks the names at which some pattern could end. It may pick too many, never too few."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.names: set[str] = set()
        self.needles: set[str] = set()
        for pattern in patterns:
            if pattern.names:
                last = globs.parse(pattern.names[-1], str)
                runs = globs.plain_runs(last)
                if globs.is_plain(last):
                    self.names.add(normal(runs[0]))
                else:
                    pieces = (piece for run in runs for piece in re.findall(r"[ -~]+", run))
                    needle = max(pieces, key=len, default="") if pattern.text.isascii() else ""
                    self.needles.add(needle.lower())

    def pick(self, names: Collection[str]) -> Collection[str]:
        joined = "/".join(names)
        lower = joined.lower()
        needles = [needle for needle in self.needles if needle in lower]
        if not needles and joined.isascii() and self.names.isdisjoint(lower.split("/")):
            return ()
        return [
            name
            for name in names
            if not name.isascii()
            or (plain := name.lower()) in self.names
            or any(needle in plain for needle in needles)
        ]
