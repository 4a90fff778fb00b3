"""Questions about patterns, whichever verb they are for. What can't be decided is a no."""

from collections.abc import Sequence

from obagent.judge import commands, paths, sites
from obagent.plan.model import Verb


def mistake(verb: Verb, pattern: str, *, opening: bool) -> tuple[str, str] | None:
    """Return what is wrong with a pattern, and the right spelling."""
    kind = {"run": commands, "fetch": sites}.get(verb, paths)
    found: tuple[str, str] | None = kind.mistake(pattern, opening=opening)
    return found


def opens_no_more(verb: Verb, patterns: Sequence[str], bound: Sequence[str]) -> bool:
    if verb == "run":
        return all(any(commands.covers(b, p, opening=True) for b in bound) for p in patterns)
    if verb == "fetch":
        return (sites.SiteSet.opening(patterns) - sites.SiteSet.opening(bound)).is_empty()
    return (paths.PathSet.opening(patterns) - paths.PathSet.opening(bound)).is_empty()


def opens_nothing(verb: Verb, exception: str, closed: Sequence[str]) -> bool:
    if verb == "run":
        return not any(commands.overlap(pattern, exception) for pattern in closed)
    if verb == "fetch":
        return (sites.SiteSet.opening([exception]) & sites.SiteSet.closing(closed)).is_empty()
    opening, closing = paths.PathSet.opening([exception]), paths.PathSet.closing(closed)
    # A pattern from further out, such as `~/`, may close the folder that the exception is in.
    inner = ("./", "~/", "//").index(opening.patterns[0].anchor or "./")
    around = any(p.anchor in ("~/", "//")[inner:] and len(p.start) < 2 for p in closing.patterns)
    return not around and (opening & closing).is_empty()
