"""Sets of sites."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import ClassVar, Self

from obagent.judge.algebra.budget import Budget
from obagent.judge.algebra.formulas import AllOf, AnyOf, Leaf
from obagent.judge.algebra.sets import PatternSet
from obagent.judge.sites.site import AUTHORITY, MAX_HOST, Site, canonical_host, is_address


class SitePattern(Leaf):
    def __init__(self, host: str, port: int | None) -> None:
        self.host = host  # As in a `Site`, or `*`, or `*.` and a name.
        self.port = port
        self._ending = host[1:] if host[0] == "*" else None

    def __repr__(self) -> str:
        return f"SitePattern({self.host!r}, {self.port})"

    @property
    def word(self) -> str:
        return self.host.removeprefix("*")

    def matches(self, member: Site) -> bool:
        if self.port not in (None, member.port):
            return False
        return (
            member.host == self.host if self._ending is None else member.host.endswith(self._ending)
        )


_shared = lru_cache(maxsize=1 << 16)(SitePattern)


@lru_cache(maxsize=1 << 16)
def parsed(text: str) -> SitePattern | None:
    if text.count(":") > 1 and "[" not in text:
        text = f"[{text}]"
    if not (found := re.fullmatch(AUTHORITY, text)) or found[2] == "":
        return None
    port = int(found[2]) if found[2] else None
    if port is not None and not 0 < port < 65536:
        return None
    if found[1] == "*":
        return _shared("*", port)
    wildcard = "*." if found[1].startswith("*.") else ""
    host = canonical_host(found[1].removeprefix(wildcard))
    if not host or (wildcard and (is_address(host) or len(host) > MAX_HOST - 2)):
        return None
    return _shared(wildcard + host, port)


class SiteSet(PatternSet[Site, SitePattern]):
    EVERYTHING: ClassVar["SiteSet"]
    NOTHING: ClassVar["SiteSet"]

    @classmethod
    def closing(cls, patterns: Iterable[str], except_: Collection[str] = ()) -> Self:
        """A pattern with a mistake closes everything, and opens nothing."""
        closed = cls(AnyOf(tuple(parsed(text) or _shared("*", None) for text in patterns)))
        return closed - cls.opening(except_) if except_ else closed

    @classmethod
    def opening(cls, patterns: Iterable[str]) -> Self:
        return cls(AnyOf(tuple(filter(None, map(parsed, patterns)))))

    def is_allowlist(self) -> bool:
        """Whether it has only hosts that it names. If not, an address gets round a closed name."""
        named = tuple(pattern for pattern in self.patterns if pattern.host != "*")
        return (self - type(self)(AnyOf(named))).is_empty()

    def _witness(
        self, needed: Sequence[SitePattern], avoided: Sequence[SitePattern], budget: Budget
    ) -> Site | None:
        """Where a choice is left, take a name and a port that no pattern singles out."""
        budget.spend(10 + len(needed) + len(avoided))
        hosts = (pattern.host for pattern in needed if pattern.host != "*")
        host = max(hosts, key=lambda host: (host[0] != "*", len(host)), default="*")
        if host[0] == "*":
            taken = {pattern.host for pattern in avoided}
            if host == "*":
                endings = (f".example{number or ''}" for number in count())
                host += next(ending for ending in endings if f"*{ending}" not in taken)
            names = (f"x{number or ''}{host[1:]}" for number in count())
            host = next(name for name in names if name not in taken)
        ports = {pattern.port for pattern in avoided}
        free = (port for port in chain((443, 80), range(1, 65536)) if port not in ports)
        site = Site(host, next(chain((p.port for p in needed if p.port), free), 443))
        fits = all(p.matches(site) for p in needed) and not any(p.matches(site) for p in avoided)
        return site if fits else None


SiteSet.EVERYTHING = SiteSet(AllOf(()))
SiteSet.NOTHING = SiteSet(AnyOf(()))
