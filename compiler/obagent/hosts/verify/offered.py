"""What each agent should be given on a host with its own names for tools. Sights use those too."""

from collections.abc import Iterator

from msgspec.structs import replace

from obagent.guard.offer import Offer
from obagent.hosts.trial import Observation, Sight, Visit
from obagent.hosts.verify.agents import Case, first_served, unjudged
from obagent.hosts.verify.expectations import Expectation, Finding, compare, own_children
from obagent.hosts.verify.powers import unknown_powers
from obagent.plan.names import HOST_CHILDREN, MAIN


def findings(case: Case, visit: Visit) -> Iterator[Finding]:
    label = f"{MAIN}, {case.label or 'with some selected'}"
    if (sight := visit.main.sight) is None:
        yield unjudged(label, visit.main)
        return
    offer = Offer(case.plan, case.host, case.select)
    if case.label:
        yield compare(offer.host, label, _of_main(offer, sight), sight)
    # Such a host starts a child in one way, whatever its modes.
    children = {id: seen for (id, *_), seen in zip(case.children(), visit.children, strict=False)}
    for id, seen in children.items():
        yield _child_finding(offer, id, id, seen, sight)
    if case.host_child:
        label = own_children(case.host)
        yield _child_finding(offer, label, HOST_CHILDREN, visit.children[-1], sight)


def _of_main(offer: Offer, sight: Sight) -> Expectation:
    tools = {*offer.tools(MAIN, sight.known)}
    return Expectation(
        tools | {f"subagent_{id}" for id in offer.subagents},
        offer.prompt(MAIN, sight.live_variables),
        {tool for tool in tools if offer.decide(MAIN, tool).verdict == "ask"},
        unknown_powers=unknown_powers(offer.written, tools - offer.host.aliases.keys()),
    )


def _child_finding(offer: Offer, label: str, agent: str, seen: Observation, main: Sight) -> Finding:
    entry, start = offer.plan.entries.get(agent), offer.start(agent)
    model = entry.child.model if entry and entry.child else None
    if entry and main.providers is not None and (own := offer.written.entries[agent].child):
        model = first_served(own, main.providers)
    barred = start.reason if start.verdict == "deny" else ""
    if not barred and not model and seen.sight is None:
        barred = offer.allows_model(agent, main.route).reason
    if barred or (sight := seen.sight) is None:
        return unjudged(label, seen, barred.removesuffix("."))
    tools = {*offer.tools(agent, sight.known)}
    # The host's own agents have lists of their own, which may be shorter.
    tools &= {*sight.offered} if agent == HOST_CHILDREN else tools
    if model and model.route in offer.routes(sight.route):
        sight = replace(sight, route=model.route)
    expected = Expectation(tools, offer.prompt(agent, sight.live_variables), model=model)
    return compare(offer.host, label, expected, sight)
