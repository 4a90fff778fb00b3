"""A check is weaker if it is about fewer agents, or claims less of them."""

from collections.abc import Iterator
from functools import reduce
from operator import sub
from typing import cast

from obagent.judge.agents import binds
from obagent.judge.order import Order
from obagent.judge.patterns import claimed
from obagent.plan.model import Verb
from obagent.plan.names import CHILDREN, GROUPS, MAIN, matches
from obagent.plan.record import Names
from obagent.review.diff.fields import by
from obagent.review.diff.walk import Handler

_GROUP_OF = {word: group for group, word in GROUPS.items()}


def _names_all(whom: Names, word: str) -> bool:
    """Whether a list of agents has all that one word of such a list stands for."""
    agent = CHILDREN if word == "*" else _GROUP_OF.get(word, word)
    return binds(whom, agent) and (binds(whom, MAIN) or not matches(MAIN, [word]))


def _keeps_claims(*, opening: bool) -> Order:
    def patterns(claims: Names, verb: str) -> Iterator[str]:
        return (claim.partition(" ")[2] for claim in claims if claim.startswith(f"{verb} "))

    def kept(claim: str, claims: Names) -> bool:
        verb, _, pattern = claim.partition(" ")
        if verb not in ("read", "write", "fetch") or not pattern:
            return False
        every = (pattern, *patterns(claims, verb))
        sets = (claimed(cast(Verb, verb), each, opening=opening) for each in every)
        return reduce(sub, sets).is_empty()

    return Order(lambda new, old: all(kept(claim, new) for claim in {*old} - {*new}))


CHECK_FIELDS: dict[str, Handler] = {
    "checks.*.agent": by(Order(lambda new, old: _names_all((new,), old))),
    "checks.*.except": by(Order(lambda new, old: all(_names_all(old, word) for word in new))),
    "checks.*.can": by(_keeps_claims(opening=True)),
    "checks.*.cannot": by(_keeps_claims(opening=False)),
}
