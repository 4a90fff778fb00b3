"""For each power: who has it, where, by which tools on each host, and why."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from msgspec import Struct

from obagent.judge.holder import Holder
from obagent.plan.model import Verb
from obagent.plan.names import MAIN
from obagent.plan.record import Names, names
from obagent.review.html.reasons import Reason, Reasons
from obagent.review.limits import VERB_OF, Limit, extent, limit_of, telling_first
from obagent.review.matrix import How, Row, children_at_work
from obagent.review.sight import Sight

MOST_LIMITS = 6  # The others are in the table of rules.


class Where(Struct, frozen=True):
    extent: str
    limits: tuple[Limit, ...]
    more: int
    loose: Names  # The tools that no rule holds for.


class Holding(Struct, frozen=True):
    how: How
    where: Where | None
    tools: tuple[Names | None, ...]  # On each host; None where the agent is unavailable.
    why: tuple[Reason, ...]


class Holdings:
    def __init__(self, sight: Sight, hosts: Sequence[Sight], rows: Sequence[Row]) -> None:
        self._sight, self._hosts, self._rows = sight, hosts, rows
        self._where = cache(_where)
        self._by_power: dict[tuple[Sight, Holder], dict[str, Names]] = {}
        self.reasons = Reasons(sight)
        # Agents with the same answer share a holding, which has a number for links.
        self.agents: dict[str, dict[Holding, list[str]]] = defaultdict(dict)
        self.numbers: dict[tuple[str, Holding], int] = {}
        self.number_of: dict[tuple[str, str], int] = {}
        for row in rows:
            for power, how in sorted(row.powers.items()):
                holding = self._holding(row.agent, power, how)
                self.agents[power].setdefault(holding, []).append(row.agent)
                number = self.numbers.setdefault((power, holding), len(self.numbers))
                self.number_of[row.agent, power] = number

    def _holding(self, agent: str, power: str, how: How) -> Holding:
        if how == "through":
            return self._through(power)
        verb = VERB_OF.get(power)
        where = self._where(self._sight.holder(agent), verb) if verb else None
        tools = tuple(self._tools(host, agent, power) for host in self._hosts)
        own = self._tools(self._sight, agent, power) or ()
        return Holding(how, where, tools, self.reasons.for_having(agent, power, own))

    def _tools(self, sight: Sight, agent: str, power: str) -> Names | None:
        if agent != MAIN and agent not in sight.reach.children:
            return None
        key = (sight, sight.holder(agent))
        if key not in self._by_power:
            tools = defaultdict(list)
            for tool in sight.verdicts(agent):
                for each in sight.powers(agent, tool):
                    tools[each].append(tool)
            self._by_power[key] = {each: (*found,) for each, found in tools.items()}
        return self._by_power[key].get(power, ())

    def _through(self, power: str) -> Holding:
        return Holding(
            "through", None, (), (Reason("it can hand work to", agents=(*self._lenders[power],)),)
        )

    @cached_property
    def _lenders(self) -> dict[str, list[str]]:
        at_work, lenders = children_at_work(self._sight), defaultdict(list)
        for row in self._rows:
            for power in row.powers if row.agent in at_work else ():
                lenders[power].append(row.agent)
        return lenders


def _where(holder: Holder, verb: Verb) -> Where:
    bounds = telling_first(holder.on(verb))
    limits = tuple(limit_of(holder, verb, bound) for bound in bounds[:MOST_LIMITS])
    loose = names(holder.ways(verb).get("loose", ()) if bounds else ())
    return Where(extent(holder, verb), limits, len(bounds) - len(limits), loose)
