"""Gives each agent an id that is free, or finds the entry that an earlier import made of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from obagent.edits.importers.draft import Agent
from obagent.edits.importers.provenance import Provenance
from obagent.passes.kinds import delegation_tools
from obagent.plan.names import LONGEST_ID, MAIN, delegation_tool, id_of
from obagent.policy.builtin import built_in
from obagent.policy.model import Entry, Policy, Prompt

_BOTH, _PERSONA, _WHEN = slice(2), slice(1), slice(1, 2)  # Of the marks.


def natural_id(agent: Agent) -> str:
    """`api-designer` is `api_designer`. A name in another script gives way to its file's."""
    if id := id_of(agent.name) or id_of(Path(agent.at.file).stem):
        return id
    return f"agent_{sha256(agent.name.encode(errors='replace')).hexdigest()[:6]}"


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name[: LONGEST_ID - len(str(n)) - 1]}_{n}" for n in count(2))


def imported_before(
    agents: Sequence[Agent], policy: Policy, provenance: Provenance
) -> dict[Agent, str]:
    """An entry is an agent's if it came from its file, or has its name and its texts.

    Where it is not known what file an entry came from, one of the two texts is enough.
    """
    entries = {
        id: entry
        for id, entry in policy.entries.items()
        if id not in built_in("defaults").data["entries"]
    }
    recorded = {origin: id for id, origin in provenance.origins.items() if id in entries}
    found = {
        agent: recorded[origin]
        for agent in (agents if recorded else ())
        if (origin := provenance.origin(agent)) in recorded
    }
    for part in (_BOTH, _PERSONA, _WHEN):
        taken = {*found.values(), *(() if part is _BOTH else recorded.values())}
        ids = defaultdict(list)
        for id, entry in reversed(entries.items()):
            if id not in taken:
                ids[_family(id), _marks_of_entry(entry)[part]].append(id)
        for agent in [agent for agent in agents if agent not in found]:
            marks = _marks(agent)[part]
            candidates = ids[_family(natural_id(agent)), marks]
            if any(marks) and candidates:
                found[agent] = candidates.pop()
    return found


def _family(id: str) -> str:
    return re.sub(r"(_\d+)+$", "", id)[: LONGEST_ID - 7]


def _marks(agent: Agent) -> tuple[str, str]:
    keys = agent.keys
    return _text(agent.prompt or keys.get("persona") or keys.get("role")), _text(keys.get("when"))


def _marks_of_entry(entry: Entry) -> tuple[str, str]:
    return _text(entry.persona or entry.role), _text(entry.when)


def _text(prompt: Any) -> str:
    if isinstance(prompt, Prompt):
        return prompt.text
    return str(prompt["text"] if isinstance(prompt, dict) else prompt or "")


def new_ids(agents: Sequence[Agent], policy: Policy, host_tools: Sequence[str]) -> dict[Agent, str]:
    """Whoever can have its natural id gets it. The others are numbered."""
    taken: set[str | None] = {MAIN, *policy.entries, *policy.session.presets}
    tools: set[str | None] = {*host_tools}
    for id, entry in policy.entries.items():
        tools.update(delegation_tools(id, entry).values())
    ids: dict[Agent, str] = {}

    def claim(agent: Agent, id: str) -> None:
        modes = () if agent.role or "opens" in agent.keys else agent.keys.get("modes", ["one-shot"])
        own = {delegation_tool(id, mode) for mode in modes}
        if id not in taken and tools.isdisjoint(own):
            ids[agent] = id
            taken.add(id)
            tools.update(own)

    for agent in agents:
        claim(agent, natural_id(agent))
    series: dict[str, Iterator[str]] = {}
    for agent in agents:
        while agent not in ids:
            name = natural_id(agent)
            claim(agent, next(series.setdefault(name, numbered(name))))
    return ids
