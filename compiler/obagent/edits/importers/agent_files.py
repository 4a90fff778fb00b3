"""Agents that are Markdown files with front matter: Claude Code's, OpenCode's and Copilot's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from obagent.diagnostics import Position, Refusal
from obagent.edits.importers.agent_tools import (
    is_about_tools,
    is_opencodes,
    names_copilots_tools,
    read_request,
)
from obagent.edits.importers.draft import CLAUDE_CODE, OPENCODE, Agent, Draft, Origin, literal
from obagent.edits.importers.front_matter import DESCRIPTION, Document, Field, read_document
from obagent.source.reader import display_name, read_source

_TURNS = ("maxTurns", "steps", "maxSteps")
_CARRIED = ("name", DESCRIPTION, "model", "mode", "disable", *_TURNS)
_COSMETIC = ("color", "background", "experimental", "hidden")
_NO_COUNTERPART = {
    "skills": "paste what it needs into the prompt file",
    "mcpServers": "set the server up in the host, and bind its tools under `capabilities`",
    "effort": "set `model: {provider, model, reasoningEffort}` on the entry",
    **dict.fromkeys(("memory", "initialPrompt", "omitClaudeMd", "autoCompactWindow"), ""),
    **dict.fromkeys(("temperature", "top_p"), ""),
}
_ALIAS = re.compile(r"(fable|haiku|opus|sonnet)(\[1m\])?")
_MOST_TURNS = 100_000


def read_agent_file(path: Path, draft: Draft, *, named: bool = True) -> None:
    """`named` is false for a file that was found in a folder, and may be any page."""
    top = Position(display_name(path))
    try:
        source = read_source(path)
        document = read_document(source, _is_key)
    except Refusal as refusal:
        draft.lose_to(refusal.diagnostics[-1], refusal.diagnostics[-1].at, "this file")
        return
    folders = Path(os.path.abspath(path)).parts[:-1]
    if "\0" in source.text:
        draft.lose(top, "this file is skipped: it is not text", "save it as UTF-8, not UTF-16")
    elif path.name == "SKILL.md":
        draft.lose(top, "this file is skipped: it is a skill, not an agent")
    elif document is None:
        help = "an agent file has `---` on its first line, then its fields, then `---` again"
        draft.lose(top, "this file is skipped: it has no front matter", help)
    elif folders[-2:] in ((".opencode", "mode"), (".opencode", "modes")):
        draft.lose(top, "this file is skipped: it is no subagent")
    elif not named and not _says_it_is_an_agent(document, folders, path):
        help = "if it is an agent, give it a `name`, or name the file as a PATH"
        draft.lose(top, "this file is skipped: it has no `name`", help)
    else:
        stem = re.sub(r"\.(agent|chatmode)$", "", path.stem)
        home = _home(folders)
        if home == OPENCODE:  # It names `agents/team/scout.md` `team/scout`.
            stem = re.split(r"/\.opencode/agents?/", "/".join([*folders, stem]))[-1]
        host = home or _host(document.fields, stem != path.stem)
        read_agent(document.fields, document.body, stem, top, host, draft, in_use=bool(home))


def _says_it_is_an_agent(document: Document, folders: Sequence[str], path: Path) -> bool:
    has_name = any(field.key == "name" for field in document.fields)
    place = f"{folders[-1]}/{path.name}".lower()
    return has_name or bool(_home(folders)) or "agent" in place or "chatmode" in place


def _home(folders: Sequence[str]) -> Origin | None:
    """The host that loads agents from this folder."""
    found = re.search(r"/\.(claude|opencode)/agents?/", "/".join([*folders, ""]))
    return found and (CLAUDE_CODE if found[1] == "claude" else OPENCODE)


def _host(fields: Sequence[Field], is_copilots: bool) -> Origin | None:
    if any(
        is_opencodes(field) or (field.key, field.value) == ("mode", "subagent") for field in fields
    ):
        return OPENCODE
    return None if is_copilots or names_copilots_tools(fields) else CLAUDE_CODE


def _is_key(word: str) -> bool:
    return word in (*_CARRIED, *_COSMETIC, *_NO_COUNTERPART) or is_about_tools(word)


def read_agent(
    fields: Sequence[Field],
    body: str,
    name: str,
    top: Position,
    host: Origin | None,
    draft: Draft,
    *,
    in_use: bool = True,
    partial: bool = False,
) -> None:
    """With `partial`, the fields may only add to those of a file with the same name."""
    first = {field.key: field for field in reversed(fields)}
    when, prompt = _text(first.get(DESCRIPTION)), re.sub(r"\A\s*\n", "", body).rstrip()
    name = _text(first.get("name")).partition("\n")[0] or name
    if _text(first.get("mode")) == "primary":
        help = "write its prompt as a segment, and its rules as gates, with `appliesTo: main`"
        draft.lose(first["mode"].at, f"`{name}` is left out: it is no subagent", help)
        return
    if not (when and prompt) and not partial:
        lacks = "prompt below its front matter" if when else "`description` that is text"
        draft.lose(top, f"this file is skipped: it has no {lacks}", "add one")
        return
    agent = Agent(name, first["name"].at if "name" in first else top, {}, host=host)
    agent.keys |= ({"when": literal(when)} if when else {}) | ({"selected": True} if in_use else {})
    agent.prompt, agent.request = prompt and prompt + "\n", read_request(fields, agent.at, draft)
    agent.disabled = _text(first.get("disable")).lower() == "true"
    draft.agents.append(agent)
    for field in fields:
        if is_about_tools(field.key) or field.key in _COSMETIC:
            continue
        if field is not first[field.key]:
            draft.lose(field.at, f"`{field.key}` is set twice, and the first is used")
        elif field.key == "model":
            _read_model(field, agent, draft)
        elif field.key in _TURNS and re.fullmatch(r"[1-9][0-9]{0,20}", _text(field)):
            agent.keys["limits"] = {"maxTurns": min(int(field.value), _MOST_TURNS)}
        elif field.key in _TURNS:
            help = "set `limits: {maxTurns: N}` on the entry"
            draft.lose(field.at, f"`{field.key}` is left out: it is no whole number above 0", help)
        elif field.key not in _CARRIED:
            help = _NO_COUNTERPART.get(field.key, "")
            draft.lose(field.at, f"`{field.key}` has no counterpart in a policy", help)


def _read_model(field: Field, agent: Agent, draft: Draft) -> None:
    """A host that does not serve the model runs the agent on its parent's."""
    model = _text(field)
    if alias := _ALIAS.fullmatch(model):
        agent.keys["model"] = [f"claude-code/{alias[1]}", "inherit"]
    elif re.fullmatch(r"claude-[\w.-]+", model):
        agent.keys["model"] = [f"anthropic/{model}", "inherit"]
    elif re.fullmatch(r"[\w.-]+/\S+", model):
        foreign = agent.host == OPENCODE or re.search("anthropic|claude", model)
        agent.keys["model"] = [model, "inherit"] if foreign else model
    elif model != "inherit" and field.value is not None:
        message = f"`{str(field.value).strip()[:60]}` is no known model, so the parent's is used"
        draft.lose(field.at, message, "to choose one, set `model: provider/model` on the entry")


def _text(field: Field | None) -> str:
    return field.value.strip() if field and isinstance(field.value, str) else ""
