"""Hands each file or folder to the importer that reads it."""

import os
from collections.abc import Sequence, Set
from pathlib import Path

from obagent.diagnostics import Position, Related
from obagent.diagnostics.wording import listed
from obagent.edits.importers.agent_files import read_agent_file
from obagent.edits.importers.draft import OPENCODE, Agent, Draft, Rule
from obagent.edits.importers.dsh_files import File, Found, find, home_files, read_file
from obagent.edits.importers.finding import OPENCODE_FILES, markdown_files, settings_files
from obagent.edits.importers.ids import natural_id
from obagent.edits.importers.rules.claude_settings import read_claude_settings
from obagent.edits.importers.rules.opencode_settings import read_opencode_settings
from obagent.edits.importers.rules.shapes import members
from obagent.plan.names import MAIN, delegation_tool, matches
from obagent.source import jsonc
from obagent.source.reader import display_name, read_source


def read_sources(
    paths: Sequence[Path], home: Path | None, known_tools: Set[str], own_files: Set[Path]
) -> Draft:
    """`own_files` are those of the policy, which a folder may hold beside its agents."""
    draft = Draft()
    named = [read_file(path) for path in paths if _holds_settings(path)]
    if named or home:
        _read_plugins(named, home, known_tools, draft)
    plugins, draft.agents = draft.agents, []
    files: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            every = [*settings_files(path, paths, draft), *markdown_files(path, draft)]
            found = {file.resolve(): file for file in every}
            files = {real: file for real, file in found.items() if real not in own_files} | files
            if not found:
                draft.lose(Position(display_name(path)), "this folder holds no agents or settings")
        elif not _holds_settings(path):
            files[path.resolve()] = path
    given = {*paths}
    # In one order however they were named, so that duplicates get the same ids.
    ordered = sorted(files.values(), key=lambda file: os.path.abspath(file).split(os.sep))
    for file in sorted(ordered, key=lambda file: not _is_json(file)):
        if _is_json(file):
            _read_json(file, draft)
        else:
            read_agent_file(file, draft, named=file in given)
    denials = [rule for rule in draft.rules if (rule.kind, rule.action) == ("tools", "deny")]
    denials = [rule for rule in denials if rule.applies_to in ((), (MAIN,))]
    draft.agents = plugins + [each for each in _united(draft) if _is_usable(each, denials, draft)]
    return draft


def _holds_settings(path: Path) -> bool:
    return path.suffix.lower() in (".yml", ".yaml", ".imported") and path.is_file()


def _is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonc")


def _read_json(path: Path, draft: Draft) -> None:
    source = read_source(path).with_line_feeds()
    if not source.text.strip():
        return
    keys = members(root := jsonc.parse(source))
    is_claudes = path.name.startswith("settings") or "permissions" in keys or "sandbox" in keys
    if path.name in OPENCODE_FILES or (not is_claudes and keys.keys() & {"permission", "agent"}):
        read_opencode_settings(root, path, draft)
    elif is_claudes:
        read_claude_settings(root, path, draft)
    else:
        draft.lose(root.at, "this file is skipped: it has no `permissions` or `permission`")


def _united(draft: Draft) -> list[Agent]:
    """One agent may be written down for two hosts, or in two parts. It gets what both allow."""
    agents: list[Agent] = []
    in_use: dict[str, Agent] = {}
    for agent in draft.agents:
        other = in_use.setdefault(natural_id(agent), agent) if "selected" in agent.keys else agent
        in_parts = agent.host == other.host == OPENCODE and _is_json(Path(other.at.file))
        if other is agent or not (in_parts or agent.prompt == other.prompt):
            agents.append(agent)
            continue
        assert agent.request and other.request
        other.request &= agent.request
        other.keys = other.keys | agent.keys if in_parts else agent.keys | other.keys
        other.prompt = agent.prompt or other.prompt
        other.disabled |= agent.disabled
        draft.hosts |= {agent.host: agent.at} if agent.host else {}
    return agents


def _is_usable(agent: Agent, denials: Sequence[Rule], draft: Draft) -> bool:
    tool = delegation_tool(natural_id(agent), "one-shot")
    denial = next(
        (r for r in denials if matches(tool, r.patterns) > matches(tool, r.except_)), None
    )
    if denial:
        note = Related("it is denied here", denial.at)
        draft.lose(agent.at, f"`{agent.name}` is left out: no agent may start it", "", note)
    elif agent.disabled:
        draft.lose(agent.at, f"`{agent.name}` is left out: it is disabled")
    elif not (agent.prompt and "when" in agent.keys):
        help = "give it both, or import its Markdown file with it"
        draft.lose(agent.at, f"`{agent.name}` is left out: it has no prompt or description", help)
    else:
        if agent.request and (kinds := agent.request.reopens & draft.closed_kinds):
            message = f"the {listed(sorted(kinds))} rules for every agent still hold for this one"
            help = "no entry overrides a gate; to exempt this one, set the gate's `appliesTo`"
            draft.lose(agent.request.at, message, help)
        return True
    return False


def _read_plugins(
    named: list[File], home: Path | None, known_tools: Set[str], draft: Draft
) -> None:
    from obagent.edits.importers import bridge, ob_agent

    ranks = [named, *(home_files(home) if home else ())]
    agents, roles = (find(module.PLUGIN, ranks, draft) for module in (ob_agent, bridge))
    if home and not roles and (home / bridge.STORE).is_dir():
        roles = Found(None, Position(display_name(home / bridge.STORE)), home)
    if agents:
        ob_agent.read_ob_agent(agents, known_tools, draft)
    if roles:
        bridge.read_bridge(roles, draft)
    if not agents and not roles:
        at = Position(display_name(home) if home else named[0].root.source.name)
        message = "there are no settings of dsh-ob-agent or dsh-rolehub-bridge here"
        draft.lose(at, message, "a plugin that was never set up needs only the built-in defaults")
