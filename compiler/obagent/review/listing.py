"""Agents as data, for `show --format json`."""

from obagent.judge.view import AgentView, SessionView
from obagent.plan.names import MAIN
from obagent.plan.record import names

# Each child is refused the tools that start all the others, so whole lists grow with the square.
MOST_TOOLS_SPELLED_OUT = 300


def every_agent(view: SessionView) -> list[AgentView]:
    children = [id for id, entry in sorted(view.plan.entries.items()) if entry.child]
    if len(view.known_tools) <= MOST_TOOLS_SPELLED_OUT:
        return [*map(view.agent, [MAIN, *children])]
    from obagent.policy.inventory import vocabulary

    built_in = view.known_tools & vocabulary().tools
    agents = [view.agent(MAIN)]
    for id in children:
        tools, prompt = view.offer(id)
        agents.append(AgentView(id, tools, (*names(built_in.difference(tools)), "*"), prompt))
    return agents
