"""Two plans, and what agents gain from each to the other.

A loss is a gain read backwards, so one comparison runs in both directions.
"""

from collections.abc import Iterable, Set
from functools import cached_property

from obagent.diagnostics.wording import joined
from obagent.judge.paths import pattern_for
from obagent.plan.model import Gate, Plan, Rule
from obagent.plan.names import label
from obagent.plan.record import Names
from obagent.review.diff.access import Access, telling_names
from obagent.review.diff.change import quoted
from obagent.review.diff.rules.gains import RuleGains, rule_gains
from obagent.review.diff.tool_gains import ToolGains
from obagent.review.powers import ability, all_powers, heading

_THE_POLICY = "policy.yaml"  # Stands for the installed policy, whose name a plan does not know.


class Comparison:
    def __init__(self, old: Plan, new: Plan) -> None:
        tools = telling_names(old, new)
        # The policy is the same file on both sides, and so are the sources that both have.
        files = (_THE_POLICY, *sorted({*old.sources} & {*new.sources}))
        own = tuple(pattern_for(file) for file in files if not file.startswith("../"))
        self.old, self.new = Access(old, tools, own), Access(new, tools, own)
        # One set of labels for both sides: a tool that is only described anew is no gain.
        self._labels = old.powers | new.powers
        order = dict.fromkeys(["shell.execute", *all_powers(new), *all_powers(old)])
        self._rank = {power: index for index, power in enumerate(order)}
        self._powers: dict[Names, frozenset[str]] = {}

    @cached_property
    def tool_gains(self) -> tuple[ToolGains, ToolGains]:
        """Forwards, then backwards."""
        old, new = self.old, self.new
        return ToolGains(old, new, self.powers), ToolGains(new, old, self.powers)

    @cached_property
    def rule_gains(self) -> tuple[RuleGains, RuleGains]:
        """What can't be decided is a gain, but no loss."""
        old, new = self.old, self.new
        return rule_gains(old, new, sure_only=False), rule_gains(new, old, sure_only=True)

    @cached_property
    def cited_gates(self) -> set[str]:
        """The gates that a gain or a loss names as its cause."""
        rules = (opening.rule for gains in self.rule_gains for opening in gains)
        of_tools = (name for gains in self.tool_gains for name in gains.cited_gates())
        return {*of_tools, *(rule.removeprefix("gates.") for rule in rules)}

    @cached_property
    def cited_lists(self) -> set[tuple[str, str]]:
        """The same for `only`: each agent, with the list."""
        openings = (each for gains in self.rule_gains for each in gains.items())
        return {(agent, opening.rule) for opening, agents in openings for agent in agents}

    @cached_property
    def cited_capabilities(self) -> set[str]:
        """The same for the items of the allowlist."""
        cited = (gains for gains in self.tool_gains if any(c.allowlist for c in gains.holders))
        return {name for gains in cited for name in gains.allowed}

    @cached_property
    def one_sided_gates(self) -> list[dict[Gate | Rule, str]]:
        """The gates that are removed, and those that are new, each with its name."""
        old, new = (side.plan.deny | side.plan.rules for side in (self.old, self.new))
        return [
            {gates[name]: name for name in sorted(gates.keys() - others.keys())}
            for gates, others in ((old, new), (new, old))
        ]

    def label(self, agent: str) -> str:
        return label(agent, self.new.plan.targets)

    def powers(self, tools: Iterable[str]) -> frozenset[str]:
        key = (*tools,)
        if key not in self._powers:
            self._powers[key] = frozenset(p for tool in key for p in self._labels.get(tool, ()))
        return self._powers[key]

    def abilities(self, powers: Set[str]) -> str:
        """Complete "it can …"."""
        return joined(
            ability(power) if heading(power) != power else f"use {quoted(power)}"
            for power in sorted(powers, key=self._rank.__getitem__)
        )
