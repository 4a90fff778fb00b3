"""dsh-ob-agent's settings, as what differs from obagent's built-ins."""

import re
from collections.abc import Set
from typing import Any

from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Agent, Draft, Preset, Request, tool_names
from obagent.edits.importers.dsh_files import Found, Plugin
from obagent.edits.importers.ob_agent.gate import read_gate
from obagent.edits.importers.ob_agent.table import (
    BUILT_INS,
    FACTORY,
    Row,
    read_table,
    renamed_since,
)
from obagent.edits.importers.old_settings import Section
from obagent.plan.model import Gate
from obagent.policy.builtin import built_in
from obagent.policy.inventory import vocabulary

PLUGIN = Plugin("dsh-ob-agent", "dsh-ob-agent", "ob-agent")

_KEYS = (
    *("defaultsRevision", "masterEnabledDefault", "readOnlyTools", "promptVariables"),
    *("autoEnableControlWithContinuable", "childReplyToParent", "gate", "authoring"),
    *("modelGuide", "entries", "sessions", "subagentModel", "teamMode", "dshHome"),
)
_DEFAULTS = built_in("defaults").data
_UNSET = {"selected": False, "modes": ["one-shot"], "context": "fresh"}
_CONTROL = "agents_control"


def read_ob_agent(found: Found, known_tools: Set[str], draft: Draft) -> None:
    config = Section(found.config, found.at, draft)
    config.only(*_KEYS)
    # A row got the current revision from its schema. In settings.yaml, nothing gave it one.
    revision = config.get("defaultsRevision", FACTORY["revision"] if found.in_row else 0)
    table = read_table(config, revision, _variables(config))
    shared = _shared_tools(config)
    gate = read_gate(config.section("gate"), table.values(), known_tools, shared)
    _read_session(config, working=bool(gate.tools) and not found.disabled)
    _read_authoring(config.section("authoring"), len(table))
    agents = _agents(config, table, gate, known_tools, shared)
    tickable = {id: agent for id, agent in agents.items() if _is_tickable(agent, table[id])}
    _read_ticks(config, tickable, revision)
    if config.section("modelGuide").get("inject", "path") != "path":
        message = "`modelGuide` has no counterpart: a model that may make agents gets a short guide"
        draft.lose(config.place("modelGuide"), message)
    if config.get("teamMode", False):
        help = "to use DSH's teams, list their tools under `gates.agents.except`"
        draft.lose(config.place("teamMode"), "`teamMode` has no counterpart in a policy", help)


def _change(section: Section, key: str, path: str, value: Any) -> None:
    group, name = path.split(".")
    if value != _DEFAULTS[group][name]:
        section.draft.set(path, value, section.place(key))


def _variables(config: Section) -> list[str]:
    default = _DEFAULTS["allowlists"]["promptVariables"]
    written = config.names("promptVariables", default)
    offered = vocabulary().prompt_variables
    if lacking := [name for name in written if name not in offered]:
        message = f"DSH fills in no {listed(lacking, 'or')}, so prompts keep those braces as text"
        config.draft.lose(config.place("promptVariables"), message, "write the values there")
    variables = sorted(offered.intersection(written))
    _change(config, "promptVariables", "allowlists.promptVariables", variables)
    return variables


def _read_session(config: Section, *, working: bool) -> None:
    switch = "masterEnabledDefault"
    if working:
        _change(config, switch, "session.enabled", config.get(switch, False))
    elif config.get(switch, False):
        message = "the plugin or its gate was off and gave no agents, so the switch stays off"
        config.draft.lose(config.place(switch), message, "set `session.enabled: true` to have them")
    replies = config.get("childReplyToParent", True, if_computed=False)
    _change(config, "childReplyToParent", "session.childReplyToParent", replies)


def _read_authoring(authoring: Section, entries: int) -> None:
    authoring.only("enabled", "scope", "maxEntries")
    enabled = authoring.get("enabled", True, if_computed=False)
    _change(authoring, "enabled", "authoring.enabled", enabled)
    scope = "all" if authoring.get("scope", "") == "all" else "own"
    _change(authoring, "scope", "authoring.scope", scope)
    # The old quota counted the whole table. The new one counts what a model makes.
    quota = authoring.get("maxEntries", FACTORY["maxEntries"], if_computed=0)
    most = _DEFAULTS["authoring"]["maxEntries"] if quota == FACTORY["maxEntries"] else 10_000
    _change(authoring, "maxEntries", "authoring.maxEntries", max(0, min(quota - entries, most)))


def _shared_tools(config: Section) -> frozenset[str]:
    """The shared list may only read now. An agent that had more keeps it, by capabilities."""
    tools = config.names("readOnlyTools", FACTORY["readOnlyTools"])
    if {*tools} != {*FACTORY["readOnlyTools"]}:
        reading = [tool for tool in tools if tool in _DEFAULTS["allowlists"]["readOnlyTools"]]
        _change(config, "readOnlyTools", "allowlists.readOnlyTools", reading)
        if others := [tool for tool in tools if tool not in reading]:
            message = f"`readOnlyTools` can't hold {listed(others, 'or')}: only tools known to read"
            help = "the entries that used this list ask for the rest under `capabilities`"
            config.draft.lose(config.place("readOnlyTools"), message, help)
    return frozenset(tools)


def _agents(
    config: Section,
    table: dict[str, Row],
    gate: Gate,
    known_tools: Set[str],
    shared: Set[str],
) -> dict[str, Agent]:
    draft = config.draft
    agents: dict[str, Agent] = {}
    for id, row in table.items():
        keys = row.keys | {"selected": row.keys.get("selected", False) and row.managed}
        alike = id in BUILT_INS and ("opens" in BUILT_INS[id]) == ("opens" in keys)
        if "persona" not in keys and "opens" not in keys and not alike:
            draft.lose(row.at, f"`{id}` is left out: it has no `identityPrompt`")
            continue
        if "opens" not in keys and (model := _shared_model(config)):
            keys.setdefault("model", model)
        agent = agents[id] = Agent(id, row.at, keys, overrides=alike)
        if alike and row.built_in:
            _follow_new_defaults(agent, row, draft)
        unset = _UNSET | (BUILT_INS[id] if alike else {})
        permission = keys.pop("permission", None)
        if permission and not permission == unset.get("permission") == "full":
            tools = shared if row.own_tools is None else frozenset(row.own_tools)
            allowed = None if permission == "full" else frozenset(tool_names(tools))
            agent.request = Request(row.at, allowed, shared_list=row.own_tools is None)
        agent.keys = {key: value for key, value in keys.items() if not _is(value, unset.get(key))}
        if "opens" in agent.keys:
            _keep_gated(agent, gate, known_tools, draft)
            if not agent.keys["opens"]:
                del agents[id]
    _keep_control_manual(config, agents)
    for id in BUILT_INS:
        if id not in agents or not agents[id].overrides:
            draft.set(f"entries.{id}.disabled", True, config.place("entries"))
    draft.agents += agents.values()
    return agents


def _is(value: Any, default: Any) -> bool:
    return bool({*value} == {*(default or ())} if isinstance(value, list) else value == default)


def _shared_model(config: Section) -> dict[str, str]:
    route = config.section("subagentModel")
    model = {key: route.get(key, "") for key in ("provider", "model", "reasoningEffort")}
    complete = model["provider"] and model["model"]
    return {key: value for key, value in model.items() if value and complete}


def _follow_new_defaults(agent: Agent, row: Row, draft: Draft) -> None:
    """Drop the factory values that obagent has changed, unless that would open other tools."""
    for key, value in FACTORY["entries"].get(row.id, {}).items():
        if agent.keys.get(key) == value and not (key == "opens" and agent.keys["selected"]):
            del agent.keys[key]
            if row.stored and key == "permission":
                message = f"the built-in `{row.id}` is read-only now"
                draft.lose(row.at, message, "set `permission: full` on it to let it do more")


def _keep_gated(agent: Agent, gate: Gate, known_tools: Set[str], draft: Draft) -> None:
    tools = agent.keys["opens"]
    agent.keys["opens"] = [tool for tool in tools if gate.closes({tool})]
    if not agent.keys["opens"]:
        draft.lose(agent.at, f"`{agent.name}` is left out: it opens no tool that is gated")
    elif always := [tool for tool in tools if tool not in agent.keys["opens"]]:
        message = f"no gate closes {listed(always, 'or')}, so `{agent.name}` need not open that"
        draft.lose(agent.at, message)
    draft.host_tools |= {tool: agent.at for tool in agent.keys["opens"] if tool not in known_tools}


def _keep_control_manual(config: Section, agents: dict[str, Agent]) -> None:
    """A continuable entry always selects the built-in, so a copy of it takes its place."""
    key, control = "autoEnableControlWithContinuable", agents.get(_CONTROL)
    if not config.get(key, True, if_computed=False) and control and control.overrides:
        control.name, control.overrides = "manual_control", False
        control.keys = BUILT_INS[_CONTROL] | control.keys
        message = f"`{key}` has no counterpart, so `{control.name}` replaces `{_CONTROL}`"
        config.draft.lose(config.place(key), message, "select it along with a continuable entry")


def _is_tickable(agent: Agent, row: Row) -> bool:
    """An old tick must not select a built-in that opens other tools now."""
    opens_others = "opens" in FACTORY["entries"].get(row.id, {}) and "opens" not in agent.keys
    return row.managed and not (opens_others and agent.overrides)


def _read_ticks(config: Section, agents: dict[str, Agent], revision: int) -> None:
    """Each different selection of the old sessions becomes a preset."""
    sessions, renamed = config.section("sessions"), renamed_since(revision)
    presets: dict[frozenset[str], Preset] = {}
    for name in sessions.fields:
        session = sessions.section(name)
        if "enabled" in session.fields and isinstance(session.fields["enabled"].data, bool):
            ticks = (renamed.get(id, id) for id in session.names("selected"))
            live = {id: agents[id] for id in ticks if id in agents}
            word = re.sub(r"[^A-Za-z0-9]", "", name.removeprefix("session"))[:8]
            if live:
                preset = Preset(f"session_{word}", [*live.values()], session.at)
                presets.setdefault(frozenset(live), preset)
    config.draft.presets += presets.values()
    if sessions.fields:
        message = "old sessions don't keep their own switch and ticks: they start as new ones do"
        help = "their selections are in `session.presets`, for `/ob select PRESET`"
        config.draft.lose(sessions.at, message, help if presets else "")
