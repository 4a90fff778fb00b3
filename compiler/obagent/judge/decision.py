"""The judge's answer."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from obagent.plan.record import Names

Verdict = Literal["allow", "ask", "deny"]


class Decision(Struct, frozen=True):
    verdict: Verdict
    rules: Names = ()  # The policy's keys, such as "gates.keys" and "entries.docs.only.write".
    reason: str = ""  # For the model: what refused or asks, and what would work.


ALLOW = Decision("allow")


def strictest(decisions: Iterable[Decision]) -> Decision:
    """The strictest verdict wins, and every rule that is as strict is named."""
    every = [*decisions]
    for verdict in ("deny", "ask"):
        if alike := [decision for decision in every if decision.verdict == verdict]:
            rules = dict.fromkeys(rule for decision in alike for rule in decision.rules)
            reasons = dict.fromkeys(decision.reason for decision in alike if decision.reason)
            return Decision(verdict, (*rules,), " ".join(reasons))
    return ALLOW
